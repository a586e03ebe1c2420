"""A result as one HTML file that needs no server and no network."""

import base64
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template import Context, Engine

from backtests.engine.chart import (
    MAX_MARKED_TRADES,
    MarkedTrade,
    candle_size,
    candles_of,
    chart_data,
    first_closes,
)
from backtests.engine.report import plain_trades
from backtests.engine.run import Result
from brokers.core.terms import Terms
from frontend.presentation import TRADE_COLUMNS, result_context, settings_in_words
from market.core.series import Series
from market.core.times import iso_time, to_datetime

_HERE = Path(__file__).parent
_STYLES = ("tokens", "base", "components", "results")
_SCRIPTS = (
    "frontend/js/theme.js",
    "vendor/lightweight-charts/lightweight-charts.standalone.production.js",
    "frontend/js/chart-kit.js",
    "frontend/js/chart-layers.js",
    "frontend/js/charts.js",
)
_FONT = "vendor/inter/inter-latin-wght-normal.woff2"
# These keep the file to about 10 MB for one symbol, however long the run.
_MOST_CANDLES = 20_000
_CLOSE_UP_BARS = 100_000
_LONGEST_CLOSE_UP = 4_000
_CLOSE_UP_MARGIN = 20


def render_report(
    name: str, result: Result, all_series: Sequence[Series], terms: Terms, params: dict[str, Any]
) -> str:
    if not settings.configured:
        settings.configure(USE_I18N=False, TIME_ZONE="UTC")
    chart = _chart(result, float(terms.capital))
    context = {
        **result_context(result.metrics, result.breakdown),
        "marked_trades": MAX_MARKED_TRADES if len(result.trades) > MAX_MARKED_TRADES else None,
        "name": name,
        "result": result,
        "all_series": all_series,
        "symbols": [series.symbol for series in all_series],
        "shown_symbol": all_series[0].symbol,
        "chart": chart,
        "intraday": chart["whole"]["intraday"],
        "settings": settings_in_words(terms.to_json()),
        "params": params,
        "columns": TRADE_COLUMNS,
        "trades": [
            {"number": number, **trade}
            for number, trade in enumerate(
                islice(plain_trades(result, to_datetime), MAX_MARKED_TRADES), 1
            )
        ],
        "snapshots": [{"time": iso_time(time), "state": state} for time, state in result.snapshots],
        "styles": _styles(),
        "scripts": [_static(path).decode() for path in _SCRIPTS],
    }
    engine = Engine(dirs=[str(_HERE / "templates")], builtins=["frontend.templatetags.tradehelm"])
    page = engine.get_template("frontend/backtests/report.html")
    return page.render(Context(context, use_l10n=False))


def _chart(result: Result, capital: float) -> dict[str, Any]:
    """The whole run. If its candles are merged, also each bar of as many trades as fit."""
    feed, steps = result.feed, len(result.times)
    bars = candles_of(feed, result.equity, capital, first_closes(feed))
    trades = [
        MarkedTrade(trade.symbol, trade.side, trade.entry_time, trade.exit_time)
        for trade in result.trades[:MAX_MARKED_TRADES]
    ]
    whole = bars.merged(candle_size(steps, _MOST_CANDLES))
    close_ups, room = {}, _CLOSE_UP_BARS if whole.size > 1 else 0
    for number, trade in enumerate(trades, 1):
        first, last = bars.time.searchsorted([trade.entry_time, trade.exit_time]).tolist()
        near = bars.cut(first - _CLOSE_UP_MARGIN, last + 1 + _CLOSE_UP_MARGIN)
        if len(near.time) <= min(room, _LONGEST_CLOSE_UP):
            room -= len(near.time)
            began, ended = near.time.item(0), near.time.item(-1)
            seen = (each for each in trades if each.exit_time >= began and each.entry_time <= ended)
            close_ups[number] = chart_data(near, feed.symbols, seen, ended, trade.symbol)
    data = chart_data(whole, feed.symbols, trades, result.times.item(-1))
    return {"whole": data | {"steps": steps}, "close_ups": close_ups}


def _styles() -> str:
    styles = "\n".join(_static(f"frontend/css/{name}.css").decode() for name in _STYLES)
    font = base64.b64encode(_static(_FONT)).decode()
    return styles.replace(f"../../{_FONT}", f"data:font/woff2;base64,{font}")


def _static(path: str) -> bytes:
    return (_HERE / "static" / path).read_bytes()
