from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from django import forms

from brokers.core.terms import COST_NAMES, Terms
from frontend.forms.form import Form
from market.models import Dataset


class PercentField(forms.FloatField):
    """People type a percentage; the setting is a fraction."""

    def clean(self, value: Any) -> float | None:
        percentage = super().clean(value)
        return None if percentage is None else float(Decimal(str(percentage)) / 100)


class CostsForm(Form):
    commission_per_share = forms.FloatField(label="Fee per share", required=False, min_value=0)
    min_commission = forms.FloatField(label="Minimum fee", required=False, min_value=0)
    borrow_rate = PercentField(
        label="Borrow (% a year)", required=False, min_value=0, max_value=1_000
    )
    funding_rate = PercentField(
        label="Funding (% a year)", required=False, min_value=-1_000, max_value=1_000
    )
    spread_bps = forms.FloatField(label="Spread (bps)", required=False, min_value=0)
    max_volume_share = PercentField(label="Volume cap (%)", required=False, max_value=100)
    quantity_step = forms.FloatField(
        required=False, min_value=0, widget=forms.NumberInput({"placeholder": "Fractional"})
    )

    @property
    def cost_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in CostsForm.base_fields]

    @property
    def has_costs(self) -> bool:
        return any(self[name].value() for name in COST_NAMES)


def more_datasets_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label="Trade these too",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="They share the cash. Their bars must be of one length; holidays may differ.",
    )


def max_positions_field() -> forms.IntegerField:
    return forms.IntegerField(
        label="Most positions at once",
        required=False,
        min_value=1,
        help_text="Each gets an equal share of the equity. Empty is one for each symbol.",
    )


class SettingsForm(CostsForm):
    capital = forms.FloatField(min_value=0)
    size = PercentField(label="Entry size (%)", min_value=0.01, max_value=100)
    fee = PercentField(label="Fee (%)", min_value=0, max_value=99)
    slippage_bps = forms.FloatField(label="Slippage (bps)", min_value=0)
    sizing = forms.ChoiceField(choices=[("percent", "Entry size"), ("signal", "Signal's quantity")])
    fill = forms.ChoiceField(
        label="Fill at", choices=[("next_open", "Next open"), ("close", "Signal's close")]
    )
    risk_free = PercentField(label="Risk-free rate (%)", min_value=-99, max_value=99)
    max_positions = max_positions_field()

    @classmethod
    def as_typed(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        typed = dict(settings)
        for name, value in settings.items():
            if isinstance(value, float):
                scale = 100 if isinstance(cls.base_fields.get(name), PercentField) else 1
                typed[name] = f"{(Decimal(str(value)) * scale).normalize():f}"
        return typed

    @property
    def settings(self) -> dict[str, Any]:
        return {n: self.cleaned_data[n] for n in SettingsForm.base_fields if n in self.fields}


class BacktestForm(SettingsForm):
    dataset = forms.ChoiceField(label="Prices")
    datasets = more_datasets_field()
    start = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    sealed = forms.BooleanField(
        label="Sealed run",
        required=False,
        help_text="Slower: the agent gets one bar at a time, so it cannot peek at later ones.",
    )
    limited = forms.BooleanField(
        label="Under the agent's limits and goals",
        required=False,
        help_text="As on a paper account. Such a run is always sealed.",
    )

    def __init__(self, datasets: Iterable[Dataset], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(dataset.id, dataset_label(dataset)) for dataset in datasets]
        self.fields["dataset"].choices = self.fields["datasets"].choices = choices  # type: ignore[attr-defined]

    @property
    def has_unusual_choices(self) -> bool:
        """Among the fields that are folded away, where nobody would notice them."""
        usual = self.as_typed(Terms().to_json())
        folded = (
            "start",
            "end",
            "sizing",
            "fill",
            "risk_free",
            "sealed",
            "limited",
        )
        return any((self[name].value() or None) != usual.get(name) for name in folded)


class PersonaBacktestForm(SettingsForm):
    datasets = forms.MultipleChoiceField(
        label="Prices",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )
    start = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    end = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    decide_every = forms.IntegerField(label="Decide every (bars)", min_value=1)
    blind = forms.BooleanField(
        label="Blind",
        required=False,
        help_text="Hides symbols, dates, price levels and news, by which a model could recognise "
        "a period that it was trained on.",
    )
    limited = forms.BooleanField(
        label="Under the agent's limits and goals", required=False, help_text="As on paper."
    )

    def __init__(self, datasets: Iterable[Dataset], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The model sizes its own orders.
        del self.fields["size"], self.fields["sizing"], self.fields["max_positions"]
        self.fields["datasets"].choices = [  # type: ignore[attr-defined]
            (dataset.id, f"{dataset_label(dataset)}, {dataset.interval}") for dataset in datasets
        ]


def dataset_label(dataset: Dataset) -> str:
    unlabelled = dataset.synthetic and "synthetic" not in dataset.name.lower()
    name = f"{dataset.name} (synthetic)" if unlabelled else dataset.name
    first, last = dataset.first_time, dataset.last_time
    shown = "%Y-%m-%d" if first.year == last.year else "%Y"
    return f"{name}, {first:{shown}} to {last:{shown}}"
