from collections.abc import Iterable
from typing import Any

from django import forms

from brokers.actions import DEFAULT_BARS_PER_SECOND
from brokers.core.intents import ENTRIES
from brokers.core.orders import KINDS
from brokers.core.terms import COST_NAMES
from brokers.models import Book, Order
from frontend.forms.backtests import CostsForm, PercentField, dataset_label, more_datasets_field
from frontend.forms.form import Form
from market.feeds.sources import SOURCES
from market.models import Dataset


class PaperAccountForm(CostsForm):
    name = forms.CharField(max_length=100, initial="Paper")
    prices = forms.ChoiceField(
        help_text="A replay plays a dataset from its first bar, and works offline."
    )
    datasets = more_datasets_field()
    bars_per_second = forms.FloatField(initial=DEFAULT_BARS_PER_SECOND, help_text="For a replay.")
    cash = forms.FloatField(initial=10_000)
    fee = PercentField(label="Fee (%)", initial=0.1, min_value=0, max_value=99)
    slippage_bps = forms.FloatField(label="Slippage (bps)", initial=5)

    def __init__(self, datasets: Iterable[Dataset], *args: Any) -> None:
        super().__init__(*args)
        feeds = [
            (f"{key}:{currency}", f"{source.label}, in {currency}")
            for key, source in SOURCES.items()
            for currency in source.currencies
        ]
        replays = [(dataset.id, dataset_label(dataset)) for dataset in datasets]
        self.fields["prices"].choices = [("Replay", replays), ("Current prices", feeds)]  # type: ignore[attr-defined]
        self.fields["datasets"].choices = replays  # type: ignore[attr-defined]
        self.fields["datasets"].label = "Replay these too"

    @property
    def arguments(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        values["costs"] = {name: values.pop(name) for name in COST_NAMES}
        chosen, _, currency = values.pop("prices").partition(":")
        return values | (
            {"feed": chosen, "currency": currency} if currency else {"dataset": chosen}
        )


class EntryForm(Form):
    agent = forms.ChoiceField(label="Book")
    symbol = forms.ChoiceField()
    action = forms.ChoiceField(choices=[(each, each.capitalize()) for each in ENTRIES])
    quantity = forms.FloatField()
    kind = forms.ChoiceField(choices=[(each, each.capitalize()) for each in KINDS])
    price = forms.FloatField(required=False, help_text="For a limit or stop order.")
    stop_loss = forms.FloatField(required=False)
    take_profit = forms.FloatField(required=False)

    def __init__(self, books: list[Book], data: Any) -> None:
        super().__init__(data)
        symbols = sorted({symbol for book in books for symbol in book.symbols})
        self.fields["agent"].choices = [(book.agent_id, book.name) for book in books]  # type: ignore[attr-defined]
        self.fields["symbol"].choices = [(symbol, symbol) for symbol in symbols]  # type: ignore[attr-defined]


class AmendForm(Form):
    quantity = forms.FloatField()
    price = forms.FloatField()
    stop_loss = forms.FloatField(required=False)
    take_profit = forms.FloatField(required=False)

    def __init__(self, order: Order, data: Any) -> None:
        present = {name: getattr(order, name) for name in self.base_fields}
        super().__init__(data, initial={k: float(v) for k, v in present.items() if v is not None})
        for name in self.initial:
            self.fields[name].required = True  # A level can be moved or added, but not removed.


class NumberForm(Form):
    number = forms.DecimalField(required=False, max_digits=40)
