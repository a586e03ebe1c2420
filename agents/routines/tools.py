"""The tools with which an agent runs routines, and its worker saves one."""

from typing import Annotated, Any

from pydantic import Field

from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.routines import actions
from agents.routines.models import Routine
from agents.routines.running import MOST_BARS, MOST_SYMBOLS, USUAL_BARS, Ran, run_routine
from agents.tools.bars import Whence, bars_for
from agents.tools.tool import EVERYWHERE, Arguments, Tool, ToolContext

Names = Annotated[list[Annotated[str, Field(max_length=100)]], Field(max_length=MOST_SYMBOLS)]


class Listing(Arguments):
    name: str = Field("", max_length=60, description="To read one's code too.")


class Running(Arguments):
    name: str = Field(max_length=60)
    params: dict[str, Any] = {}
    symbols: Names = Field([], description="On your account. By default, your first.")
    interval: str = Field("", max_length=10)
    datasets: Names = Field([], description="Ids or names, instead of symbols.")
    bars: int = Field(USUAL_BARS, ge=1, le=MOST_BARS)


class Draft(Running):
    description: str = Field(max_length=actions.MAX_DESCRIPTION)
    code: str


def _list(context: ToolContext, given: Listing) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": routine.description,
            "params": {
                key: {"type": each.kind, "default": each.default, "choices": each.choices}
                for key, each in routine.parameters.items()
            },
        }
        | ({"code": routine.code} if given.name else {})
        for name, routine in sorted(_usable(context).items())
        if given.name in ("", name)
    ]


def _run(context: ToolContext, given: Running) -> dict[str, Any]:
    usable = _usable(context)
    if given.name not in usable:
        raise Invalid("name", f"You have these routines: {', '.join(sorted(usable)) or 'none'}.")
    return _on_bars(context, given, usable[given.name].code)._asdict()


def _save(context: ToolContext, given: Draft) -> dict[str, Any]:
    try:
        code = actions.checked_code(given.code)
    except Invalid as fault:  # Code takes more attempts than the one that a bad call is allowed.
        raise Conflict(f"Nothing was saved. {fault}") from None
    ran = _on_bars(context, given, code)
    actor, content = context.actor, (code, given.description)
    with trading_lock(actor.workspace_id):
        context.occasion.check_in()
        earlier = _usable(context).get(given.name)
        if earlier is None:
            actions.create_routine(actor, given.name, *content, context.agent.id, by_agent=True)
        elif earlier.by_agent:
            actions.update_routine(actor, earlier.id, *content, by_agent=True)
        else:
            raise Conflict(f"A person wrote {given.name}. Choose another name.")
    return {"saved": given.name, "test": ran._asdict()}


def _usable(context: ToolContext) -> dict[str, Routine]:
    with workspace_scope(context.agent.workspace_id):
        return actions.routines_for(context.actor, context.agent)


def _on_bars(context: ToolContext, given: Running, code: str) -> Ran:
    places = [Whence(dataset=each) for each in given.datasets] or [
        Whence(symbol=each[:40], interval=given.interval) for each in given.symbols or [""]
    ]
    return run_routine(code, given.params, [bars_for(context, each, given.bars) for each in places])


TOOLS: list[Tool] = [
    Tool("list_routines", "List the routines that you can run.", Listing, _list, EVERYWHERE),
    Tool("run_routine", "Run a routine on recent bars.", Running, _run, EVERYWHERE),
]
# In no catalogue: only the worker that writes a routine has it.
SAVE_ROUTINE = Tool(
    "save_routine",
    "Test the code with these params and bars, and save it if it works.",
    Draft,
    _save,
)
