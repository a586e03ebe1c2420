from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from brokers import links_api, serializers
from brokers.actions import accounts_of, create_paper_account
from brokers.core.terms import COST_NAMES
from brokers.models import BrokerAccount
from brokers.overview import happenings_on, positions_of


class AccountView(WorkspaceView):
    def account(self, account_id: UUID) -> BrokerAccount:
        account: BrokerAccount = BrokerAccount.objects.fetch(self.actor.workspace_id, account_id)
        return account


class Accounts(WorkspaceView):
    serializer_class = serializers.AccountSerializer

    @extend_schema(operation_id="broker_accounts_list", responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many(accounts_of(self.actor))

    @extend_schema(request=serializers.NewAccountSerializer, responses={201: serializer_class})
    def post(self, request: Request) -> Response:
        body = self.body(serializers.NewAccountSerializer)
        replay, _ = body.pop("replay", {}), body.pop("broker")
        dataset = replay.pop("replay_id", None)
        body["costs"] = {name: body.pop(name) for name in COST_NAMES if name in body}
        return self.one(create_paper_account(self.actor, dataset=dataset, **body, **replay), 201)


class OneAccount(AccountView):
    serializer_class = serializers.AccountSerializer

    def get(self, request: Request, account_id: UUID) -> Response:
        return self.one(self.account(account_id))


class Orders(AccountView):
    serializer_class = serializers.OrderSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, account_id: UUID) -> Response:
        """Oldest first. Moving a stop or a target is among an agent's decisions, and not here."""
        orders = self.account(account_id).orders.exclude(action="hold")
        return self.many(orders.select_related("book").order_by("created_at"))


class Fills(AccountView):
    serializer_class = serializers.FillSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, account_id: UUID) -> Response:
        return self.many(self.account(account_id).fills.select_related("order").order_by("id"))


class Positions(AccountView):
    serializer_class = serializers.PositionSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, account_id: UUID) -> Response:
        account = self.account(account_id)
        return self.many(positions_of(account.workspace_id).filter(book__account=account))


class Events(AccountView):
    serializer_class = serializers.AccountEventSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, account_id: UUID) -> Response:
        """What changed a linked account without a trade, oldest first."""
        return self.many(happenings_on(self.account(account_id)))


class Differences(AccountView):
    serializer_class = serializers.DifferenceSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, account_id: UUID) -> Response:
        """Where the books and the broker disagree. Each blocks new risk in its symbol."""
        differences = self.account(account_id).differences
        return self.many(differences.select_related("book").order_by("since", "symbol"))


urlpatterns = [
    *links_api.urlpatterns,
    path("broker-accounts", Accounts.as_view()),
    path("broker-accounts/<uuid:account_id>", OneAccount.as_view()),
    path("broker-accounts/<uuid:account_id>/orders", Orders.as_view()),
    path("broker-accounts/<uuid:account_id>/fills", Fills.as_view()),
    path("broker-accounts/<uuid:account_id>/positions", Positions.as_view()),
    path("broker-accounts/<uuid:account_id>/events", Events.as_view()),
    path("broker-accounts/<uuid:account_id>/differences", Differences.as_view()),
]
