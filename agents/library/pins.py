"""An agent's library as its workspace has it now, and the copies that backtests and runs keep."""

import hashlib
import json
from contextlib import suppress
from uuid import UUID

from accounts.errors import Conflict
from agents.library.gathering import Library, NotOnShelf, Source, gather
from agents.library.models import CustomIndicator, PinnedLibrary
from agents.models import Agent
from agents.sandbox.errors import AgentError
from agents.sandbox.untrusted import clean_text


def library_to_run(agent: Agent, code: str | None = None) -> Library:
    """For its saved code, or for this."""
    try:
        return gather(_source(agent, code), WorkspaceShelf(agent.workspace_id))
    except AgentError as error:
        raise Conflict(error.message) from None


def pin_library(agent: Agent) -> PinnedLibrary | None:
    if not (library := library_to_run(agent)):
        return None
    text = json.dumps(library)
    pin, _ = PinnedLibrary.objects.get_or_create(
        workspace_id=agent.workspace_id,
        sha256=_digest(text),
        defaults={"text": text},
    )
    return pin


def library_digest(agent: Agent) -> str:
    """That of the pin which a run would get now, without making one."""
    library = library_to_run(agent)
    return _digest(json.dumps(library)) if library else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def contents_of(pin: PinnedLibrary | None) -> Library:
    return json.loads(pin.text) if pin else {}


class WorkspaceShelf:
    def __init__(self, workspace_id: UUID) -> None:
        self._indicators = CustomIndicator.objects.within(workspace_id)
        self._agents = Agent.objects.within(workspace_id)

    def indicator_names(self) -> list[str]:
        return list(self._indicators.values_list("name", flat=True))

    def indicator(self, name: str) -> Source:
        if found := self._indicators.filter(name=name).first():
            return Source(name, found.current_version.code, version=found.version)
        raise NotOnShelf(
            f"This workspace has no custom indicator named {name[:100]}. "
            "Write it on the Indicators page, or remove the import."
        )

    def agent(self, reference: str) -> Source:
        named = self._agents.filter(name=clean_text(reference))
        with suppress(ValueError):
            named |= self._agents.filter(pk=UUID(reference))
        found = list(named.order_by("created_at")[:5])
        coded = [agent for agent in found if agent.has_code]
        if len(coded) == 1:
            return _source(coded[0])
        if coded:
            raise NotOnShelf(
                f"Several agents are named {reference!r}. Rename one, or give load_agent its id: "
                f"{', '.join(str(agent.id) for agent in coded)}."
            )
        if found:
            kind = "persona" if found[0].is_persona else "signal agent"
            raise NotOnShelf(f"{found[0].name} is a {kind}. Only code agents can be loaded.")
        raise NotOnShelf(
            f"This workspace has no agent {reference[:100]!r}. "
            "Give load_agent the name or id of one on the Agents page."
        )


def _source(agent: Agent, code: str | None = None) -> Source:
    code = agent.current_version.code if code is None else code
    pinned = contents_of(agent.library)
    return Source(agent.name, code, str(agent.id), agent.version, agent.params, pinned)
