from typing import Any

from django import forms
from django.forms.fields import InvalidJSONInput

from agents.starters import STARTERS


class AgentNameForm(forms.Form):
    name = forms.CharField(max_length=100)
    description = forms.CharField(
        required=False, max_length=2_000, widget=forms.Textarea({"rows": 2}), help_text="Optional."
    )


class NewAgentForm(AgentNameForm):
    template = forms.ChoiceField(
        choices=[(starter.key, starter.name) for starter in STARTERS.values()],
        initial=next(iter(STARTERS)),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].widget.attrs.update(autofocus=True, autocomplete="off")


class ParametersField(forms.JSONField):
    def to_python(self, value: Any) -> Any:
        try:
            return {} if (parsed := super().to_python(value)) is None else parsed
        except (RecursionError, ValueError):
            raise forms.ValidationError(
                "That is nested too deeply, or has too long a number."
            ) from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        return InvalidJSONInput(data or "")


class CodeForm(forms.Form):
    code = forms.CharField(strip=False)
    base_version = forms.IntegerField(widget=forms.HiddenInput)
    params = ParametersField(
        show_hidden_initial=True,
        label="Parameters",
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
        help_text="Saved with the agent, as JSON. They arrive in context[&quot;params&quot;].",
    )

    @property
    def changes(self) -> dict[str, Any]:
        """Parameters that were not touched are left out, so a stale tab cannot undo another's."""
        touched = "params" in self.changed_data
        return {
            name: value for name, value in self.cleaned_data.items() if touched or name != "params"
        }
