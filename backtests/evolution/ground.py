"""The bars that a cycle tests on: the longest stretch that no reflection has seen."""

from datetime import UTC, date, datetime, time

import numpy as np

from accounts.access import Actor
from accounts.errors import Conflict
from agents.llm.chat_model import ChatModel
from backtests.evolution.config import LEAST_BARS_A_FOLD, MOST_TEST_BARS, USUAL_PERSONA_BARS
from backtests.evolution.models import Cycle
from backtests.models import Backtest
from market.actions import datasets_of, latest_id_of
from market.core.timeline import Timeline
from market.core.times import from_datetime, to_datetime
from market.models import Dataset
from market.portfolios import check_portfolio


def choose_ground(
    actor: Actor, cycle: Cycle, backtest: Backtest | None, model: ChatModel | None
) -> None:
    """Sets it on the unsaved cycle."""
    agent, config = cycle.agent, cycle.config
    check_portfolio(datasets := _datasets(actor, cycle, backtest))
    all_series = [each.load() for each in datasets]
    times, causes = Timeline(all_series).times, ["that no reflection has seen"]
    first, last = max(s.time[0] for s in all_series), min(s.time[-1] for s in all_series)
    free = (times >= first) & (times <= last)
    if not free.all():
        causes.append("that all of the datasets cover")
    seen = agent.cycles.exclude(summaries=[]).values_list("seen_from", "seen_to")
    for start, end in [*seen, (cycle.seen_from, cycle.seen_to)]:
        free &= (times < _edge(start.date(), time.min)) | (times > _edge(end.date(), time.max))
    symbols = {each.symbol for each in datasets}
    for account in agent.accounts.filter(replay__isnull=False, bars_played__gt=0):
        is_under_way = account.bars_played < account.replay_bars
        if is_under_way and symbols & {each.symbol for each in account.replays}:
            free &= times <= from_datetime(account.clock)
            causes.append(f"that the replay on {account} has reached")
    if model and not config.blind:
        if model.training_cutoff is None:
            raise Conflict(
                f"The training cut-off of {model.label} is unknown, so its results count only in "
                "blind mode. Turn that on, or set the cut-off in Models."
            )
        free &= times > _edge(model.training_cutoff, time.max)
        causes.append(f"after the model's training cut-off, {model.training_cutoff}")
    starts, stops = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2).T
    most = config.test_bars or (USUAL_PERSONA_BARS if model else MOST_TEST_BARS)
    # Among stretches that are long enough, the latest.
    length, stop = max(zip(np.minimum(stops - starts, most), stops, strict=True), default=(0, 0))
    if length < (needed := LEAST_BARS_A_FOLD * config.folds):
        names = ", ".join(each.name for each in datasets)
        raise Conflict(
            f"A test needs {needed} bars in a row {' and '.join(causes)}, and {names} can give "
            f"{length}. Choose other prices, a shorter window or fewer folds."
        )
    cycle.tested_from = to_datetime(times.item(stop - length))
    cycle.tested_to = to_datetime(times.item(stop - 1))
    cycle.prices = [each.reference for each in datasets]
    cycle.synthetic = any(each.synthetic for each in datasets)


def _datasets(actor: Actor, cycle: Cycle, backtest: Backtest | None) -> list[Dataset]:
    agent, known = cycle.agent, datasets_of(actor)
    if chosen := [latest_id_of(actor, each) for each in cycle.config.datasets]:
        if len(found := list(known.filter(pk__in=chosen))) < len(set(chosen)):
            raise Conflict("A dataset that it tests on has been deleted. Choose again.")
        return sorted(found, key=lambda each: chosen.index(str(each.id)))
    if backtest:
        return backtest.datasets
    if account := agent.accounts.filter(replay__isnull=False).order_by("created_at").first():
        wanted = [each for each in account.replays if each.symbol in agent.symbols]
        return wanted or account.replays
    fitting = known.filter(interval=agent.interval) if agent.interval else known
    latest = {each.symbol: each for each in fitting.filter(symbol__in=agent.symbols)}
    if not latest or len(latest) < len(set(agent.symbols)):
        raise Conflict("No dataset holds its symbols at its interval. Choose prices to test on.")
    return [latest[symbol] for symbol in dict.fromkeys(agent.symbols)]


def _edge(day: date, clock: time) -> int:
    return from_datetime(datetime.combine(day, clock, UTC))
