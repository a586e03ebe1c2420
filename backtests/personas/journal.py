"""A running backtest's stored state. Each write first checks that the run is still ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.db.models.functions import Now

from accounts.events import announce
from accounts.tenancy import workspace_scope
from agents.personas.execution import Move
from backtests.heartbeat import NoLongerWanted
from backtests.models import Backtest
from backtests.personas.memories import Chronicle
from backtests.personas.models import BacktestDecision, PersonaRun
from memory import store
from risk.core.gate import Ruling, Verdict
from risk.decisions import intent_from, intent_json


class Interrupted(Exception):
    """The run cannot go on for now. The message says why."""


class Journal:
    def __init__(self, backtest: Backtest, chronicle: Chronicle) -> None:
        self._backtest, self._chronicle = backtest, chronicle
        self._owner = (backtest.workspace_id, backtest.id)
        self._run = PersonaRun.objects.filter(backtest=backtest)

    def own(self, number: int) -> BacktestDecision | None:
        """From before an interruption. The memories up to it were saved with it."""
        with workspace_scope(self._backtest.workspace_id):
            return self._backtest.decisions.filter(number=number).defer("context").first()

    def repeated(self, number: int) -> BacktestDecision | None:
        """An unsaved copy of the decision that this one reruns."""
        with workspace_scope(self._backtest.workspace_id):
            earlier = BacktestDecision.objects.filter(backtest=self._backtest.persona.repeats_id)
            decision: BacktestDecision | None = earlier.filter(number=number).first()
        if decision:
            decision.pk = None
            for step in decision.steps:
                step.update({"replayed": True, "cost": "0"} if "replayed" in step else {})
        return decision

    def check_in(self) -> bool:
        """Saves the outcomes so far. True if a person has asked the run to stop."""
        with self._claimed():
            self._remember()
            return self._run.filter(stop_requested=True).exists()

    def add(self, decision: BacktestDecision, progress: float) -> None:
        decision.workspace_id, decision.backtest = self._backtest.workspace_id, self._backtest
        with self._claimed(progress=progress):
            decision.save()
            self._remember()
            announce(self._backtest.workspace_id, "backtest-decision")

    def finish(self, **fields: Any) -> None:
        with self._claimed():
            self._remember()
            self._run.update(**fields)

    @contextmanager
    def _claimed(self, **fields: Any) -> Iterator[None]:
        with workspace_scope(self._backtest.workspace_id):
            # The update also locks the row, against a cancellation or a deletion.
            if not self._backtest.while_claimed().update(heartbeat_at=Now(), **fields):
                raise NoLongerWanted
            yield

    def _remember(self) -> None:
        chronicle = self._chronicle
        if chronicle.episodes:
            store.remember(*self._owner, *chronicle.episodes)
        for key, outcome in chronicle.outcomes.items():
            store.add_outcome(*self._owner, key, outcome)
        chronicle.note_saved()


def stored_move(move: Move, ruling: Ruling, quantity: Decimal | None) -> dict[str, Any]:
    return {
        "symbol": move.symbol,
        "action": move.intent.action,
        "quantity": None if quantity is None else float(quantity),
        "reasoning": move.intent.reason,
        "evidence": list(move.evidence),
        "verdict": ruling.verdict.value,
        "reason": ruling.reason,
        "intent": intent_json(move.intent),
        "reached_gate": move.ruling is None,
    }


def moves_of(decision: BacktestDecision) -> list[Move]:
    """As they were before the gate, which judges them again."""
    return [
        Move(
            each["symbol"],
            intent_from(each["intent"]),
            each["evidence"],
            None if each["reached_gate"] else Ruling(Verdict(each["verdict"]), each["reason"]),
        )
        for each in decision.moves
    ]
