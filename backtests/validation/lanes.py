"""A worker's turn at an optimisation. It is short, so that others' backtests get theirs."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import lru_cache
from uuid import UUID, uuid4

from django.db.models import F, Q
from django.db.models.functions import Now

from accounts.errors import OUR_OWN_FAULT
from accounts.events import announce
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.library.pins import contents_of
from agents.parameters import resolve
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.engine.validation.conclusion import History, conclude
from backtests.engine.validation.study import Piece, Study
from backtests.engine.window import between
from backtests.heartbeat import NoLongerWanted
from backtests.models import UNFINISHED, BacktestStatus
from backtests.validation.actions import end_optimisation, unfinished, wake_lanes
from backtests.validation.attempts import (
    Ground,
    code_substance_of,
    count_attempts,
    count_doubted,
    note_attempt,
    note_search,
    substance_of,
)
from backtests.validation.models import Optimisation, Trial
from brokers.core.terms import Terms
from market.core.times import to_datetime
from market.models import Dataset

logger = logging.getLogger(__name__)

TURN_SECONDS = 5.0
SILENCE = timedelta(seconds=20)
_BEAT_SECONDS = 1
_MOST_CLAIMS = 3
_KILLER = f"Its worker stopped {_MOST_CLAIMS} times while running it."


class _PricesGone(Exception):
    pass


def take_turn(workspace_id: UUID, optimisation_id: UUID) -> None:
    """Safe to call at any time, and from any number of workers."""
    with workspace_scope(workspace_id):
        rows = Optimisation.objects.select_related("version__agent", "library")
        optimisation = rows.filter(pk=optimisation_id, status__in=UNFINISHED).first()
    if optimisation is None:
        return
    try:
        _Lane(optimisation).work()
        return
    except NoLongerWanted:
        return
    except AgentError as error:
        cause = error.log
    except (SandboxUnavailable, _PricesGone) as error:
        cause = str(error)
    except Exception:
        logger.exception("Optimisation %s failed", optimisation_id)
        cause = OUR_OWN_FAULT
    with workspace_scope(workspace_id):
        end_optimisation(optimisation, BacktestStatus.FAILED, error=cause)


def sweep() -> None:
    """For what a dead worker or a lost message left behind."""
    silent = Optimisation.objects.filter(status__in=UNFINISHED, heartbeat_at__lt=Now() - SILENCE)
    with across_workspaces(Crossing.SCHEDULER):
        overdue = list(silent.only("workspace_id", "workers"))
    for optimisation in overdue:
        with workspace_scope(optimisation.workspace_id):
            wake_lanes(optimisation, optimisation.workers)


@lru_cache(maxsize=2)
def _study_of(optimisation: Optimisation) -> Study:
    all_series = []
    with workspace_scope(optimisation.workspace_id):
        for each in optimisation.prices:
            if (dataset := Dataset.objects.filter(pk=each["id"]).first()) is None:
                raise _PricesGone(f"The dataset {each['name']} has been deleted.")
            days = (optimisation.first_day, optimisation.last_day)
            all_series.append(between(dataset.load(), *days))
    return Study(
        *(optimisation.version.code, all_series, Terms.parse(optimisation.settings)),
        *(optimisation.params, optimisation.plan, contents_of(optimisation.library)),
    )


class _Lane:
    def __init__(self, optimisation: Optimisation) -> None:
        self._optimisation, self._study = optimisation, _study_of(optimisation)
        self._id, self._began = uuid4(), time.monotonic()
        self._beat_at = self._began
        self._open = optimisation.trials.filter(is_done=False)
        self._agent = optimisation.version.agent
        symbols = [each["symbol"] for each in optimisation.prices]
        self._ground = Ground(symbols, optimisation.first_day, optimisation.last_day)

    def work(self) -> None:
        with closing(self._study.work(self._claimed(), self._check_in)) as pieces:
            for piece in pieces:
                self._save(piece)
        with workspace_scope(self._optimisation.workspace_id):
            if self._open.exists():
                return
        self._advance()

    def _claimed(self) -> Iterator[Piece]:
        while trial := self._claim():
            piece = Piece(trial.place, trial.fold)
            if trial.claims < _MOST_CLAIMS:
                yield piece
            else:
                piece.error = _KILLER
                self._save(piece)
            if time.monotonic() - self._began > TURN_SECONDS:
                return

    def _claim(self) -> Trial | None:
        is_held = Q(claimed_at__gte=Now() - SILENCE)
        with workspace_scope(self._optimisation.workspace_id):
            self._beat()
            if self._open.filter(is_held).count() >= self._optimisation.workers:
                return None
            trial: Trial | None = self._open.exclude(is_held).order_by("number").first()
            if trial:
                claim = {"lane": self._id, "claimed_at": Now(), "claims": F("claims") + 1}
                Trial.objects.filter(pk=trial.pk).update(**claim)
            return trial

    def _save(self, piece: Piece) -> None:
        optimisation = self._optimisation
        outcome = {"metrics": piece.metrics, "returns": piece.returns, "error": piece.error}
        with workspace_scope(optimisation.workspace_id):
            self._beat()
            self._open.filter(lane=self._id).update(is_done=True, claimed_at=None, **outcome)
            if piece.fold is None and not piece.error:
                note_attempt(self._agent, self._substance(piece), self._ground)

    def _substance(self, piece: Piece) -> str:
        optimisation, job = self._optimisation, self._study.job(piece.place)
        params = resolve(job.code, job.params)
        return substance_of(optimisation.version, params, optimisation.library)

    def _conclude(self, done: list[Piece]) -> None:
        optimisation, study, agent = self._optimisation, self._study, self._agent
        tried = {self._substance(each) for each in done if not each.error}
        code = code_substance_of(optimisation.version, optimisation.library)
        first_test = study.feed.times.item(study.periods.edges[study.folds[0].test.start])
        tested = self._ground._replace(first_day=to_datetime(first_test).date())
        with workspace_scope(optimisation.workspace_id):
            history = History(
                count_attempts(agent, self._ground), count_doubted(agent, code, tested, tried)
            )
        report = conclude(study, done, history, self._check_in)
        with workspace_scope(optimisation.workspace_id):
            self._beat()
            end_optimisation(optimisation, BacktestStatus.DONE, report=report)
            optimisation.trials.update(returns=b"")
            if len(tried) > 1:
                note_search(agent, tried, self._ground, code * (report["verdict"] != "robust"))

    def _advance(self) -> None:
        """Two lanes may both get here. They work out the same, and the second changes nothing."""
        optimisation = self._optimisation
        with workspace_scope(optimisation.workspace_id):
            rows = list(optimisation.trials.order_by("number"))
        if not all(each.is_done for each in rows):
            return
        done = [Piece(r.place, r.fold, r.metrics, bytes(r.returns), r.error) for r in rows]
        self._check_in(at_once=True)  # Or the rows may be those of a finished one, emptied.
        if not (pieces := self._study.next_pieces(done)):
            self._conclude(done)
            return
        own = {"workspace_id": optimisation.workspace_id, "optimisation": optimisation}
        with workspace_scope(optimisation.workspace_id):
            self._beat()
            if optimisation.trials.count() == len(done):
                Trial.objects.bulk_create(
                    Trial(**own, number=number, place=list(piece.place), fold=piece.fold)
                    for number, piece in enumerate(pieces, len(done) + 1)
                )
                wake_lanes(optimisation, min(optimisation.workers, len(pieces)))

    def _check_in(self, *, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._beat_at > _BEAT_SECONDS:
            with workspace_scope(self._optimisation.workspace_id):
                self._beat()

    def _beat(self) -> None:
        """It also locks the optimisation, until the caller's transaction ends."""
        optimisation = self._optimisation
        if not unfinished(optimisation).update(status=BacktestStatus.RUNNING, heartbeat_at=Now()):
            raise NoLongerWanted
        if time.monotonic() - self._beat_at > _BEAT_SECONDS:
            self._beat_at = time.monotonic()
            self._open.filter(lane=self._id).update(claimed_at=Now())
            announce(optimisation.workspace_id, "optimisation", id=str(optimisation.id))
