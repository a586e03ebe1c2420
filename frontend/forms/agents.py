from typing import Any

from django import forms

from agents.checks import MAX_CODE_LENGTH
from agents.starters import STARTERS
from frontend.forms.form import Form, LongText


class AgentNameForm(Form):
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


class CodeForm(Form):
    code = LongText(MAX_CODE_LENGTH, strip=False)
    base_version = forms.IntegerField(widget=forms.HiddenInput)
