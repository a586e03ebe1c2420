"""Brokers, and the grants that open accounts at them."""

from typing import Any
from uuid import UUID

from django.urls import path
from django.views.decorators.debug import sensitive_variables
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.errors import Invalid
from brokers.linked import linking
from brokers.models import Link
from brokers.overview import links_of
from brokers.serializers import AccountSerializer
from brokers.venues.profiles import SLUGS, Profile, profile_of

_PAPER = Profile("paper", "Paper", "Pretend money, on current prices or a replay", "", (), {})


class KeyFieldSerializer(serializers.Serializer):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    multiline = serializers.BooleanField()


class BrokerSerializer(serializers.Serializer):
    slug = serializers.CharField()
    name = serializers.CharField()
    trades = serializers.CharField()
    ways = serializers.SerializerMethodField(help_text="`oauth`, `keys`, both or neither.")
    set_up = serializers.SerializerMethodField(help_text="An account can be had here now.")
    missing_settings = serializers.ListField(
        child=serializers.CharField(), help_text="What the operator must set for OAuth."
    )
    redirect_uri = serializers.SerializerMethodField(help_text="To register, for OAuth.")
    keys = KeyFieldSerializer(many=True)

    def get_ways(self, profile: Profile) -> list[str]:
        ways = {"oauth": profile.app_settings, "keys": profile.keys}
        return [way for way, needs in ways.items() if needs]

    def get_set_up(self, profile: Profile) -> bool:
        return bool(profile.keys) or not profile.missing_settings

    def get_redirect_uri(self, profile: Profile) -> str | None:
        return linking.redirect_uri(profile.slug) if profile.app_settings else None


class OfferSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="To choose it by.")
    name = serializers.CharField(source="offer.name")
    currency = serializers.CharField(source="offer.currency")
    live = serializers.BooleanField(source="offer.live")
    market = serializers.CharField(source="offer.market")
    account = serializers.UUIDField(source="account.id", allow_null=True)
    linked = serializers.SerializerMethodField()

    def get_linked(self, choice: linking.Choice) -> bool:
        return bool(choice.account and choice.account.link_id)


class LinkSerializer(Reply):
    linked_by = serializers.EmailField(source="user.email")
    accounts = serializers.SerializerMethodField()

    class Meta:
        model = Link
        fields = ["id", "broker", "linked_by", "created_at", "accounts"]

    @extend_schema_field(OfferSerializer(many=True))
    def get_accounts(self, link: Link) -> Any:
        return OfferSerializer(linking.choices_of(link), many=True).data


class NewLinkSerializer(Body):
    broker = serializers.CharField(help_text="One whose `ways` has `keys`.")
    keys = serializers.DictField(
        child=serializers.CharField(max_length=10_000), help_text="By each key's `name`."
    )
    live = serializers.BooleanField(required=False, help_text="They are for real money.")


class ChosenSerializer(Body):
    accounts = serializers.ListField(child=serializers.CharField(), help_text="By `key`.")


class Brokers(WorkspaceView):
    serializer_class = BrokerSerializer

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many([_PAPER, *map(profile_of, SLUGS)])


class Links(WorkspaceView):
    serializer_class = LinkSerializer
    permission_to_change = Permission.BROKERS

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request) -> Response:
        return self.many(links_of(self.actor))

    @extend_schema(request=NewLinkSerializer, responses={201: serializer_class})
    @sensitive_variables()
    def post(self, request: Request) -> Response:
        """By keys, which are tried at the broker. OAuth needs a browser, at /brokers."""
        body = self.body(NewLinkSerializer)
        if (slug := body.pop("broker")) not in SLUGS:
            raise Invalid("broker", f"Choose one of {', '.join(SLUGS)}.")
        names = [key.name for key in profile_of(slug).keys]
        if names and body["keys"].keys() - names:
            raise Invalid("keys", f"Give only {', '.join(names)}.")
        return self.one(linking.link_by_keys(self.actor, slug, **body), 201)


class ChooseAccounts(WorkspaceView):
    serializer_class = AccountSerializer
    permission_to_change = Permission.BROKERS

    @extend_schema(request=ChosenSerializer, responses=serializer_class(many=True))
    def post(self, request: Request, link_id: UUID) -> Response:
        """Each is `connecting` until its first reconciliation."""
        Link.objects.fetch(self.actor.workspace_id, link_id)
        keys = self.body(ChosenSerializer)["accounts"]
        return self.many(linking.choose_accounts(self.actor, link_id, keys))


urlpatterns = [
    path("brokers", Brokers.as_view()),
    path("broker-links", Links.as_view()),
    path("broker-links/<uuid:link_id>/accounts", ChooseAccounts.as_view()),
]
