from collections.abc import Iterable, Mapping
from typing import Any, get_args, get_origin

from django import forms

from accounts.limits import MAX_OBJECT_CHARACTERS
from agents.parameters import Parameter
from backtests.engine.validation.plan import Plan, suggested
from backtests.evolution.config import Config
from backtests.validation.actions import USUAL_WORKERS
from frontend.forms.backtests import BacktestForm, PercentField, dataset_label
from frontend.forms.form import Form, LongText
from market.models import Dataset

_SEARCHED_AT_FIRST = 2


class OptimisationForm(BacktestForm):
    method = forms.ChoiceField(
        label="Search",
        choices=[("grid", "Grid: every combination"), ("random", "Random"), ("optuna", "Optuna")],
    )
    trials = forms.IntegerField(label="Trials (random or Optuna)", initial=Plan.trials)
    folds = forms.IntegerField(initial=Plan.folds)
    train_share = PercentField(
        label="Training (% of the data)", initial=30, min_value=5, max_value=95
    )
    embargo = PercentField(label="Embargo (% of the data)", initial=1, min_value=0, max_value=20)
    warmup_bars = forms.IntegerField(label="Warm-up (bars)", initial=Plan.warmup_bars)
    seed = forms.IntegerField(initial=Plan.seed)
    workers = forms.IntegerField(label="Most trials at once", initial=USUAL_WORKERS)
    anchored = forms.BooleanField(
        required=False, help_text="Train on all earlier data, and not on a rolling window."
    )

    def __init__(
        self, parameters: Mapping[str, Parameter], present: Mapping[str, Any], *args: Any, **kw: Any
    ) -> None:
        super().__init__(*args, **kw)
        del self.fields["sealed"], self.fields["limited"]
        self._names = [name for name, each in parameters.items() if each.kind != "json"]
        ranged = [name for name in self._names if suggested(parameters[name])]
        for name in self._names:
            hint = suggested(parameters[name])
            self.fields[f"values-{name}"] = LongText(
                MAX_OBJECT_CHARACTERS,
                label=name,
                required=False,
                initial=hint if name in ranged[:_SEARCHED_AT_FIRST] else "",
                widget=forms.TextInput({"placeholder": f"Stays {present[name]}"}),
                help_text=parameters[name].help,
            )

    @property
    def space_fields(self) -> list[forms.BoundField]:
        return [self[f"values-{name}"] for name in self._names]

    @property
    def split_fields(self) -> list[forms.BoundField]:
        names = ("folds", "train_share", "embargo", "warmup_bars", "seed", "workers")
        return [self[name] for name in names]

    @property
    def setting_fields(self) -> list[forms.BoundField]:
        names = ("capital", "size", "fee", "slippage_bps", "sizing", "fill", "risk_free")
        return [self[name] for name in names]

    @property
    def choices(self) -> dict[str, Any]:
        data = self.cleaned_data
        names = ("method", "trials", "anchored", "start", "end")
        own = {name: data[name] for name in (*names, *(each.name for each in self.split_fields))}
        space = {name: text for name in self._names if (text := data[f"values-{name}"])}
        return own | {"space": space, "settings": self.settings}


class EvolutionForm(Form):
    """Its fields are those of `Config`, which also checks them."""

    _GROUPS = {
        "When": ("window_days", "interval_days", "on_drawdown", "on_loss_streak"),
        "The test": (
            "hypotheses",
            "folds",
            "test_bars",
            "sampling_interval",
            "replies",
            "cost_cap",
        ),
        "Gates": tuple(name for name in Config.model_fields if name.startswith(("min_", "max_"))),
    }
    _OF_PERSONAS = ("journal", "sampling_interval", "replies", "blind", "cost_cap")

    def __init__(
        self, datasets: Iterable[Dataset], *args: Any, is_persona: bool, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        for name, described in Config.model_fields.items():
            if is_persona or name not in self._OF_PERSONAS:
                field = self.fields[name] = _field_for(described.annotation, datasets)
                field.label, field.help_text = described.title, described.description or ""

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        return {
            title: [self[name] for name in names if name in self.fields]
            for title, names in self._GROUPS.items()
        }

    @property
    def switches(self) -> list[forms.BoundField]:
        return [each for each in self if isinstance(each.field, forms.BooleanField)]


def _field_for(annotation: Any, datasets: Iterable[Dataset]) -> forms.Field:
    kinds = get_args(annotation) or (annotation,)
    if bool in kinds:
        return forms.BooleanField(required=False)
    if get_origin(annotation) is list:
        choices = [(each.id, dataset_label(each)) for each in datasets]
        boxes = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=choices, required=False, widget=boxes)
    if int in kinds or float in kinds:
        number = forms.IntegerField if int in kinds else forms.FloatField
        return number(required=type(None) not in kinds)
    return forms.ChoiceField(choices=[(each, each.capitalize()) for each in kinds])
