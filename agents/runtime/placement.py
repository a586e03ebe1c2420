"""Which bars an agent gets on an account, and from where."""

import time
from typing import Any
from uuid import UUID

from django.db.models import F

from accounts.events import enqueue
from accounts.tenancy import workspace_scope
from agents.checks import checked_terms
from agents.models import Agent, Run
from agents.personas.archetypes import ARCHETYPES
from agents.personas.persona import MAX_SYMBOLS
from agents.personas.situation import HISTORY_BARS
from agents.runtime.replayed import replayed_timeline
from brokers.core.terms import Terms
from brokers.models import BrokerAccount
from market.feeds.sources import source_of
from market.feeds.streams import MOST_HISTORY_BARS, follow, poll
from market.models import Stream
from risk.linked.checks import why_closed_to_orders, why_unsound

DEFAULT_INTERVAL = "1m"
DEFAULT_WARMUP_BARS = 500
_PATIENCE_SECONDS = 20


def why_unfit(agent: Agent, account: BrokerAccount) -> str:
    if (replay := account.replay) is None:
        return _why_unfit_for_feed(agent, account)
    if account.bars_played >= account.replay_bars:
        return f"{account} has played all of its bars. Open a new paper account."
    symbols = [each.symbol for each in account.replays]
    if set(agent.symbols) - set(symbols) or agent.interval not in ("", replay.interval):
        return (
            f"{account} has only {replay.interval} bars of {', '.join(symbols)}. "
            "Change the agent's symbols or interval."
        )
    if agent.is_persona and len(symbols_on(agent, account)) > MAX_SYMBOLS:
        return f"A persona follows at most {MAX_SYMBOLS} symbols. Name some of those of {account}."
    if (account.costs | agent.settings).get("max_volume_share"):
        all_series = replayed_timeline(account.workspace_id, account.id).series
        for symbol in symbols_on(agent, account):
            if not all_series[symbol].volume.any():
                return f"{symbol} has no volume, so max_volume_share would let nothing fill."
    return ""


def symbols_on(agent: Agent, account: BrokerAccount) -> list[str]:
    return list(dict.fromkeys(agent.symbols)) or [each.symbol for each in account.replays]


def settings_on(agent: Agent, account: BrokerAccount) -> dict[str, Any]:
    """Its own, over the account's costs."""
    costs = {"fee": account.fee, "slippage_bps": account.slippage_bps, **account.costs}
    return costs | dict(agent.settings)


def terms_on(agent: Agent, account: BrokerAccount) -> Terms:
    positions = {"max_positions": len(symbols_on(agent, account))}
    return checked_terms(positions | settings_on(agent, account))


def interval_of(run: Run) -> str:
    if replay := run.book.account.replay:
        return replay.interval
    return Stream.objects.get(pk=run.streams[0]).interval


def is_placed_as_saved(agent: Agent, run: Run) -> bool:
    """Whether a new run would get the same bars and terms."""
    account = run.book.account
    return (
        terms_on(agent, account).to_json() == run.settings
        and symbols_on(agent, account) == run.context["symbols"]
        and interval_on(agent, account) == interval_of(run)
    )


def starting_point(agent: Agent, account: BrokerAccount) -> dict[str, Any]:
    """The fields of a new run."""
    if account.replay:
        played = account.bars_played
        return {"first_bar": played, "next_bar": max(0, played - _warmup(agent, account))}
    return {"streams": follow_streams(agent, account), "warmup_bars": _warmup(agent, account)}


def interval_on(agent: Agent, account: BrokerAccount) -> str:
    if account.replay:
        return account.replay.interval
    usual = (
        ARCHETYPES[agent.persona["archetype"]].interval if agent.is_persona else DEFAULT_INTERVAL
    )
    return agent.interval or usual


def follow_streams(agent: Agent, account: BrokerAccount) -> list[int]:
    symbols, interval = symbols_on(agent, account), interval_on(agent, account)
    history = HISTORY_BARS if agent.is_persona else _warmup(agent, account)
    wanted = [(symbol, interval, history) for symbol in symbols]
    wanted += [(symbol, "1m", 0) for symbol in symbols if interval != "1m"]
    ids = follow(account.feed, wanted, None if account.is_paper else account.workspace_id)
    return [ids[each[:2]] for each in wanted]


def request_poll(stream_id: int, workspace_id: UUID | None) -> None:
    if workspace_id:
        enqueue("agents.poll_broker", stream_id, workspace_id)
    else:
        enqueue("agents.poll", stream_id)


def fetch_now(account: BrokerAccount, stream_ids: list[int]) -> None:
    """Streams that have just been followed. Only the orders worker can ask a real broker."""
    for stream_id in stream_ids:
        if account.is_paper:
            poll(stream_id)
        else:
            request_poll(stream_id, account.workspace_id)
    awaited = Stream.objects.filter(pk__in=stream_ids, answered__lt=F("asked"), error="")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not account.is_paper and time.monotonic() < deadline:
        with workspace_scope(account.workspace_id):
            if not awaited.exists():
                return
        time.sleep(0.2)


def _warmup(agent: Agent, account: BrokerAccount) -> int:
    """A persona needs none, since its context has the history, and alerts need no bars."""
    if not agent.has_code:
        return 0
    usual = DEFAULT_WARMUP_BARS if account.feed else 0
    return usual if agent.warmup_bars is None else agent.warmup_bars


def _why_unfit_for_feed(agent: Agent, account: BrokerAccount) -> str:
    source = source_of(account.feed)
    if not account.is_paper and (cause := why_closed_to_orders(account) or why_unsound(account)):
        return f"It cannot trade there yet: {cause.partition(': ')[2]}."
    if not agent.symbols:
        return f"{account} has current prices, so give the agent symbols, such as {source.example}."
    for symbol in agent.symbols:
        if problem := source.symbol_problem(symbol, account.currency):
            return f"{account} cannot trade it: {problem}."
    if interval_on(agent, account) not in source.intervals:
        return f"{source.name} has no {agent.interval} bars, only {', '.join(source.intervals)}."
    if (agent.warmup_bars or 0) > MOST_HISTORY_BARS:
        return f"A feed has at most {MOST_HISTORY_BARS:,} warm-up bars."
    return ""
