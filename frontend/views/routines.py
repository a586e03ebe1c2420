import json
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.models import Agent, AgentKind
from agents.routines import actions
from agents.routines.example import EXAMPLE, RULES
from agents.routines.models import Routine
from agents.routines.running import MOST_BARS, USUAL_BARS, run_routine
from frontend.forms.backtests import dataset_label
from frontend.forms.form import Form, LongText
from frontend.forms.parameters import DeclaredField
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of


class RoutineForm(Form):
    name = forms.CharField(initial="grid_range", widget=forms.TextInput({"class": "mono"}))
    agent = forms.TypedChoiceField(label="For", required=False, coerce=UUID, empty_value=None)
    description = forms.CharField(required=False, help_text="Agents choose a routine by this.")
    code = LongText(actions.MAX_CODE, strip=False, initial=EXAMPLE)
    base_version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, actor: Actor, routine: Routine | None, data: Any) -> None:
        initial = vars(routine) | {"base_version": routine.version} if routine else {}
        super().__init__(data, initial=initial)
        personas = Agent.objects.within(actor.workspace_id).filter(kind=AgentKind.PERSONA)
        choices = [("", "Every agent"), *personas.values_list("id", "name")]
        self.fields["agent"].choices = choices  # type: ignore[attr-defined]
        for name in ("name", "agent") if routine else ("base_version",):
            del self.fields[name]


class RoutineTrialForm(Form):
    dataset = forms.ChoiceField(label="Prices")
    bars = forms.IntegerField(label="Latest bars", initial=USUAL_BARS, max_value=MOST_BARS)

    def __init__(self, actor: Actor, routine: Routine, data: Any) -> None:
        super().__init__(data)
        choices = [(str(each.id), dataset_label(each)) for each in datasets_of(actor)]
        self.fields["dataset"].choices = choices  # type: ignore[attr-defined]
        self._names = {f"param-{name}": name for name in routine.parameters}
        for key, name in self._names.items():
            field = self.fields[key] = DeclaredField(routine.parameters[name])
            field.initial = field.as_typed(field.parameter.default)

    @property
    def choices(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        params = {name: chosen[key] for key, name in self._names.items()}
        return {"datasets": [chosen["dataset"]], "bars": chosen["bars"], "params": params}


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "routines/overview", page=page_of(request, actions.routines_of(actor)))


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = RoutineForm(actor, None, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("routine", actions.create_routine(actor, **form.cleaned_data).id)
    return show(request, "routines/routine", form=form, rules=RULES)


@page("GET", "POST")
def routine(request: HttpRequest, actor: Actor, routine_id: UUID) -> HttpResponse:
    """Running saves the code first."""
    found, data = Routine.objects.fetch(actor.workspace_id, routine_id), submitted(request)
    form, ran = RoutineForm(actor, found, data), None
    if form.is_valid():
        with refusals_shown_in(form):
            found = actions.update_routine(actor, found.id, **form.cleaned_data)
            if "run" not in request.POST:
                messages.success(request, "Saved.")
                return redirect("routine", found.id)
            form = RoutineForm(actor, found, None)
    if form.is_bound:
        form.data = {**request.POST.dict(), "base_version": found.version}
    trial = RoutineTrialForm(actor, found, data)
    if not form.is_bound and trial.is_valid():
        with refusals_shown_in(trial):
            ran = run_routine(*actions.prepare_trial(actor, found.id, **trial.choices))
    result = ran and json.dumps(ran.result, indent=2, ensure_ascii=False)
    shown = {"routine": found, "form": form, "trial": trial, "ran": ran, "result": result}
    return show(request, "routines/routine", rules=RULES, **shown)


@page("POST")
def delete(request: HttpRequest, actor: Actor, routine_id: UUID) -> HttpResponse:
    actions.delete_routine(actor, routine_id)
    messages.success(request, "Deleted the routine.")
    return redirect("routines")
