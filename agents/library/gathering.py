"""Collects all that an agent loads into one JSON value, its library, which the sandbox is given.

    {"indicators": {name: {"code", "version"}},
     "agents": {as the code names it: {"name", "code", "version", "params", "library"}}}

Each member has a library of its own, so it behaves as it does alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from agents.library.needs import EVERY_INDICATOR, needs_of
from agents.parameters import resolve
from agents.sandbox.errors import AgentError
from agents.starters import STARTERS

Library = dict[str, Any]

MAX_MEMBERS = 25
MAX_LIBRARY_LENGTH = 2_000_000
_TEMPLATE = "template:"


class NotOnShelf(Exception):
    """The message says what to do."""


@dataclass(frozen=True)
class Source:
    name: str
    code: str
    # What tells it from another of the same name.
    key: str = ""
    version: int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    # What it takes from here, it does not take from the shelf.
    pinned: Library = field(default_factory=dict)


class Shelf(Protocol):
    def indicator_names(self) -> Iterable[str]: ...

    def indicator(self, name: str) -> Source: ...

    def agent(self, reference: str) -> Source: ...


def gather(agent: Source, shelf: Shelf) -> Library:
    """Empty if the code loads nothing. Raises AgentError for what cannot be had."""
    return _Gathering(shelf).library_of([agent])


def listed(library: Library) -> Iterator[dict[str, Any]]:
    """All that it holds, at any depth. `used_by` has the members through which each is loaded."""
    for name, indicator in library.get("indicators", {}).items():
        yield {"kind": "indicator", "name": name, **indicator, "params": {}, "used_by": []}
    for member in library.get("agents", {}).values():
        own = {name: value for name, value in member.items() if name != "library"}
        yield {"kind": "agent", **own, "used_by": []}
        for each in listed(member["library"]):
            yield each | {"used_by": [member["name"], *each["used_by"]]}


class _Gathering:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._members = 0
        self._length = 0

    def library_of(self, chain: list[Source]) -> Library:
        """Of the last agent in a chain, each of which loads the next."""
        agent = chain[-1]
        if (needs := needs_of(agent.code)) is None:
            return {}
        whose = f" of the agent {agent.name}" if len(chain) > 1 else ""
        library: Library = {"indicators": {}, "agents": {}}
        self._add_indicators(library["indicators"], needs.indicators, agent.pinned, whose)
        for reference, line in needs.agents.items():
            try:
                pinned = agent.pinned.get("agents", {}).get(reference)
                library["agents"][reference] = self._counted(pinned) or self._member(
                    reference, chain
                )
            except NotOnShelf as error:
                raise AgentError(f"{error} (line {line}{whose})") from None
        return library

    def _add_indicators(
        self, found: dict[str, Any], wanted: dict[str, int], pinned: Library, whose: str
    ) -> None:
        kept = pinned.get("indicators", {})
        waiting = [(name, line, whose) for name, line in wanted.items()]
        while waiting:
            name, line, asker = waiting.pop(0)
            if name == EVERY_INDICATOR:
                names = {*kept, *self._shelf.indicator_names()} - set(found)
                waiting += [(each, line, asker) for each in sorted(names)]
            elif name not in found:
                try:
                    found[name] = kept.get(name) or self._indicator(name)
                    self._count(found[name]["code"])
                except NotOnShelf as error:
                    raise AgentError(f"{error} (line {line}{asker})") from None
                if needs := needs_of(found[name]["code"]):
                    asker = f" of the indicator {name}"
                    waiting += [(*each, asker) for each in needs.indicators.items()]

    def _indicator(self, name: str) -> dict[str, Any]:
        source = self._shelf.indicator(name)
        return {"code": source.code, "version": source.version}

    def _member(self, reference: str, chain: list[Source]) -> dict[str, Any]:
        member = _template(reference) or self._shelf.agent(reference)
        if member.key in [each.key for each in chain]:
            circle = " loads ".join(each.name for each in (*chain, member))
            raise NotOnShelf(f"Agents cannot load each other in a circle: {circle}.")
        self._count(member.code, is_member=True)
        try:
            params = resolve(member.code, member.params)
        except AgentError as error:
            raise NotOnShelf(f"The agent {member.name} cannot run. {error}") from None
        return {
            "name": member.name,
            "code": member.code,
            "version": member.version,
            "params": params,
            "library": self.library_of([*chain, member]),
        }

    def _counted(self, member: dict[str, Any] | None) -> dict[str, Any] | None:
        for each in listed({"agents": {"": member}} if member else {}):
            self._count(each["code"], is_member=each["kind"] == "agent")
        return member

    def _count(self, code: str, *, is_member: bool = False) -> None:
        self._members += is_member
        self._length += len(code)
        if self._members > MAX_MEMBERS:
            raise NotOnShelf(f"An agent may load {MAX_MEMBERS} agents, counting theirs too.")
        if self._length > MAX_LIBRARY_LENGTH:
            raise NotOnShelf(f"An agent may load {MAX_LIBRARY_LENGTH:,} characters of code in all.")


def _template(reference: str) -> Source | None:
    if not reference.startswith(_TEMPLATE):
        return None
    if starter := STARTERS.get(reference.removeprefix(_TEMPLATE)):
        return Source(starter.name, starter.code, reference)
    raise NotOnShelf(f"There is no {reference[:100]!r}. The templates are {', '.join(STARTERS)}.")
