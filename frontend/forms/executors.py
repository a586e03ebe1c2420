from collections.abc import Iterable
from typing import Any

from django import forms

from brokers.models import Book
from frontend.forms.backtests import PercentField, dataset_label
from frontend.forms.form import Form
from frontend.templatetags.broker_accounts import with_mode
from frontend.templatetags.tradehelm import setting_label
from market.models import Dataset
from risk.core.executors.kinds import schemas

_FIELDS: dict[str, type[forms.Field]] = {"number": forms.FloatField, "integer": forms.IntegerField}


class ExecutorForm(Form):
    """A field for each key of the kind's schema. The schema's own check says what is wrong."""

    def __init__(self, kind: str, data: Any) -> None:
        super().__init__(data)
        for name, rules in schemas()[kind]["properties"].items():
            options: dict[str, Any] = {
                "label": setting_label(name),
                "required": False,
                "initial": rules.get("default"),
                "help_text": rules.get("description", ""),
            }
            if "enum" in rules:
                choices = [(each, each) for each in rules["enum"]]
                self.fields[name] = forms.ChoiceField(choices=choices, **options)
            else:
                self.fields[name] = _FIELDS.get(rules["type"], forms.CharField)(**options)

    @property
    def config(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}


class BookForm(Form):
    book = forms.ChoiceField(
        label="Agent",
        help_text="It uses this running agent's capital, under its autonomy and limits.",
    )

    def __init__(self, books: Iterable[Book], data: Any) -> None:
        super().__init__(data)
        self.fields["book"].choices = [  # type: ignore[attr-defined]
            (str(each.id), f"{each.name} on {with_mode(each.account)}: {', '.join(each.symbols)}")
            for each in books
        ]


class ExecutorTrialForm(Form):
    dataset = forms.ChoiceField(label="Prices")
    start = forms.DateField(
        label="From",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="It starts at this day's first close.",
    )
    end = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    fee = PercentField(label="Fee (%)", min_value=0, max_value=99, initial=0.1)
    slippage_bps = forms.FloatField(label="Slippage (bps)", min_value=0, initial=5)

    def __init__(self, datasets: Iterable[Dataset], data: Any) -> None:
        super().__init__(data)
        self.fields["dataset"].choices = [(str(d.id), dataset_label(d)) for d in datasets]  # type: ignore[attr-defined]

    @property
    def choices(self) -> dict[str, Any]:
        chosen = dict(self.cleaned_data)
        return {"settings": {name: chosen.pop(name) for name in ("fee", "slippage_bps")}} | chosen
