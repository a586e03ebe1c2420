"""Checks a persona's backtest before it is saved, and notes which model will decide."""

from accounts.errors import Conflict, Invalid
from agents.llm.catalogue import model_for
from agents.llm.chat_model import ChatModel
from agents.llm.pricing import prices_of
from agents.personas.persona import MAX_SYMBOLS, Persona
from backtests.models import Backtest, BacktestStatus
from backtests.personas.models import Hindsight, PersonaRun
from backtests.personas.stage import Stage

MAX_DECISIONS = 100_000
_OF_A_RERUN = (
    *("decide_every", "planned_decisions", "blind", "stopped_at"),
    *("model_key", "model", "priced", "training_cutoff", "hindsight"),
)


def draft_persona(backtest: Backtest, decide_every: int | None, *, blind: bool) -> None:
    if len(backtest.datasets) > MAX_SYMBOLS:
        raise Invalid("datasets", f"A persona follows at most {MAX_SYMBOLS} symbols.")
    chosen = {} if decide_every is None else {"decide_every": decide_every}
    every = Persona.parse(backtest.version.choices | chosen).cadence
    decisions = len(Stage(backtest).decision_steps(every))
    if decisions > MAX_DECISIONS:
        raise Invalid(
            "decide_every",
            f"That makes {decisions:,} decisions, and the limit is {MAX_DECISIONS:,}. "
            "Decide less often, or choose a shorter period.",
        )
    backtest.persona = PersonaRun(
        workspace_id=backtest.workspace_id,
        decide_every=every,
        planned_decisions=decisions,
        blind=blind,
    )
    note_model(backtest)


def draft_rerun(backtest: Backtest, earlier: Backtest) -> None:
    if earlier.status != BacktestStatus.DONE:
        raise Conflict(f"Only a finished run has every reply recorded. This is {earlier.status}.")
    same = {name: getattr(earlier.persona, name) for name in _OF_A_RERUN}
    backtest.persona = PersonaRun(workspace_id=backtest.workspace_id, repeats=earlier, **same)


def note_model(backtest: Backtest) -> None:
    """The one that the persona would use now. It is not saved."""
    run = backtest.persona
    model = model_for(backtest.workspace_id, Persona.parse(backtest.version.choices).model)
    run.model_key, run.model = (model.key, _name_of(model)) if model else ("", "")
    run.priced = model is not None and prices_of(model) is not None
    run.training_cutoff = model.training_cutoff if model else None
    if run.training_cutoff:
        run.hindsight = Hindsight.BEFORE_CUTOFF if backtest.first_day <= run.training_cutoff else ""
    else:
        run.hindsight = Hindsight.UNKNOWN_CUTOFF if model else ""


def noted_model(run: PersonaRun) -> ChatModel | None:
    """None if it is gone, or its key now stands for another model."""
    model = model_for(run.workspace_id, run.model_key)
    return model if model and _name_of(model) == run.model else None


def _name_of(model: ChatModel) -> str:
    return f"{model.provider}:{model.name}"
