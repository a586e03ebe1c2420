"""The bars that a tool may see: those that had closed by its time."""

from datetime import datetime, timedelta

import numpy as np
from django.db.models import Q
from pydantic import Field

from accounts.access import Actor
from accounts.errors import Conflict, Invalid, NotFound
from accounts.tenancy import workspace_scope
from agents.personas.situation import length_of
from agents.playbooks.choices import accounts_named
from agents.playbooks.occasions import Ticking
from agents.runtime.placement import fetch_now, interval_on, symbols_on
from agents.runtime.replayed import replayed_timeline
from agents.tools.tool import Arguments, ToolContext
from brokers.models import BrokerAccount
from market.actions import datasets_of
from market.core.series import Series
from market.core.times import from_datetime
from market.feeds.sources import source_of
from market.feeds.streams import MOST_HISTORY_BARS, follow, latest_bars
from market.models import Dataset, Stream


class Whence(Arguments):
    symbol: str = Field(
        default="", max_length=40, description="On your account. By default, your first."
    )
    interval: str = Field(
        default="", max_length=10, description="Such as 1m, 1h or 1d. By default, yours."
    )
    dataset: str = Field(default="", max_length=100, description="A dataset's id or name, instead.")


def bars_for(context: ToolContext, given: Whence, count: int) -> Series:
    """The latest, of which there is at least one."""
    if given.dataset:
        with workspace_scope(context.agent.workspace_id):
            dataset = dataset_named(context.actor, given.dataset)
            series = dataset.load() if context.replayed else dataset.load_recent(count + 1)
        series = closed_by(series, dataset.interval, context)
    else:
        series = _from_the_account(context, given, count)
    if not len(series):
        raise Conflict(f"{series.symbol} has no closed bar by your time, {context.as_of}.")
    return series[-count:]


def dataset_named(actor: Actor, name: str) -> Dataset:
    """By its id, its name, or its symbol if only one has that."""
    try:
        dataset: Dataset = Dataset.objects.fetch(actor.workspace_id, name)
    except NotFound:
        found = list(datasets_of(actor).filter(Q(name=name) | Q(symbol=name))[:2])
        if len(found) != 1:
            cause = "Several datasets fit" if found else "There is no dataset"
            raise Invalid("dataset", f"{cause} {name!a}. Give the id of one.") from None
        return found[0]
    return dataset


def closed_by(series: Series, interval: str, context: ToolContext) -> Series:
    if context.replayed and interval == context.interval:
        return _through(series, context.as_of)
    length = timedelta(days=31) if interval == "1mo" else length_of(interval) or timedelta(0)
    return _through(series, context.as_of - length)


def is_in_the_future(context: ToolContext, account: BrokerAccount) -> bool:
    """Then its books, which are as they are now, would tell of later prices."""
    return context.replayed and account.clock > context.as_of


def _through(series: Series, start: datetime) -> Series:
    return series[: int(np.searchsorted(series.time, from_datetime(start), "right"))]


def _from_the_account(context: ToolContext, given: Whence, count: int) -> Series:
    agent = context.agent
    with workspace_scope(agent.workspace_id):
        if isinstance(context.occasion, Ticking):
            account = BrokerAccount.objects.get(pk=context.occasion.session.account_id)
        elif accounts := accounts_named(agent, ""):
            account = accounts[0]
        else:
            raise Conflict("You have no account. Name a dataset.")
        symbol = given.symbol or next(iter(symbols_on(agent, account)), "")
        own = interval_on(agent, account)
    interval = given.interval or own
    if account.feed:
        series = _from_the_feed(account, symbol, interval, count)
        return closed_by(series, interval, context) if context.replayed else series
    every = replayed_timeline(account.workspace_id, account.id).series
    if symbol not in every or interval != own:
        field = "interval" if symbol in every else "symbol"
        raise Invalid(field, f"{account} has only {own} bars of {', '.join(every)}.")
    if context.setting == "tick":
        return _through(every[symbol], context.as_of)
    return closed_by(_through(every[symbol], account.clock), interval, context)


def _from_the_feed(account: BrokerAccount, symbol: str, interval: str, count: int) -> Series:
    source = source_of(account.feed)
    if problem := source.symbol_problem(symbol, account.currency):
        raise Invalid("symbol", f"{problem}.")
    if interval not in source.intervals:
        raise Invalid("interval", f"{source.name} has these: {', '.join(source.intervals)}.")
    wanted = [(symbol, interval, min(count, MOST_HISTORY_BARS))]
    with workspace_scope(account.workspace_id):
        ids = follow(account.feed, wanted, None if account.is_paper else account.workspace_id)
    fetch_now(account, list(ids.values()))
    with workspace_scope(account.workspace_id):
        if error := Stream.objects.get(pk=ids[symbol, interval]).error:
            raise Conflict(f"{source.name} gave no current bars of {symbol}: {error}")
        return latest_bars(account.feed, symbol, interval, count)
