from rest_framework import serializers

from accounts.api.serializers import Body, Reply, TimeField
from accounts.limits import MAX_NAME
from accounts.notifications.models import Channel, Delivery, Notification, NotificationKind, Service


class NotificationSerializer(Reply):
    url = serializers.CharField()

    class Meta:
        model = Notification
        fields = ["id", "created_at", "kind", "title", "body", "url", "data"]


class InboxSerializer(NotificationSerializer):
    unread = serializers.BooleanField()

    class Meta(NotificationSerializer.Meta):
        fields = [*NotificationSerializer.Meta.fields, "unread"]


class NotificationFilter(serializers.Serializer):
    kind = serializers.ChoiceField(NotificationKind.choices, required=False)
    unread = serializers.BooleanField(default=False, help_text="Only those not read yet")


class ChannelSerializer(Reply):
    kinds = serializers.ListField(child=serializers.ChoiceField(NotificationKind.choices))

    class Meta:
        model = Channel
        fields = [
            *("id", "service", "name", "target", "kinds", "enabled"),
            *("delivered_at", "failures_in_a_row", "failed_at", "last_failure"),
        ]


class ChannelWithSecretSerializer(ChannelSerializer):
    signing_secret = serializers.CharField(required=False, help_text="A webhook's, shown once")

    class Meta(ChannelSerializer.Meta):
        fields = [*ChannelSerializer.Meta.fields, "signing_secret"]


class ChannelChangeSerializer(Body):
    name = serializers.CharField(max_length=MAX_NAME)
    kinds = serializers.ListField(
        child=serializers.ChoiceField(NotificationKind.choices), required=False, max_length=20
    )
    enabled = serializers.BooleanField(required=False)
    email = serializers.CharField(required=False, help_text="For email: a member's address")
    bot_token = serializers.CharField(required=False, help_text="For Telegram")
    chat_id = serializers.CharField(required=False, help_text="For Telegram")
    address = serializers.CharField(required=False, help_text="For Slack, Discord and webhooks")


class NewChannelSerializer(ChannelChangeSerializer):
    service = serializers.ChoiceField(Service.choices)


class OutcomeSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    message = serializers.CharField()


class AttemptSerializer(OutcomeSerializer):
    time = serializers.DateTimeField()


class DeliverySerializer(Reply):
    notification = NotificationSerializer()
    attempts = AttemptSerializer(many=True)
    due_at = TimeField(help_text="While it waits, it is not tried sooner")

    class Meta:
        model = Delivery
        fields = ["id", "created_at", "status", "due_at", "attempts", "notification"]
