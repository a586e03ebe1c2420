from typing import Any

from django import forms

from accounts.models import Role, Scope
from frontend.forms.form import Form

_SCOPE_MEANINGS = {
    Scope.READ: "Read: see everything in the workspace",
    Scope.TRADE: "Trade: create, change and run agents, datasets and backtests",
    Scope.APPROVE: "Approve: approve or reject an agent's orders",
}


class WorkspaceNameForm(Form):
    name = forms.CharField(max_length=100)


class InviteForm(Form):
    email = forms.EmailField()
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER)


class TokenForm(Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as my notebook.")
    scopes = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, initial=[Scope.READ])

    def __init__(self, grantable: list[Scope], *args: Any) -> None:
        super().__init__(*args)
        choices = [(scope, _SCOPE_MEANINGS[scope]) for scope in grantable]
        self.fields["scopes"].choices = choices  # type: ignore[attr-defined]
