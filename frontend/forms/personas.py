from typing import Any

from django import forms

from agents.models import Agent
from agents.personas.archetypes import ARCHETYPES
from agents.personas.persona import MAX_POLICY, PERSONA_FIELDS, TRAITS, Persona
from brokers.models import BrokerAccount
from frontend.forms.agents import AgentNameForm
from frontend.forms.form import Form
from frontend.templatetags.broker_accounts import with_mode

_ENDS = (("Careful", "Bold"), ("Quick", "Patient"), ("Fades moves", "Follows trends"))
_REASONINGS = [
    ("one_step", "One step: one request for each decision"),
    ("chain", "Chain of Insight: market, portfolio, policy, then the decision. Four requests."),
]


def _slider() -> forms.FloatField:
    widget = forms.NumberInput({"type": "range", "step": 0.01})
    return forms.FloatField(min_value=0, max_value=1, widget=widget)


class PersonaForm(AgentNameForm):
    base_version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    archetype = forms.ChoiceField(choices=[(each.key, each.name) for each in ARCHETYPES.values()])
    aggressiveness = _slider()
    patience = _slider()
    trend_following = _slider()
    policy = forms.CharField(
        label="Trading policy",
        required=False,
        max_length=MAX_POLICY,
        widget=forms.Textarea({"rows": 3, "placeholder": "Never short. Avoid earnings weeks."}),
        help_text="Optional, in plain words. A model can misread it: only limits are enforced.",
    )
    reasoning = forms.ChoiceField(choices=_REASONINGS, widget=forms.RadioSelect)
    model = forms.ChoiceField(required=False)
    decide_every = forms.IntegerField(
        label="Decide every (bars)", required=False, help_text="Empty follows the archetype."
    )
    summarise_news = forms.BooleanField(
        label="Have the model summarise and rate the news, once for each article", required=False
    )
    monthly_budget = forms.DecimalField(
        label="Model budget (US dollars a month)", required=False, help_text="A hard stop."
    )

    def __init__(self, agent: Agent, models: list[tuple[str, str]], data: Any, **more: Any) -> None:
        persona = Persona.parse(agent.persona or {"archetype": "swing_trader"})
        own = {"name": agent.name, "description": agent.description, "base_version": agent.version}
        super().__init__(data, initial=persona.to_json() | persona.attitude | own | more)
        if persona.model not in dict(models):
            models = [*models, (persona.model, "A model that was deleted")]
        self.fields["model"].choices = models  # type: ignore[attr-defined]

    @property
    def sliders(self) -> list[tuple[forms.BoundField, str, str]]:
        return [(self[trait], *ends) for trait, ends in zip(TRAITS, _ENDS, strict=True)]

    def rebase(self, version: int) -> None:
        """So that after a conflict, saving again replaces the later version."""
        self.data = {**{name: self.data[name] for name in self.data}, "base_version": version}

    @property
    def persona(self) -> dict[str, Any]:
        attitude = {trait: self.cleaned_data[trait] for trait in TRAITS}
        values = self.cleaned_data | {"attitude": attitude}
        return {name: values[name] for name in PERSONA_FIELDS}


class DebateForm(Form):
    account = forms.ChoiceField()
    question = forms.CharField(
        required=False,
        max_length=1_000,
        widget=forms.TextInput({"placeholder": "Optional, such as: is this dip worth buying?"}),
    )

    def __init__(self, accounts: list[BrokerAccount], data: Any) -> None:
        super().__init__(data)
        self.fields["account"].choices = [(each.id, with_mode(each)) for each in accounts]  # type: ignore[attr-defined]
