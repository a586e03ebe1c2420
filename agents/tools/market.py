"""Tools for prices, news and datasets."""

from datetime import date, timedelta
from typing import Annotated, Any

from django.db import transaction
from pydantic import Field

from accounts.errors import Invalid
from accounts.tenancy import workspace_scope
from agents.indicator_preview.preview import MOST_INDICATORS, indicators_on
from agents.personas.indicators import figures_of
from agents.personas.situation import HISTORY_BARS
from agents.tools.bars import Whence, bars_for
from agents.tools.tool import EVERYWHERE, Arguments, Illustrated, Tool, ToolContext, withhold
from brokers.linked.news import news_source_of
from market.actions import datasets_of
from market.context.snapshots import outside_context
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import iso_time
from market.downloads.actions import recent_downloads, start_download
from market.downloads.origins import origins_of

_MOST_LISTED = 60
_MOST_POINTS = 500
Calls = Annotated[
    list[Annotated[str, Field(max_length=100)]],
    Field(max_length=MOST_INDICATORS, description="Such as rsi or macd(fast=5, slow=35)."),
]


class Look(Whence):
    bars: int = Field(20, ge=1, le=150, description="How many of the latest to list.")
    indicators: Calls = []


class Plot(Whence):
    title: str = Field("", max_length=100)
    bars: int = Field(100, ge=2, le=_MOST_POINTS)
    indicators: Calls = []
    values: list[Annotated[float, Field(ge=-1e15, le=1e15)]] = Field(
        [], max_length=_MOST_POINTS, description="Numbers of your own, instead of prices."
    )


class OneSymbol(Arguments):
    symbol: str = Field(min_length=1, max_length=40)


class Pull(OneSymbol):
    source: str = Field(max_length=40, description="One of those that list_datasets gives.")
    start: date
    end: date | None = Field(None, description="By default, the latest day that you may know.")
    interval: str = Field("1d", max_length=10)
    name: str = Field("", max_length=100)


def _look(context: ToolContext, given: Look) -> dict[str, Any]:
    series = bars_for(context, given, HISTORY_BARS)
    shown = series[-given.bars :]
    rows = zip(shown.time.tolist(), *(each.tolist() for each in shown.columns[1:]), strict=True)
    figures = figures_of(series, series.close.item(-1), 1)
    for indicator in _indicators(context, given.indicators, series):
        figures |= {name: values[-1] for name, values in indicator["lines"].items()}
    return {
        "symbol": series.symbol,
        "interval": series.interval,
        "figures": {name: _short(value) for name, value in figures.items()},
        "columns": ["start", *PRICE_COLUMNS],
        "bars": [[iso_time(time), *map(_short, prices)] for time, *prices in rows],
    }


def _plot(context: ToolContext, given: Plot) -> Illustrated:
    title, panes, ends = given.title, [{"values": given.values}], ["", ""]
    if len(given.values) == 1:
        raise Invalid("values", "Give at least two.")
    if not given.values:
        series = bars_for(context, given, given.bars + HISTORY_BARS)
        shown = series[-given.bars :]
        title, panes = title or series.symbol, [{"close": shown.close.tolist()}]
        ends = [iso_time(shown.time.item(row))[:16].replace("T", " ") for row in (0, -1)]
        for indicator in _indicators(context, given.indicators, series):
            lines = {name: values[-len(shown) :] for name, values in indicator["lines"].items()}
            panes.append(lines) if indicator["oscillator"] else panes[0].update(lines)
    drawn = next(iter(panes[0].values()))
    told = {"first": drawn[0], "last": drawn[-1], "lowest": min(drawn), "highest": max(drawn)}
    chart = {"title": title, "ends": ends, "panes": [list(each.items()) for each in panes]}
    return Illustrated(told | {"meaning": "People see the chart with this call."}, chart)


def _indicators(context: ToolContext, calls: list[str], series: Series) -> list[dict[str, Any]]:
    with workspace_scope(context.agent.workspace_id):
        computed = indicators_on(context.actor, calls, series)
    return [
        {
            "oscillator": each["oscillator"],
            "lines": {
                f"{call} {line['name']}" if len(each["lines"]) > 1 else call: line["values"]
                for line in each["lines"]
            },
        }
        for call, each in zip(calls, computed, strict=True)
    ]


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.8g}")


def _news(context: ToolContext, given: OneSymbol) -> dict[str, Any]:
    workspace_id = context.agent.workspace_id
    with workspace_scope(workspace_id):
        source = news_source_of(context.book.account) if context.book else None
    found = outside_context(workspace_id, given.symbol, context.as_of, source=source)
    return {part: found[part] for part in ("news", "calendar")}


def _list(context: ToolContext, given: Arguments) -> dict[str, Any]:
    """On a replay, not even where a dataset ends: that could tell of a delisting."""
    fields = ("id", "name", "symbol", "interval", "synthetic", "first_time")
    with workspace_scope(context.agent.workspace_id):
        known = datasets_of(context.actor).filter(first_time__lte=context.as_of).reverse()
        unfinished = recent_downloads(context.actor).values("name", "status", "error")
        return {
            "datasets": list(
                known.values(*fields, *() if context.replayed else ("last_time",))[:_MOST_LISTED]
            ),
            "downloads": [each for each in unfinished if each["status"] != "done"],
            "sources": {
                key: f"{each.source.name}, with symbols such as {each.source.example}"
                for key, each in origins_of(context.agent.workspace_id).items()
            },
        }


def _pull(context: ToolContext, given: Pull) -> dict[str, Any]:
    asked = given.model_dump()
    if context.replayed:
        asked["end"] = min(given.end or date.max, context.as_of.date() - timedelta(days=1))
    with workspace_scope(context.agent.workspace_id):
        download = start_download(context.actor, **asked)
        transaction.set_rollback(context.dry_run)
    if context.dry_run:
        return withhold(context, "pull_history", given)
    return {"name": download.name, "meaning": "It appears in list_datasets once it has come."}


TOOLS: list[Tool] = [
    Tool("get_market_data", "Read closed bars, with indicators.", Look, _look, EVERYWHERE),
    Tool(
        "get_news", "Read a symbol's news and the economic calendar.", OneSymbol, _news, EVERYWHERE
    ),
    Tool("plot_series", "Draw prices, indicators or your own numbers for people.", Plot, _plot),
    Tool(
        "list_datasets", "List stored histories, and their sources.", Arguments, _list, EVERYWHERE
    ),
    Tool("pull_history", "Download a symbol's history into a new dataset.", Pull, _pull),
]
