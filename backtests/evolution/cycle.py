"""A worker takes a cycle through its stages. Each step is saved, so another can go on from it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models.functions import Now

from accounts.errors import OUR_OWN_FAULT, Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.llm.budgets import Payer
from agents.llm.errors import ModelError
from agents.personas.persona import Persona
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.engine.validation.statistics import deflated_sharpe
from backtests.evolution import lessons, reflection
from backtests.evolution.actions import end_cycle, model_of
from backtests.evolution.adviser import MOST_ITEMS, Adviser, tidy
from backtests.evolution.gates import gates_of
from backtests.evolution.models import STAGES, Candidate, Cycle
from backtests.evolution.neighbours import neighbours
from backtests.evolution.promotion import offer
from backtests.evolution.testing import Track, stitched
from backtests.heartbeat import Heartbeat, NoLongerWanted
from backtests.models import BacktestStatus
from backtests.validation.attempts import (
    Ground,
    code_substance_of,
    count_attempts,
    count_doubted,
    note_attempt,
    substance_of,
)

logger = logging.getLogger(__name__)

Idea = tuple[str, dict[str, Any]]


def run_cycle(workspace_id: UUID, cycle_id: UUID) -> None:
    """Safe to call twice: only the call that claims the cycle runs it."""
    with workspace_scope(workspace_id):
        rows = Cycle.objects.filter(pk=cycle_id)
        claim = {"status": BacktestStatus.RUNNING, "started_at": Now(), "heartbeat_at": Now()}
        if not rows.filter(status=BacktestStatus.QUEUED).update(**claim):
            return
        cycle = rows.select_related("agent", "version", "library").get()
        announce(workspace_id, "evolution")
    with Heartbeat(cycle) as heartbeat:
        try:
            work = _Work(cycle, heartbeat)
            for stage in STAGES[len(cycle.summaries) :]:
                getattr(work, stage)()
            return
        except NoLongerWanted:
            return
        except AgentError as error:
            cause = error.log
        except (ModelError, SandboxUnavailable, Conflict, Invalid) as error:
            cause = str(error)
        except Exception:
            logger.exception("Cycle %s failed", cycle_id)
            cause = OUR_OWN_FAULT
    with workspace_scope(workspace_id):
        end_cycle(cycle, BacktestStatus.FAILED, cause)


class _Work:
    def __init__(self, cycle: Cycle, heartbeat: Heartbeat) -> None:
        self._cycle, self._config, self._heartbeat = cycle, cycle.config, heartbeat
        self._adviser: Adviser | None = None
        self._present = {"params": cycle.terms["params"]}
        if cycle.agent.is_persona:
            cap = None if self._config.cost_cap is None else Decimal(str(self._config.cost_cap))
            payer = Payer(cycle.workspace_id, cycle.agent_id, "evolution", cycle.id, cap)
            self._present = {"policy": cycle.version.choices["policy"]}
            self._adviser = Adviser(payer, model_of(cycle), self._present["policy"])

    def reflect(self) -> None:
        cycle = self._cycle
        if self._adviser:
            found = reflection.reflect_on_policy(cycle, self._adviser)
            cycle.findings, cycle.contradictions = found
        else:
            cycle.findings = reflection.reflect_on_trades(cycle)
        errors = sum(each["kind"] == reflection.ERROR for each in cycle.findings)
        with self._claimed(findings=cycle.findings, contradictions=cycle.contradictions):
            self._finish(f"Errors: {errors}. Missed opportunities: {len(cycle.findings) - errors}.")

    def remember(self) -> None:
        save = lessons.learn(self._cycle)
        with self._claimed():
            self._finish(save())

    def propose(self) -> None:
        ideas = self._ideas()
        with self._claimed():
            self._add(Candidate.CURRENT, "As it is now.", self._present)
            for idea in ideas:
                self._add(Candidate.HYPOTHESIS, *idea)
            self._finish(f"Hypotheses: {len(ideas)}.")

    def test(self) -> None:
        candidates = self._candidates()
        for number, each in enumerate(candidates):
            self._judge(each, candidates[0], number / (len(candidates) + 1))
        passed = sum(bool(each.passed) for each in candidates[1:])
        with self._claimed():
            self._finish(f"Passed every gate: {passed} of {len(candidates) - 1}.")

    def curate(self) -> None:
        current, *others = self._candidates()
        passed = [each for each in others if each.passed and each.kind == Candidate.HYPOTHESIS]
        passed.sort(key=lambda each: each.metrics["sharpe"])
        winner, summary = None, "There was nothing to merge."
        if passed:
            merged = others[-1] if others[-1].kind == Candidate.MERGED else self._merge(passed)
            if merged:
                self._judge(merged, current, len(others) / (len(others) + 1))
            if merged and merged.passed:
                winner, summary = merged, "The merge passed every gate again."
            else:
                cause = merged.gates[0]["text"] if merged else "It was no usable change."
                winner = passed[-1]
                summary = f"The merge failed. {cause} The best hypothesis stands alone."
        with self._claimed():
            if winner:
                Candidate.objects.filter(pk=winner.pk).update(is_winner=True)
            self._finish(summary)

    def promote(self) -> None:
        with trading_lock(self._cycle.workspace_id), self._claimed():
            self._finish(offer(self._cycle))
            end_cycle(self._cycle, BacktestStatus.DONE)

    def _ideas(self) -> list[Idea]:
        cycle, most = self._cycle, self._config.hypotheses
        with workspace_scope(cycle.workspace_id):
            earlier = Candidate.objects.filter(cycle__agent=cycle.agent, kind=Candidate.HYPOTHESIS)
            failed = list(earlier.filter(passed=False).order_by("-id").values_list("idea", "value"))
            known = cycle.agent.lessons.filter(retirement__isnull=True).order_by("-created_at")
            learnt = list(known.values_list("text", flat=True)[:MOST_ITEMS])
        if self._adviser is None:
            near = neighbours(cycle.version.code, cycle.terms["params"], seed=len(failed))
            ideas = [(idea, {"params": params}) for idea, params in near]
            # Those that have not failed yet come first.
            return sorted(ideas, key=lambda idea: idea in failed)[:most]
        if not cycle.findings:
            return []
        told = [idea for idea, _ in failed[:MOST_ITEMS]]
        reply = self._adviser.propose(most, cycle.findings, learnt, told)
        usable = {self._usable(each.policy): tidy(each.idea) for each in reply.hypotheses}
        return [(idea, {"policy": text}) for text, idea in usable.items() if text][:most]

    def _usable(self, policy: str) -> str:
        """As it would be saved. Empty if it could not be, or changes nothing."""
        try:
            text = Persona.parse(self._cycle.version.choices | {"policy": policy}).policy
        except Invalid:
            return ""
        return "" if text == self._present["policy"] else text

    def _merge(self, passed: list[Candidate]) -> Candidate | None:
        """The best comes last, and so wins where two set the same parameter."""
        value: dict[str, Any]
        if self._adviser:
            text = self._adviser.merge([(each.idea, each.value["policy"]) for each in passed])
            value = {"policy": self._usable(text)}
            if not value["policy"]:
                return None
        else:
            old = self._present["params"]
            changes = {n: v for c in passed for n, v in c.value["params"].items() if v != old[n]}
            value = {"params": old | changes}
        numbers = ", ".join(map(str, sorted(each.number for each in passed)))
        with self._claimed():
            return self._add(Candidate.MERGED, f"Merged from: {numbers}.", value)

    def _judge(self, candidate: Candidate, current: Candidate, progress: float) -> None:
        if candidate.passed is not None:
            return
        cycle, track = self._cycle, self._track
        try:
            while len(candidate.folds) < self._config.folds:
                fold = track.run_fold(
                    candidate, self._adviser, lambda: self._heartbeat.on_progress(progress)
                )
                with self._claimed():
                    candidate.folds.append(fold)
                    candidate.save()
        except AgentError as error:
            if candidate is current:
                raise
            candidate.gates = [{"gate": "runs", "passed": False, "text": error.message}]
        with self._claimed():
            if not candidate.gates:
                counted, excess = self._counted(), track.periods.excess(stitched(candidate))
                luck = {"deflated_sharpe": deflated_sharpe(excess, counted)}
                code = code_substance_of(cycle.version, cycle.library)
                doubted = count_doubted(cycle.agent, code, self._ground)
                tries = {"counted_trials": counted, "doubted_trials": doubted}
                candidate.metrics = track.metrics(candidate) | luck | tries
                candidate.gates = gates_of(candidate, current, cycle.config)
            candidate.passed = all(gate["passed"] for gate in candidate.gates)
            candidate.save()

    def _counted(self) -> int:
        """Every hypothesis that the agent has had, or its family's tries on this data if more."""
        own = Candidate.objects.filter(cycle__agent=self._cycle.agent).values("substance")
        return max(own.distinct().count(), count_attempts(self._cycle.agent, self._ground))

    def _add(self, kind: str, idea: str, value: dict[str, Any]) -> Candidate:
        cycle = self._cycle
        params, policy = value.get("params", {}), value.get("policy")
        substance = substance_of(cycle.version, params, cycle.library, policy)
        note_attempt(cycle.agent, substance, self._ground)
        return cycle.candidates.create(
            workspace_id=cycle.workspace_id,
            number=cycle.candidates.count(),
            kind=kind,
            idea=idea,
            value=value,
            substance=substance,
        )

    def _candidates(self) -> list[Candidate]:
        with workspace_scope(self._cycle.workspace_id):
            return list(self._cycle.candidates.all())

    @cached_property
    def _track(self) -> Track:
        with workspace_scope(self._cycle.workspace_id):
            return Track(self._cycle)

    @property
    def _ground(self) -> Ground:
        cycle = self._cycle
        symbols = [each["symbol"] for each in cycle.prices]
        return Ground(symbols, cycle.tested_from.date(), cycle.tested_to.date())

    def _finish(self, summary: str) -> None:
        self._cycle.summaries.append(summary)
        self._cycle.save(update_fields=["summaries"])

    @contextmanager
    def _claimed(self, **fields: Any) -> Iterator[None]:
        with workspace_scope(self._cycle.workspace_id):
            # The update also locks the row, against a cancellation.
            if not self._cycle.while_claimed().update(heartbeat_at=Now(), deaths=0, **fields):
                raise NoLongerWanted
            announce(self._cycle.workspace_id, "evolution")
            yield
