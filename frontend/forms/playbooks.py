from collections.abc import Mapping
from typing import Any

from django import forms

from agents.conversations.actions import MAX_TEXT
from agents.llm.catalogue import model_choices
from agents.models import Agent
from agents.playbooks.actions import MAX_DESCRIPTION, MAX_INSTRUCTIONS
from agents.playbooks.config import DEFAULT_FREQUENCY, MAX_CONTEXT, Mode, RiskLimits
from agents.tools.budget import RANGES, Budget
from agents.tools.tool import Tool
from frontend.forms.form import Form, LongText

MODES = [(Mode.LOOP, "Loop"), (Mode.RUN_ONCE, "Run once"), (Mode.DRY_RUN, "Dry run")]
_LIMITS = tuple(RiskLimits.model_fields)


class StrategyForm(Form):
    name = forms.CharField(max_length=100)
    description = LongText(MAX_DESCRIPTION, required=False)
    instructions = LongText(
        MAX_INSTRUCTIONS,
        widget=forms.Textarea({"rows": 24, "class": "mono"}),
        help_text="Markdown. It needs Objective, Analysis and Decision logic. One that trades also "
        "needs Executor config, Parameter inference, Risk rules and Error recovery.",
    )
    base_version = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def rebase(self, version: int) -> None:
        self.data = {**{name: self.data[name] for name in self.data}, "base_version": version}


class ConfigForm(Form):
    """Its fields have the names of the config's keys, so that a refusal finds its field."""

    trading_context = LongText(
        MAX_CONTEXT, required=False, help_text="Told to each tick, such as which pair to trade."
    )
    frequency_sec = forms.IntegerField(
        label="Seconds between ticks",
        required=False,
        help_text=f"By the account's clock. {DEFAULT_FREQUENCY} by default.",
    )
    max_ticks = forms.IntegerField(label="Most ticks", required=False, help_text="Empty is no end.")
    connector_name = forms.ChoiceField(label="Account", required=False)
    agent_key = forms.ChoiceField(label="Model", required=False)
    total_amount_quote = forms.FloatField(
        label="Total amount", required=False, help_text="Held or committed, in all."
    )
    max_position_size_quote = forms.FloatField(
        label="Position size", required=False, help_text="In one symbol. Trading needs it."
    )
    max_open_executors = forms.IntegerField(label="Executors at once", required=False)
    max_drawdown_pct = forms.FloatField(label="Pause at a drawdown of (%)", required=False)
    shutdown_drawdown_pct = forms.FloatField(label="Wind down at (%)", required=False)
    execution_mode = forms.ChoiceField(
        label="Default mode", choices=MODES, help_text="For a start that names none."
    )

    def __init__(self, agent: Agent, config: Mapping[str, Any], data: Any) -> None:
        super().__init__(data, initial={**config, **config.get("risk_limits", {})})
        offered = {
            "connector_name": [(str(each.id), each.name) for each in agent.accounts.all()],
            "agent_key": [each for each in model_choices(agent.workspace_id) if each[0]],
        }
        for name, choices in offered.items():
            # An imported strategy may name either in another way.
            if (stored := config.get(name)) and stored not in dict(choices):
                choices.append((stored, stored))
            self.fields[name].choices = [("", "The agent's own"), *choices]  # type: ignore[attr-defined]

    @property
    def config(self) -> dict[str, Any]:
        """With a null for each empty field."""
        values = {name: None if v == "" else v for name, v in self.cleaned_data.items()}
        return {"risk_limits": {name: values.pop(name) for name in _LIMITS}} | values


class MessageForm(Form):
    text = LongText(MAX_TEXT, label="Message", widget=forms.Textarea({"rows": 3}))


class ToolsForm(Form):
    tools = forms.MultipleChoiceField(required=False)
    steps = forms.IntegerField(label="Requests to the model", required=False)
    calls = forms.IntegerField(label="Tool calls", required=False)
    seconds = forms.IntegerField(required=False)
    cost = forms.FloatField(label="Cost (US dollars)", required=False)

    def __init__(self, agent: Agent, catalogue: list[Tool], data: Any) -> None:
        super().__init__(data, initial=agent.tool_budget)
        self.fields["tools"].choices = [(each.name, each.name) for each in catalogue]  # type: ignore[attr-defined]
        for name in RANGES:
            self.fields[name].widget.attrs["placeholder"] = getattr(Budget, name)

    @property
    def budget(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in RANGES}
