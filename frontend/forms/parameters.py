"""An agent's parameters: a field for each that it declares, and JSON for any others."""

import json
from collections.abc import Mapping
from typing import Any

from django import forms

from accounts.errors import Invalid
from accounts.limits import MAX_OBJECT_CHARACTERS
from accounts.text import checked_json_object
from agents.parameters import BadParameter, Parameter
from frontend.forms.form import Form, LongText

_OTHERS = "params"


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (RecursionError, ValueError):
        raise forms.ValidationError("Enter valid JSON.") from None


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


class OthersField(LongText):
    def clean(self, value: Any) -> dict[str, Any]:
        try:
            return checked_json_object(_OTHERS, _parsed(super().clean(value) or "{}"))
        except Invalid as refusal:
            raise forms.ValidationError(str(refusal)) from None


class DeclaredField(LongText):
    def __init__(self, parameter: Parameter) -> None:
        self.parameter = parameter
        self._choices = parameter.choices or [True, False] * (parameter.kind == "boolean")
        # A line break would not survive a text input, so such a default is shown as JSON.
        self._is_text = (
            parameter.kind == "text" and not self._choices and parameter.default.isprintable()
        )
        super().__init__(
            MAX_OBJECT_CHARACTERS,
            label=parameter.name,
            help_text=f"{parameter.help} {self._limits()}".strip(),
            required=False,
            strip=False,
            show_hidden_initial=True,
            widget=self._widget(),
        )

    def as_typed(self, value: Any) -> str:
        return value if self._is_text and isinstance(value, str) else _as_json(value)

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        if not (text.strip() or self._is_text):
            return self.parameter.default
        try:
            chosen = self.parameter.checked(text if self._is_text else self._read(text))
            return checked_json_object(_OTHERS, {"value": chosen})["value"]
        except (BadParameter, Invalid) as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def _read(self, text: str) -> Any:
        if self._choices or self.parameter.kind not in ("integer", "number"):
            return _parsed(text)
        for number in (int, float):
            try:
                return number(text)
            except ValueError:
                continue
        return text

    def _limits(self) -> str:
        own = self.parameter
        bounds = {"from": own.min, "up to": own.max}
        limits = [f"{words} {bound}" for words, bound in bounds.items() if bound is not None]
        return ", ".join([f"Default {_label(own.default)}", *limits]) + "."

    def _widget(self) -> forms.Widget:
        own = self.parameter
        if self._choices:
            return forms.Select(choices=[(_as_json(each), _label(each)) for each in self._choices])
        if own.kind not in ("integer", "number"):
            return forms.TextInput({"spellcheck": "false"})
        step = own.step or (1 if own.kind == "integer" else "any")
        limits = {"min": own.min, "max": own.max, "step": step}
        return forms.NumberInput({k: str(v) for k, v in limits.items() if v is not None})


def _label(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) and value else _as_json(value)


class ParametersForm(Form):
    """Only what was touched counts, so a stale tab undoes neither a save nor a new default."""

    def __init__(
        self, parameters: Mapping[str, Parameter], saved: Mapping[str, Any], data: Any
    ) -> None:
        self._saved = saved
        self._own = {f"param-{name}": DeclaredField(each) for name, each in parameters.items()}
        others = {name: value for name, value in saved.items() if name not in parameters}
        shown = {
            key: each.as_typed(saved.get(each.parameter.name, each.parameter.default))
            for key, each in self._own.items()
        } | {_OTHERS: _as_json(others)}
        self._touched = {
            key: data[key]
            for key in shown
            if data is not None and key in data and data[key] != data.get(f"initial-{key}")
        }
        before = {f"initial-{key}": text for key, text in shown.items()}
        super().__init__(None if data is None else shown | before | self._touched, initial=shown)
        self.fields.update(self._own)
        self.fields[_OTHERS] = OthersField(
            MAX_OBJECT_CHARACTERS,
            label="Other parameters" if parameters else "Parameters",
            required=False,
            show_hidden_initial=True,
            widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
            help_text="As JSON. Those that the code declares in Agent.params get fields instead.",
        )

    @property
    def declared(self) -> list[forms.BoundField]:
        return [self[key] for key in self._own]

    @property
    def chosen(self) -> dict[str, Any]:
        """One that is set to its default is left out, so that it follows the code."""
        names = {each.parameter.name for each in self._own.values()}
        chosen: dict[str, Any] = {n: value for n, value in self._saved.items() if n in names}
        chosen |= self.cleaned_data[_OTHERS]
        for key in self._own.keys() & self._touched.keys():
            parameter, value = self._own[key].parameter, self.cleaned_data[key]
            chosen[parameter.name] = value
            if value == parameter.default:
                del chosen[parameter.name]
        return chosen

    @property
    def change(self) -> dict[str, Any] | None:
        """What to save, or None for no change."""
        return self.chosen if self._touched and self.is_valid() else None
