import json
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.views import WorkspaceView
from accounts.notifications import actions, reading
from accounts.notifications.models import Channel
from accounts.notifications.serializers import (
    ChannelChangeSerializer,
    ChannelSerializer,
    ChannelWithSecretSerializer,
    DeliverySerializer,
    InboxSerializer,
    NewChannelSerializer,
    NotificationFilter,
    OutcomeSerializer,
)


class Notifications(WorkspaceView):
    serializer_class = InboxSerializer

    @extend_schema(parameters=[NotificationFilter], responses=InboxSerializer(many=True))
    def get(self, request: Request) -> Response:
        query = NotificationFilter(data=request.query_params)
        query.is_valid(raise_exception=True)
        wanted = dict(query.validated_data)
        rows = reading.unread_for if wanted.pop("unread") else reading.notifications_for
        return self.many(rows(self.actor).filter(**wanted))


class ReadThrough(WorkspaceView):
    permission_to_change = Permission.READ

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, notification_id: UUID) -> Response:
        reading.mark_read(self.actor, notification_id)
        return Response(status=204)


class _ChannelView(WorkspaceView):
    serializer_class = ChannelSerializer
    permission_to_change = Permission.CHANNELS

    def channel(self, channel_id: UUID) -> Channel:
        channel: Channel = Channel.objects.fetch(self.actor.workspace_id, channel_id)
        return channel

    def with_secret(self, channel: Channel, secret: str, status: int = 200) -> Response:
        shown = {"signing_secret": secret} if secret else {}
        return Response({**ChannelSerializer(channel).data, **shown}, status)


class Channels(_ChannelView):
    @extend_schema(operation_id="channels_list", responses=ChannelSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.channels_of(self.actor.workspace_id))

    @extend_schema(request=NewChannelSerializer, responses={201: ChannelWithSecretSerializer})
    def post(self, request: Request) -> Response:
        channel, secret = actions.add_channel(self.actor, **self.body(NewChannelSerializer))
        return self.with_secret(channel, secret, 201)


class OneChannel(_ChannelView):
    def get(self, request: Request, channel_id: UUID) -> Response:
        return self.one(self.channel(channel_id))

    @extend_schema(request=ChannelChangeSerializer)
    def patch(self, request: Request, channel_id: UUID) -> Response:
        self.channel(channel_id)
        changes = self.body(ChannelChangeSerializer, partial=True)
        return self.one(actions.update_channel(self.actor, channel_id, **changes))

    def delete(self, request: Request, channel_id: UUID) -> Response:
        actions.delete_channel(self.actor, channel_id)
        return Response(status=204)


class ChannelTrial(_ChannelView):
    @extend_schema(request=None, responses=OutcomeSerializer)
    def post(self, request: Request, channel_id: UUID) -> HttpResponse:
        # Written after the request's transaction commits, which is before the response leaves.
        response = HttpResponse(content_type="application/json")
        actions.try_channel(
            self.actor, channel_id, lambda outcome: response.write(json.dumps(outcome._asdict()))
        )
        return response


class SigningSecret(_ChannelView):
    @extend_schema(request=None, responses=ChannelWithSecretSerializer)
    def post(self, request: Request, channel_id: UUID) -> Response:
        secret = actions.replace_signing_secret(self.actor, channel_id)
        return self.with_secret(self.channel(channel_id), secret)


class Deliveries(_ChannelView):
    serializer_class = DeliverySerializer  # type: ignore[assignment]

    @extend_schema(responses=DeliverySerializer(many=True))
    def get(self, request: Request, channel_id: UUID) -> Response:
        return self.many(actions.deliveries_of(self.channel(channel_id)))


class Redelivery(WorkspaceView):
    serializer_class = DeliverySerializer
    permission_to_change = Permission.CHANNELS

    @extend_schema(request=None)
    def post(self, request: Request, delivery_id: UUID) -> Response:
        return self.one(actions.redeliver(self.actor, delivery_id))


urlpatterns = [
    path("notifications", Notifications.as_view()),
    path("notifications/<uuid:notification_id>/read", ReadThrough.as_view()),
    path("channels", Channels.as_view()),
    path("channels/<uuid:channel_id>", OneChannel.as_view()),
    path("channels/<uuid:channel_id>/test", ChannelTrial.as_view()),
    path("channels/<uuid:channel_id>/signing-secret", SigningSecret.as_view()),
    path("channels/<uuid:channel_id>/deliveries", Deliveries.as_view()),
    path("deliveries/<uuid:delivery_id>/redeliver", Redelivery.as_view()),
]
