from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from brokers import serializers
from brokers.actions import accounts_of, create_paper_account
from brokers.models import BrokerAccount, Position
from brokers.venues.profiles import SLUGS


class AccountView(WorkspaceView):
    def account(self, account_id: UUID) -> BrokerAccount:
        account: BrokerAccount = BrokerAccount.objects.fetch(self.actor.workspace_id, account_id)
        return account


class Brokers(WorkspaceView):
    serializer_class = serializers.BrokerSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many([{"slug": slug, "name": slug.capitalize()} for slug in ("paper", *SLUGS)])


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
        positions = Position.objects.filter(book__account=self.account(account_id))
        return self.many(positions.select_related("book").order_by("created_at"))


urlpatterns = [
    path("brokers", Brokers.as_view()),
    path("broker-accounts", Accounts.as_view()),
    path("broker-accounts/<uuid:account_id>", OneAccount.as_view()),
    path("broker-accounts/<uuid:account_id>/orders", Orders.as_view()),
    path("broker-accounts/<uuid:account_id>/fills", Fills.as_view()),
    path("broker-accounts/<uuid:account_id>/positions", Positions.as_view()),
]
