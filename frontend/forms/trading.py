from collections.abc import Mapping
from typing import Any

from django import forms

from accounts.limits import MAX_SYMBOL_LIST
from agents.models import Agent
from brokers.models import BrokerAccount, Health
from frontend.forms.backtests import dataset_label, max_positions_field
from frontend.forms.form import Form, LongText
from frontend.templatetags.broker_accounts import with_mode
from market.feeds.calendars import INTERVALS
from risk.core.envelope import FIELDS
from risk.core.goals import METRICS, bound_of

_AUTONOMIES = [
    ("advisory", "Advisory: it only proposes, and you see what the limits would have said"),
    ("approval", "Approval: each order waits for a person to approve it"),
    ("full_auto", "Full auto: it trades unattended. Needs all six limits and the risk disclaimer."),
]


class EnvelopeForm(Form):
    max_daily_loss_pct = forms.FloatField(
        label="Daily loss (%)", required=False, help_text="Of the equity at midnight UTC."
    )
    max_open_exposure = forms.FloatField(
        label="Open exposure", required=False, help_text="The value of all positions."
    )
    max_position_size = forms.FloatField(
        label="Position size", required=False, help_text="The value of one position."
    )
    max_leverage = forms.FloatField(
        label="Leverage", required=False, help_text="Exposure divided by equity."
    )
    max_consecutive_losses = forms.IntegerField(label="Losses in a row", required=False)
    max_orders_per_hour = forms.IntegerField(label="Orders per hour", required=False)
    allowed_symbols = LongText(
        MAX_SYMBOL_LIST, required=False, help_text="Such as IBM, MSFT. Empty allows any."
    )
    max_quantity = LongText(
        MAX_SYMBOL_LIST,
        label="Quantity by symbol",
        required=False,
        help_text="Such as IBM=100, MSFT=50.",
    )

    def __init__(self, envelope: Mapping[str, Any], data: Any) -> None:
        quantities = envelope.get("max_quantity", {}).items()
        typed = {
            "allowed_symbols": ", ".join(envelope.get("allowed_symbols", [])),
            "max_quantity": ", ".join(f"{symbol}={most}" for symbol, most in quantities),
        }
        super().__init__(data, initial={**envelope, **typed})

    def clean_allowed_symbols(self) -> list[str]:
        return _items(self.cleaned_data["allowed_symbols"])

    def clean_max_quantity(self) -> dict[str, str]:
        pairs = (item.rpartition("=") for item in _items(self.cleaned_data["max_quantity"]))
        return {symbol.strip(): most for symbol, _, most in pairs}

    @property
    def envelope(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in FIELDS}


class MandateForm(Form):
    accounts = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    autonomy = forms.ChoiceField(choices=_AUTONOMIES, widget=forms.RadioSelect)
    capital = forms.FloatField(
        required=False,
        help_text="Set aside when it first starts on an account. Empty takes all unallocated cash.",
    )
    symbols = LongText(
        MAX_SYMBOL_LIST,
        required=False,
        help_text="Such as BTC/USDT, IBM or EURUSD. A replay account needs none.",
    )
    max_positions = max_positions_field()
    interval = forms.ChoiceField(label="Bars", required=False)
    warmup_bars = forms.IntegerField(
        label="Warm-up bars",
        required=False,
        min_value=0,
        max_value=100_000,
        help_text="Past bars that a new run sees first. Empty is 500, or none on a replay.",
    )

    def __init__(self, agent: Agent, accounts: list[BrokerAccount], data: Any) -> None:
        chosen = list(agent.accounts.values_list("id", flat=True))
        # Real money is never chosen for anyone.
        harmless = [
            each.id for each in accounts if each.is_paper or (each.link_id and not each.is_live)
        ]
        suggested = [] if agent.is_persona else harmless[-1:]
        initial = {
            "accounts": chosen or suggested,
            "autonomy": agent.autonomy,
            "capital": agent.settings.get("capital"),
            "max_positions": agent.settings.get("max_positions"),
            "symbols": ", ".join(agent.symbols),
            "interval": agent.interval,
            "warmup_bars": agent.warmup_bars,
        }
        super().__init__(data, initial=initial)
        self.fields["accounts"].choices = account_choices(accounts)  # type: ignore[attr-defined]
        usual = "The archetype's" if agent.is_persona else "1m"
        intervals = [(each, each) for each in dict.fromkeys([*INTERVALS, agent.interval]) if each]
        self.fields["interval"].choices = [("", f"{usual}, or the replay's"), *intervals]  # type: ignore[attr-defined]

    def clean_symbols(self) -> list[str]:
        return _items(self.cleaned_data["symbols"])


class GoalForm(Form):
    metric = forms.ChoiceField(
        choices=[("", "None"), *((each, each.replace("_", " ").capitalize()) for each in METRICS)],
        required=False,
    )
    bound = forms.ChoiceField(choices=[("at_most", "At most"), ("at_least", "At least")])
    threshold = forms.FloatField(required=False)
    hard = forms.BooleanField(label="Trips the breaker", required=False)


class BaseGoalsForm(forms.BaseFormSet):
    def __init__(self, goals: list[dict[str, Any]], data: Any) -> None:
        initial = [
            {**goal, "bound": bound_of(goal), "threshold": goal[bound_of(goal)]} for goal in goals
        ]
        super().__init__(data, initial=initial, form_kwargs={"empty_permitted": False})

    @property
    def goals(self) -> list[dict[str, Any]]:
        return [
            {"metric": row["metric"], row["bound"]: row["threshold"], "hard": row["hard"]}
            for row in self.cleaned_data
            if row["metric"]
        ]


GoalsForm: Any = forms.formset_factory(GoalForm, BaseGoalsForm, extra=1, max_num=20)


def account_choices(accounts: list[BrokerAccount]) -> list[tuple[Any, str]]:
    return [(each.id, f"{with_mode(each)}: {_prices_of(each)}") for each in accounts]


def _prices_of(account: BrokerAccount) -> str:
    if account.replay:
        return "; ".join(map(dataset_label, account.replays))
    is_sound = account.is_paper or account.health == Health.CONNECTED
    return account.feed_label if is_sound else account.health.capitalize()


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
