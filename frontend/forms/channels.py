from typing import Any

from django import forms

from accounts.notifications.destinations import EXAMPLES, FIELDS
from accounts.notifications.models import NotificationKind, Service
from frontend.forms.form import Form

_WHERE_TO_GET_IT = {
    Service.SLACK: "An incoming webhook's address, from your Slack app's settings.",
    Service.DISCORD: "From the channel's settings, under Integrations and Webhooks.",
    Service.WEBHOOK: "Each notification is posted here as signed JSON.",
}


class ChannelForm(Form):
    name = forms.CharField(max_length=100)
    email = forms.CharField(label="Member's email address", max_length=254)
    bot_token = forms.CharField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="From BotFather. Stored encrypted, and never shown again.",
    )
    chat_id = forms.CharField(
        label="Chat",
        help_text="The number of a chat that the bot is in, or a public channel's @name.",
    )
    address = forms.CharField(widget=forms.PasswordInput({"autocomplete": "new-password"}))
    kinds = forms.MultipleChoiceField(
        label="Send",
        choices=NotificationKind.choices,
        initial=NotificationKind.values,
        widget=forms.CheckboxSelectMultiple,
    )
    enabled = forms.BooleanField(label="Switched on", required=False, initial=True)

    def __init__(self, service: Service, data: Any, initial: dict[str, Any] | None = None) -> None:
        """With `initial`, the channel exists."""
        super().__init__(data, initial=initial)
        address = self.fields["address"]
        address.widget.attrs["placeholder"] = EXAMPLES.get(service, "")
        address.help_text = (
            f"{_WHERE_TO_GET_IT.get(service)} Stored encrypted: only its host is shown again."
        )
        for name in {name for names in FIELDS.values() for name in names}:
            if name not in FIELDS[service]:
                del self.fields[name]
            elif initial:
                self.fields[name].required = False
                both = "both" if len(FIELDS[service]) > 1 else "it"
                self.fields[name].help_text = f"Leave {both} empty to keep what is stored."
