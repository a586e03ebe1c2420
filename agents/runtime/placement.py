"""Which bars an agent gets on an account, and from where."""

from typing import Any

from agents.models import Agent
from agents.personas.archetypes import ARCHETYPES
from agents.personas.situation import HISTORY_BARS
from brokers.models import BrokerAccount
from market.feeds.sources import SOURCES
from market.feeds.streams import MOST_HISTORY_BARS, follow

DEFAULT_INTERVAL = "1m"
DEFAULT_WARMUP_BARS = 500


def why_unfit(agent: Agent, account: BrokerAccount) -> str:
    if (replay := account.replay) is None:
        return _why_unfit_for_feed(agent, account)
    if account.bars_played >= replay.bars:
        return f"{account} has played all of its bars. Open a new paper account."
    if set(agent.symbols) - {replay.symbol} or agent.interval not in ("", replay.interval):
        return (
            f"{account} has only {replay.interval} bars of {replay.symbol}. "
            "Change the agent's symbols or interval."
        )
    return ""


def symbols_on(agent: Agent, account: BrokerAccount) -> list[str]:
    return [account.replay.symbol] if account.replay else list(dict.fromkeys(agent.symbols))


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
    ids = follow(account.feed, wanted)
    return [ids[each[:2]] for each in wanted]


def _warmup(agent: Agent, account: BrokerAccount) -> int:
    """A persona needs none, since its context has the history."""
    if agent.is_persona:
        return 0
    usual = DEFAULT_WARMUP_BARS if account.feed else 0
    return usual if agent.warmup_bars is None else agent.warmup_bars


def _why_unfit_for_feed(agent: Agent, account: BrokerAccount) -> str:
    source = SOURCES[account.feed]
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
