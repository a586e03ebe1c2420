from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.views import WorkspaceView
from brokers.core.money import to_decimal
from brokers.models import BrokerAccount, Order, Position
from brokers.serializers import OrderSerializer
from risk import consent, halts, linked_api, manual, second_person, serializers
from risk.limits import set_envelope, wider_envelopes
from risk.models import LedgerEntry

_NO_CONTENT = {204: None}


class CurrentDisclaimer(WorkspaceView):
    serializer_class = serializers.DisclaimerSerializer

    def get(self, request: Request) -> Response:
        return self.one(consent.disclaimer_for(self.actor))


class AcceptDisclaimer(WorkspaceView):
    serializer_class = serializers.DisclaimerSerializer

    @extend_schema(request=serializers.AcceptSerializer)
    def post(self, request: Request) -> Response:
        consent.accept_disclaimer(self.actor, **self.body(serializers.AcceptSerializer))
        return self.one(consent.disclaimer_for(self.actor))


class Kill(WorkspaceView):
    permission_to_change = Permission.HALT

    @extend_schema(request=serializers.KillSerializer, responses=_NO_CONTENT)
    def post(self, request: Request, account_id: UUID | None = None) -> Response:
        target = halts.account_or_workspace(self.actor, account_id)
        halts.kill(self.actor, *target, **self.body(serializers.KillSerializer))
        return Response(status=204)


class Resume(WorkspaceView):
    permission_to_change = Permission.SET_LIMITS

    @extend_schema(request=None, responses=_NO_CONTENT)
    def post(self, request: Request, account_id: UUID | None = None) -> Response:
        halts.resume(self.actor, *halts.account_or_workspace(self.actor, account_id))
        return Response(status=204)


class Envelope(WorkspaceView):
    serializer_class = serializers.EnvelopeSerializer
    permission_to_change = Permission.SET_LIMITS

    def get(self, request: Request, account_id: UUID | None = None) -> Response:
        scope, target, _ = halts.account_or_workspace(self.actor, account_id)
        envelopes = wider_envelopes(self.actor.workspace_id, account_id)
        waiting = second_person.waiting_for(self.actor.workspace_id, target)
        return self.one({"envelope": envelopes.get(scope, {}), "waiting_change": waiting})

    def put(self, request: Request, account_id: UUID | None = None) -> Response:
        if account_id:
            BrokerAccount.objects.fetch(self.actor.workspace_id, account_id)
        set_envelope(self.actor, account_id, **self.body(self.serializer_class))
        return self.get(request, account_id)


class SecondPerson(WorkspaceView):
    serializer_class = serializers.SecondPersonSerializer
    permission_to_change = Permission.SET_LIMITS

    def get(self, request: Request) -> Response:
        return self.one({"required": second_person.is_required(self.actor.workspace_id)})

    def put(self, request: Request) -> Response:
        second_person.require_second_person(self.actor, **self.body(self.serializer_class))
        return self.get(request)


class LimitChanges(WorkspaceView):
    serializer_class = serializers.LimitChangeSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many(second_person.waiting_changes(self.actor.workspace_id))


class ClosePosition(WorkspaceView):
    permission_to_change = Permission.HALT

    @extend_schema(request=serializers.CloseSerializer, responses=_NO_CONTENT)
    def post(self, request: Request, position_id: UUID) -> Response:
        quantity = self.body(serializers.CloseSerializer).get("quantity")
        manual.close_position(
            self.actor, position_id, None if quantity is None else to_decimal(quantity)
        )
        return Response(status=204)


class MoveStop(WorkspaceView):
    permission_to_change = Permission.HALT

    @extend_schema(request=serializers.StopSerializer, responses=_NO_CONTENT)
    def post(self, request: Request, position_id: UUID) -> Response:
        Position.objects.fetch(self.actor.workspace_id, position_id)
        level = self.body(serializers.StopSerializer)["stop_loss"]
        manual.move_stop(self.actor, position_id, to_decimal(level))
        return Response(status=204)


class CancelOrder(WorkspaceView):
    permission_to_change = Permission.HALT

    @extend_schema(request=None, responses=_NO_CONTENT)
    def post(self, request: Request, order_id: UUID) -> Response:
        manual.cancel_order(self.actor, order_id)
        return Response(status=204)


class ResolveOrder(CancelOrder):
    @extend_schema(request=None, responses=_NO_CONTENT)
    def post(self, request: Request, order_id: UUID) -> Response:
        """Declares that the broker does not have an unknown order."""
        manual.resolve_order(self.actor, order_id)
        return Response(status=204)


class AmendOrder(WorkspaceView):
    @extend_schema(request=serializers.AmendSerializer, responses=_NO_CONTENT)
    def post(self, request: Request, order_id: UUID) -> Response:
        """Cancels a resting entry. If none of it had filled, a new order takes its place."""
        Order.objects.fetch(self.actor.workspace_id, order_id)
        manual.amend_order(self.actor, order_id, **self.body(serializers.AmendSerializer))
        return Response(status=204)


class PlaceEntry(WorkspaceView):
    serializer_class = OrderSerializer

    @extend_schema(request=serializers.EntrySerializer, responses={201: OrderSerializer})
    def post(self, request: Request, account_id: UUID) -> Response:
        """A refusal by the gate is a 409."""
        BrokerAccount.objects.fetch(self.actor.workspace_id, account_id)
        body = self.body(serializers.EntrySerializer)
        return self.one(manual.place_entry(self.actor, account_id, **body), 201)


class Ledger(WorkspaceView):
    serializer_class = serializers.LedgerEntrySerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many(LedgerEntry.objects.within(self.actor.workspace_id).order_by("number"))


urlpatterns = [
    path("disclaimer", CurrentDisclaimer.as_view()),
    path("disclaimer/accept", AcceptDisclaimer.as_view()),
    path("workspace/second-person", SecondPerson.as_view()),
    path("limit-changes", LimitChanges.as_view()),
    path("ledger", Ledger.as_view()),
    path("positions/<uuid:position_id>/close", ClosePosition.as_view()),
    path("positions/<uuid:position_id>/stop", MoveStop.as_view()),
    path("orders/<uuid:order_id>/cancel", CancelOrder.as_view()),
    path("orders/<uuid:order_id>/resolve", ResolveOrder.as_view()),
    path("orders/<uuid:order_id>/amend", AmendOrder.as_view()),
    *linked_api.urlpatterns,
    path("broker-accounts/<uuid:account_id>/entries", PlaceEntry.as_view()),
    *(
        path(f"{owner}/{name}", view.as_view())
        for owner in ("workspace", "broker-accounts/<uuid:account_id>")
        for name, view in (("kill", Kill), ("resume", Resume), ("envelope", Envelope))
    ),
]
