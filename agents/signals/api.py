from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Reply
from accounts.api.views import WorkspaceView
from agents.signals import actions
from agents.signals.models import Alert


class AlertSerializer(Reply):
    status = serializers.CharField(help_text="accepted or refused.")

    class Meta:
        model = Alert
        fields = ("id", "created_at", "text", "status", "cause", "duplicates")


class SignalAddressSerializer(serializers.Serializer):
    signal_address = serializers.CharField(help_text="It is shown only now.")


class Alerts(WorkspaceView):
    serializer_class = AlertSerializer

    @extend_schema(responses=AlertSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Newest first. A decision's evidence names its alert."""
        return self.many(actions.alerts_of(self.actor, agent_id))


class Address(WorkspaceView):
    serializer_class = SignalAddressSerializer

    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID) -> Response:
        """Replaces it."""
        return self.one({"signal_address": actions.replace_address(self.actor, agent_id)})


urlpatterns = [
    path("agent-studio/<uuid:agent_id>/alerts", Alerts.as_view()),
    path("agent-studio/<uuid:agent_id>/alerts/address", Address.as_view()),
]
