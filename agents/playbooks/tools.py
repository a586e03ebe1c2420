"""The tools with which an agent writes its own strategies and keeps its journal.

None takes an agent's id, so a model has no way to name another agent's.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from django.db import transaction
from pydantic import BaseModel, Field

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.playbooks import actions, journal, proposals
from agents.playbooks.config import CONFIG_HELP, Mode
from agents.playbooks.models import Strategy
from agents.playbooks.occasions import Ticking
from agents.playbooks.sections import BASIC, TRADING
from agents.playbooks.sessions import why_not_ready
from agents.playbooks.strategies import fetch_strategy, strategies_of
from agents.tools.tool import EVERYWHERE, Arguments, Setting, Tool, ToolContext, withhold

Given = TypeVar("Given", bound=BaseModel)
# A tick reads strangers' text with nobody watching, so it rewrites no playbook.
# Nor does a task from another agent, which would then be writing this one's strategies.
_WHEN_ASKED: tuple[Setting, ...] = ("chat", "task")
_OUTLINE = (
    f"Markdown, with a ## heading for each of: {', '.join(BASIC)}. "
    f"One that trades also needs: {', '.join(TRADING)}."
)
_TICKS_READ = 5
_RESULT_CHARACTERS = 300


class Named(Arguments):
    strategy_id: str = Field(max_length=140, description="One of your own.")


class Listing(Arguments):
    strategy_id: str = Field("", max_length=140, description="To read one in full.")


class NewStrategy(Arguments):
    name: str
    description: str = ""
    instructions: str = Field(description=_OUTLINE)
    config: dict[str, Any] = Field({}, description=CONFIG_HELP)


class StrategyChange(Named):
    name: str | None = None
    description: str | None = None
    instructions: str | None = Field(None, description=f"The whole new text. {_OUTLINE}")
    config: dict[str, Any] = Field({}, description=f"Only what changes. {CONFIG_HELP}")


class DryRun(Named):
    config: dict[str, Any] = Field({}, description="Overrides of the strategy's config.")


class GoingLive(DryRun):
    reason: str = Field(description="Why it is ready. The person who decides reads it.")


class Reading(Arguments):
    section: str = Field("summary", max_length=40, description=journal.SECTIONS)


class Entry(Arguments):
    kind: Literal["note", "learning"] = Field(
        description="A note is for this session's next ticks, and a learning for every session."
    )
    text: str = Field(min_length=1, max_length=journal.MAX_NOTE)


def _changing(
    name: str,
    description: str,
    arguments: type[Given],
    change: Callable[[ToolContext, Given], dict[str, Any]],
    **options: Any,
) -> Tool[Given]:
    """In a dry run the change is checked, and then rolled back."""

    def run(context: ToolContext, given: Given) -> dict[str, Any]:
        with trading_lock(context.agent.workspace_id), transaction.atomic():
            context.occasion.check_in()
            result = change(context, given)
            transaction.set_rollback(context.dry_run)
        return withhold(context, name, given) if context.dry_run else result

    return Tool(name, description, arguments, run, **options)


def _described(strategy: Strategy) -> dict[str, Any]:
    current = strategy.current
    return {
        "id": strategy.key,
        "name": current.name,
        "version": strategy.version,
        "trades": current.trades,
        "obstacle": why_not_ready(current, current.settings),
    }


def _list(context: ToolContext, given: Listing) -> Any:
    with workspace_scope(context.agent.workspace_id):
        if not given.strategy_id:
            return [*map(_described, strategies_of(context.actor, context.agent.id))]
        strategy = fetch_strategy(context.actor, context.agent.id, given.strategy_id)
        fields = ("description", "config", "instructions")
        return _described(strategy) | {name: getattr(strategy.current, name) for name in fields}


def _create(context: ToolContext, given: NewStrategy) -> dict[str, Any]:
    own = (context.actor, context.agent.id)
    return _described(actions.create_strategy(*own, **given.model_dump(), by_agent=True))


def _update(context: ToolContext, given: StrategyChange) -> dict[str, Any]:
    own = (context.actor, context.agent.id)
    return _described(actions.update_strategy(*own, **given.model_dump(), by_agent=True))


def _delete(context: ToolContext, given: Named) -> dict[str, Any]:
    actions.delete_strategy(context.actor, context.agent.id, given.strategy_id)
    return {"deleted": given.strategy_id}


def _dry_run(context: ToolContext, given: DryRun) -> dict[str, Any]:
    own = (context.actor, context.agent.id)
    config = given.config | {"execution_mode": Mode.DRY_RUN.value}
    session = actions.start(*own, fetch_strategy(*own, given.strategy_id).key, config)
    assert session is not None
    return {"section": session.section, "meaning": "It runs in the background. See the journal."}


def _propose(context: ToolContext, given: GoingLive) -> dict[str, Any]:
    strategy = proposals.propose_going_live(context.actor, context.agent.id, **given.model_dump())
    meaning = "Nothing has started. A person confirms it on the strategy's page."
    return {"obstacle": proposals.obstacle_to(strategy), "meaning": meaning}


def _read_journal(context: ToolContext, given: Reading) -> dict[str, Any]:
    with workspace_scope(context.agent.workspace_id):
        content = journal.Journal(context.agent, context.as_of).read(given.section)
    if "section" in content:
        content["ticks"] = [*map(_in_brief, content["ticks"][-_TICKS_READ:])]
    return content


def _in_brief(tick: dict[str, Any]) -> dict[str, Any]:
    """Its prompts alone would fill a tool's result."""
    calls = [
        {name: call[name][:_RESULT_CHARACTERS] for name in ("name", "arguments", "result")}
        for step in tick.get("steps", ())
        for call in step["calls"]
    ]
    kept = ("number", "time", "status", "text", "failure", "risk")
    return {name: tick.get(name) for name in kept} | {"calls": calls}


def _write_journal(context: ToolContext, given: Entry) -> dict[str, Any]:
    session = context.occasion.session if isinstance(context.occasion, Ticking) else None
    is_learning = given.kind == "learning"
    journal.write(context.agent, session, given.text, context.as_of, is_learning=is_learning)
    return {"written": given.kind}


TOOLS = (
    Tool("list_strategies", "List your strategies, or read one.", Listing, _list, EVERYWHERE),
    _changing(
        "create_strategy",
        "Save a new strategy of your own: a prompt that you follow at each tick of a loop.",
        NewStrategy,
        _create,
        offered_in=_WHEN_ASKED,
    ),
    _changing(
        "update_strategy",
        "Save a new version of one of your strategies. It must not be running.",
        StrategyChange,
        _update,
        offered_in=_WHEN_ASKED,
    ),
    _changing(
        "delete_strategy",
        "Delete one of your strategies, with its versions. Only do so when you are asked to.",
        Named,
        _delete,
        offered_in=_WHEN_ASKED,
    ),
    _changing(
        "dry_run_strategy",
        "Start one tick of a strategy that records what it would place, and changes nothing.",
        DryRun,
        _dry_run,
        offered_in=_WHEN_ASKED,
    ),
    _changing(
        "propose_going_live",
        "Ask a person to run one of your strategies for real. You cannot start it yourself.",
        GoingLive,
        _propose,
        offered_in=("tick", *_WHEN_ASKED),
    ),
    Tool("read_journal", "Read your journal.", Reading, _read_journal, EVERYWHERE),
    _changing("write_journal", "Write something down for later ticks.", Entry, _write_journal),
)
