"""One short sealed pass, which keeps what happened before a failure."""

import time
from dataclasses import replace
from typing import Any

from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from backtests.engine.report import plain_trade
from backtests.engine.run import result_of, warnings_of_code
from backtests.engine.transports import Job, Pass, Signal
from brokers.core.intents import NUMBER_KEYS
from market.core.times import iso_time

MODE = "dry-run"
CALL_SECONDS = 3
RUN_SECONDS = 10


def dry_run(job: Job) -> dict[str, Any]:
    """As JSON. The agent's failure is its `error`; SandboxUnavailable is raised."""
    started, feed = time.monotonic(), job.feed

    def watch_the_clock(steps: int) -> None:
        if time.monotonic() - started > RUN_SECONDS:
            raise AgentError(f"A dry run may take {RUN_SECONDS} seconds. Run a backtest instead.")

    job = replace(job, mode=MODE, limits=_shortened(job.limits))
    run = Pass(job, len(feed), watch_the_clock, sealed=True)
    try:
        result = result_of(run.run(len(feed)).replay, None)
        ending = {
            "error": None,
            "output": run.output,
            "metrics": result.metrics,
            "warnings": [*result.warnings, *warnings_of_code(run)],
        }
    except AgentError as error:
        output = error.output or run.output
        ending = {"error": error.log, "output": output, "metrics": None, "warnings": []}
    return {
        "symbols": feed.symbols,
        "bars": feed.bar_count(run.replay.step),
        "first_time": iso_time(feed.times.item(0)),
        "last_time": iso_time(feed.times.item(-1)),
        "params": job.params,
        "signals": [_plain_signal(each, feed.times.item(each.step)) for each in run.signals],
        "trades": [plain_trade(trade) for trade in run.replay.simulator.trades],
        "final_state": run.final_state or {},
        **ending,
        "seconds": round(time.monotonic() - started, 3),
    }


def _shortened(limits: Limits) -> Limits:
    return replace(limits, call_seconds=min(limits.call_seconds, CALL_SECONDS))


def _plain_signal(signal: Signal, moment: int) -> dict[str, Any]:
    intent = signal.intent
    numbers = {key: getattr(intent, key) for key in NUMBER_KEYS}
    return {
        "time": iso_time(moment),
        "symbol": signal.symbol,
        "action": intent.action,
        **{key: None if value is None else float(value) for key, value in numbers.items()},
        "reason": intent.reason or intent.exit_reason,
    }
