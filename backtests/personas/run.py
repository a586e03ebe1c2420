"""Walks a persona through its bars. After an interruption, its stored moves rebuild the book."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial

from django.db.models import Sum
from django.utils import timezone

from accounts.tenancy import workspace_scope
from agents.llm.budgets import Payer
from agents.llm.errors import MalformedReply
from agents.llm.models import ModelCharge
from agents.personas.execution import Move
from agents.personas.persona import Persona
from agents.personas.thinking import Mind, think
from agents.sandbox.errors import AgentError
from backtests.engine.run import Result, result_of
from backtests.heartbeat import Heartbeat
from backtests.models import Backtest
from backtests.personas.drafts import noted_model
from backtests.personas.explanation import Tally
from backtests.personas.journal import Interrupted, Journal, moves_of, stored_move
from backtests.personas.memories import Chronicle
from backtests.personas.models import BacktestDecision
from backtests.personas.stage import Stage
from market.core.times import to_datetime
from memory.recall import recall


def run_persona(backtest: Backtest, heartbeat: Heartbeat) -> Result:
    """Raises Interrupted or NoLongerWanted. Call it outside any transaction."""
    with workspace_scope(backtest.workspace_id):
        walk = _Walk(backtest, Stage(backtest))
    try:
        return walk.run(heartbeat)
    except AgentError as error:  # The prices are at fault: a persona has no code to blame.
        raise Interrupted(error.log) from None


class _Walk:
    def __init__(self, backtest: Backtest, stage: Stage) -> None:
        self._backtest, self._run, self._stage = backtest, backtest.persona, stage
        self._chronicle = Chronicle(stage.simulator, blind=self._run.blind)
        self._journal = Journal(backtest, self._chronicle)
        self._tally = Tally()

    def run(self, heartbeat: Heartbeat) -> Result:
        stage, chronicle, stopped_at = self._stage, self._chronicle, None
        due = stage.decision_steps(self._run.decide_every) if self._run.model else range(0)
        while not stage.is_over and stopped_at is None:
            stage.open()
            chronicle.note_fills(stage.time)
            step = stage.replay.step
            if step in due and not self._decide(due.index(step) + 1):
                stopped_at = to_datetime(stage.time)
            stage.close()
            chronicle.note_fills(stage.time)
            heartbeat.on_progress(step / len(stage.feed))
        if stopped_at:
            stage.replay.end_here("stopped")
            chronicle.note_fills(stage.time)
        result = result_of(stage.replay, stage.gate)
        why = [] if result.trades else self._tally.why_no_trades(self._run, stopped_at)
        self._journal.finish(stopped_at=stopped_at, why_no_trades=why)
        return replace(result, warnings=[*result.warnings, *self._tally.warnings()])

    def _decide(self, number: int) -> bool:
        """False if the run is to stop at this bar instead."""
        stage, journal = self._stage, self._journal
        if made := journal.own(number):
            self._submit(made, moves_of(made))
            self._chronicle.note_saved()
            return True
        if journal.check_in() or to_datetime(stage.time) == self._run.stopped_at:
            return False
        copy = journal.repeated(number) if self._run.repeats_id else None
        decision, moves = (copy, moves_of(copy)) if copy else self._think()
        decision.number, decision.time = number, to_datetime(stage.time)
        decision.equity = float(stage.gate.watch.equity)
        self._submit(decision, moves)
        journal.add(decision, round(stage.replay.step / len(stage.feed), 4))
        return True

    def _submit(self, decision: BacktestDecision, moves: list[Move]) -> None:
        decision.moves = []
        for move in moves:
            ruling, quantity = self._stage.submit(move)
            self._chronicle.note_move(self._stage.time, move, ruling)
            decision.moves.append(stored_move(move, ruling, quantity))
        self._tally.count(decision)

    def _think(self) -> tuple[BacktestDecision, list[Move]]:
        backtest, seen = self._backtest, self._stage.situation(self._stage.time)
        recollect = partial(recall, backtest.workspace_id, backtest.id, as_of=seen.clock)
        mind, began = self._mind(), timezone.now()
        thought = think(mind, seen, recollect)
        if thought.failure and not isinstance(thought.failure, MalformedReply):
            raise Interrupted(str(thought.failure))
        steps = thought.steps
        cost = sum((Decimal(step.get("original_cost", 0)) for step in steps), Decimal(0))
        decision = BacktestDecision(
            context=thought.context.text,
            notices=thought.context.notices,
            steps=steps,
            input_tokens=sum(step.get("input_tokens", 0) for step in steps),
            output_tokens=sum(step.get("output_tokens", 0) for step in steps),
            cost=cost + (self._news_cost(began) if mind.persona.summarise_news else 0),
        )
        return decision, thought.moves

    def _mind(self) -> Mind:
        """Made for each decision, so that a model that is removed is asked no more."""
        backtest, run = self._backtest, self._run
        if (model := noted_model(run)) is None:
            raise Interrupted(
                f"The model that this run began with, {run.model}, is no longer configured. "
                "Starting afresh uses the persona's present one."
            )
        persona = Persona.parse(backtest.version.choices)
        return Mind(
            # To summarise news, the model would have to read its names and dates.
            replace(persona, summarise_news=False) if run.blind else persona,
            backtest.version.prompt,
            model,
            Payer(backtest.workspace_id, backtest.version.agent_id, "backtest", backtest.id),
            reuse=True,
            blind=run.blind,
            check_in=self._journal.check_in,
        )

    def _news_cost(self, since: datetime) -> Decimal:
        own = ModelCharge.objects.filter(backtest_id=self._backtest.id, purpose="news")
        with workspace_scope(self._backtest.workspace_id):
            return own.filter(time__gte=since).aggregate(total=Sum("cost"))["total"] or Decimal(0)
