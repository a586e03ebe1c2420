"""What a worker does with a queued backtest."""

import logging
import zlib
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models.functions import Now

from accounts.errors import OUR_OWN_FAULT
from accounts.events import announce
from accounts.tenancy import workspace_scope
from agents.actions import note_outcome
from agents.library.pins import contents_of
from agents.models import AgentVersion
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.actions import end_backtest
from backtests.engine.gating import RiskRules
from backtests.engine.outline import Outline
from backtests.engine.report import plain_trades
from backtests.engine.run import Result, run_backtest
from backtests.heartbeat import Heartbeat, NoLongerWanted
from backtests.models import Backtest, BacktestDetail, BacktestStatus, BacktestTrade
from backtests.personas.journal import Interrupted
from backtests.personas.run import run_persona
from backtests.validation.attempts import Ground, note_attempt, substance_of
from brokers.core.terms import Terms
from market.core.times import iso_time, to_datetime

logger = logging.getLogger(__name__)

_TRADES_PER_INSERT = 2_000


class _Unrunnable(Exception):
    pass


def execute(workspace_id: UUID, backtest_id: UUID) -> None:
    """Safe to call twice: only the call that claims the backtest runs it."""
    backtest = _claim(workspace_id, backtest_id)
    if backtest is None:
        return
    with Heartbeat(backtest) as heartbeat:
        try:
            run = run_persona if backtest.is_persona else _run
            _save(backtest, run(backtest, heartbeat))
        except NoLongerWanted:
            pass
        except AgentError as error:
            _save_agent_error(backtest, error)
        except (SandboxUnavailable, Interrupted, _Unrunnable) as error:
            _fail(backtest, str(error))
        except Exception:
            logger.exception("Backtest %s failed", backtest.id)
            _fail(backtest, OUR_OWN_FAULT)


def _claim(workspace_id: UUID, backtest_id: UUID) -> Backtest | None:
    with workspace_scope(workspace_id):
        backtest = Backtest.objects.within(workspace_id).filter(pk=backtest_id)
        if not backtest.filter(status=BacktestStatus.QUEUED).update(
            status=BacktestStatus.RUNNING, started_at=Now(), heartbeat_at=Now()
        ):
            return None
        announce(workspace_id, "backtest", id=str(backtest_id))
        return backtest.select_related("version", "dataset", "persona", "library").get()


def _run(backtest: Backtest, heartbeat: Heartbeat) -> Result:
    with workspace_scope(backtest.workspace_id):
        all_series = backtest.load_series()
    for dataset, series in zip(backtest.datasets, all_series, strict=True):
        if not len(series):
            raise _Unrunnable(f"{dataset} has no bars from {backtest.start} to {backtest.end}.")
    result = run_backtest(
        backtest.version.code,
        all_series,
        Terms.parse(backtest.settings),
        backtest.params,
        sealed=backtest.sealed,
        library=contents_of(backtest.library),
        rules=RiskRules(backtest.envelope, backtest.goals)
        if backtest.envelope or backtest.goals
        else None,
        on_progress=heartbeat.on_progress,
    )
    with workspace_scope(backtest.workspace_id):
        note_outcome(backtest.version, backtest.params, "")
    return result


def _save(backtest: Backtest, result: Result) -> None:
    equity = zlib.compress(result.equity.astype("<f8").tobytes(), 1)
    outline = Outline.of(result.feed, result.equity, backtest.settings["capital"]).pack()
    with workspace_scope(backtest.workspace_id):
        # Keeps the agent from being deleted meanwhile. Locking the agent itself would delay a kill.
        AgentVersion.objects.select_for_update(no_key=True).filter(pk=backtest.version_id).first()
        if not end_backtest(
            backtest,
            BacktestStatus.DONE,
            progress=1,
            bars=result.bars,
            metrics=result.metrics,
            warnings=[*(w for each in backtest.datasets for w in each.warnings), *result.warnings],
            ignored=result.ignored,
        ):
            raise NoLongerWanted
        substance = substance_of(backtest.version, backtest.params, backtest.library)
        ground = Ground(result.feed.symbols, backtest.first_day, backtest.last_day)
        note_attempt(backtest.version.agent, substance, ground)
        BacktestDetail.objects.create(
            workspace_id=backtest.workspace_id,
            backtest=backtest,
            output=result.output,
            final_state=result.final_state,
            snapshots=[
                {"time": iso_time(time), "state": state} for time, state in result.snapshots
            ],
            equity=equity,
            outline=outline,
            breakdown=result.breakdown,
        )
        trades = plain_trades(result, to_datetime)
        rows = (_trade_row(backtest, *each) for each in enumerate(trades, 1))
        while batch := list(islice(rows, _TRADES_PER_INSERT)):
            BacktestTrade.objects.bulk_create(batch)


def _trade_row(backtest: Backtest, number: int, values: dict[str, Any]) -> BacktestTrade:
    return BacktestTrade(
        workspace_id=backtest.workspace_id, backtest_id=backtest.id, number=number, **values
    )


def _save_agent_error(backtest: Backtest, error: AgentError) -> None:
    with workspace_scope(backtest.workspace_id):
        note_outcome(backtest.version, backtest.params, error.log)
        if end_backtest(backtest, BacktestStatus.FAILED, error=error.log):
            BacktestDetail.objects.create(
                workspace_id=backtest.workspace_id, backtest=backtest, output=error.output
            )


def _fail(backtest: Backtest, message: str) -> None:
    with workspace_scope(backtest.workspace_id):
        end_backtest(backtest, BacktestStatus.FAILED, error=message)
