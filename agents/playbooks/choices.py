"""The account and the model that a config names."""

from accounts.errors import Invalid
from agents.llm.catalogue import models_of
from agents.llm.chat_model import ChatModel
from agents.models import Agent
from agents.playbooks.config import Config
from brokers.models import BrokerAccount

_CODING_AGENTS = ("claude-code", "claude-acp", "copilot", "codex", "gemini-cli")


def accounts_named(agent: Agent, connector_name: str) -> list[BrokerAccount]:
    """The one that it names. With no name, all of the agent's, oldest first."""
    own = list(agent.accounts.select_related("replay").order_by("created_at"))
    if not (name := connector_name.strip().casefold()):
        return own
    for field in ("id", "name", "broker"):
        found = [each for each in own if str(getattr(each, field)).casefold() == name]
        if len(found) == 1:
            return found
        if found:
            cause = f"{connector_name!r} fits several accounts. Give an id: {_listed(found)}."
            break
    else:
        cause = f"{connector_name!r} is no account of this agent. It has {_listed(own)}."
    raise Invalid("connector_name", f"connector_name: {cause}")


def model_named(agent: Agent, agent_key: str) -> ChatModel:
    """By its key, its label, `provider:name` or its name."""
    name = agent_key.strip().casefold()
    if name.partition(":")[0].replace("_", "-") in _CODING_AGENTS:
        raise Invalid(
            "agent_key",
            f"agent_key: {agent_key!r} is a local coding agent, which would run unrestricted on a "
            "shared server. Name one of the workspace's models, or leave it out.",
        )
    models = models_of(agent.workspace_id)
    for model in models:
        names = (model.key, model.label, f"{model.provider}:{model.name}", model.name)
        if name in map(str.casefold, names):
            return model
    known = ", ".join(f"{model.provider}:{model.name}" for model in models) or "none"
    cause = f"agent_key: this workspace has no model {agent_key!r}. It has {known}."
    raise Invalid("agent_key", cause)


def require_choices(agent: Agent, config: Config) -> None:
    if config.agent_key:
        model_named(agent, config.agent_key)
    accounts_named(agent, config.connector_name)


def _listed(accounts: list[BrokerAccount]) -> str:
    return ", ".join(f"{each.name} ({each.id})" for each in accounts)
