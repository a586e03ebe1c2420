from typing import Any

from django import forms

from agents.models import Agent
from brokers.core.terms import Terms
from brokers.venues.profiles import Profile
from frontend.forms.form import Form, LongText
from risk.linked.actions import LIVE_PHRASE

_UNREMEMBERED = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}


class SecretTextarea(forms.Textarea):
    """Like a password input, it never shows what was sent."""

    def format_value(self, value: Any) -> None:
        return None


class ModeForm(Form):
    live = forms.TypedChoiceField(
        label="Kind of account",
        choices=[("demo", "Demo: pretend money"), ("live", "Live: real money")],
        coerce=lambda mode: mode == "live",
        widget=forms.RadioSelect,
    )


class KeysForm(ModeForm):
    def __init__(self, profile: Profile, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        for key in profile.keys:
            widget = (
                SecretTextarea({**_UNREMEMBERED, "rows": 4, "class": "mono"})
                if key.multiline
                # Browsers ignore "off" here, and would fill in the user's own password.
                else forms.PasswordInput({"autocomplete": "new-password"})
            )
            self.fields[key.name] = LongText(10_000, label=key.label, widget=widget)


class ChoiceOfAccountsForm(Form):
    accounts = forms.Field(
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one account."},
    )


class RealMoneyForm(Form):
    confirmation = forms.CharField(
        label=f"To confirm, type: {LIVE_PHRASE}", widget=forms.TextInput(_UNREMEMBERED)
    )


class LiveTermsForm(Form):
    capital = forms.FloatField(help_text="Set aside when it first starts on an account.")
    sizing = forms.ChoiceField(
        choices=[("percent", "A share of its capital"), ("signal", "Its signal's quantity")],
        widget=forms.RadioSelect,
    )
    size = forms.FloatField(label="Share", help_text="Of a position's capital: 0.95 is 95%.")

    def __init__(self, agent: Agent, data: Any) -> None:
        super().__init__(data, initial={"size": float(Terms().size), **agent.settings})
        if agent.is_persona:
            del self.fields["sizing"], self.fields["size"]


class DifferenceForm(Form):
    EXPLANATIONS = (
        (
            "trade",
            "It was bought or sold at the broker, and the history that Tradehelm reads lacks it. "
            "It is booked at your price, so it counts in profit and loss.",
        ),
        (
            "transfer",
            "It was moved into or out of the account. "
            "It is booked at the latest price, so the move itself is no gain or loss.",
        ),
        (
            "split",
            "The units were split or merged. "
            "Each position keeps its worth, and its entry price, stop and target are scaled.",
        ),
    )

    explanation = forms.ChoiceField(choices=EXPLANATIONS)
    price = forms.FloatField(required=False, help_text="For a trade, from the broker's statement.")
