"""What only an account at a real broker has: unlinking, real money and differences."""

from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, NumberField
from accounts.api.views import WorkspaceView
from brokers.api import AccountView
from brokers.models import Difference
from brokers.serializers import AccountSerializer
from risk.linked import actions
from risk.linked.differences import EXPLANATIONS, resolve_difference


class RealMoneySerializer(Body):
    confirmation = serializers.CharField(help_text=f"The words `{actions.LIVE_PHRASE}`.")


class ExplanationSerializer(Body):
    explanation = serializers.ChoiceField(EXPLANATIONS)
    price = NumberField(required=False, help_text="Of a trade.")


class Unlink(AccountView):
    serializer_class = AccountSerializer
    permission_to_change = Permission.BROKERS

    @extend_schema(request=None)
    def post(self, request: Request, account_id: UUID) -> Response:
        """Positions, stops and resting orders stay at the broker, and the books stay here."""
        return self.one(actions.unlink_account(self.actor, account_id))


class AllowRealMoney(AccountView):
    serializer_class = AccountSerializer
    permission_to_change = Permission.BROKERS

    @extend_schema(request=RealMoneySerializer)
    def post(self, request: Request, account_id: UUID) -> Response:
        self.account(account_id)
        body = self.body(RealMoneySerializer)
        return self.one(actions.allow_real_money(self.actor, account_id, **body))


class ForbidRealMoney(AccountView):
    serializer_class = AccountSerializer
    permission_to_change = Permission.HALT

    @extend_schema(request=None)
    def post(self, request: Request, account_id: UUID) -> Response:
        """Open entries are withdrawn. Exits and stops still work."""
        return self.one(actions.forbid_real_money(self.actor, account_id))


class ResolveDifference(WorkspaceView):
    permission_to_change = Permission.HALT

    @extend_schema(request=ExplanationSerializer, responses={204: None})
    def post(self, request: Request, difference_id: UUID) -> Response:
        """Makes the books agree with the broker. A tripped breaker still needs its own reset."""
        Difference.objects.fetch(self.actor.workspace_id, difference_id)
        resolve_difference(self.actor, difference_id, **self.body(ExplanationSerializer))
        return Response(status=204)


urlpatterns = [
    path("broker-accounts/<uuid:account_id>/unlink", Unlink.as_view()),
    path("broker-accounts/<uuid:account_id>/allow-real-money", AllowRealMoney.as_view()),
    path("broker-accounts/<uuid:account_id>/forbid-real-money", ForbidRealMoney.as_view()),
    path("differences/<uuid:difference_id>/resolve", ResolveDifference.as_view()),
]
