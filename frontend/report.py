"""A result as one HTML file that needs no server and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template import Context, Engine

from backtests.engine.chart import MAX_MARKED_TRADES, MarkedTrade, chart_data
from backtests.engine.report import plain_trade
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
    "frontend/js/charts.js",
)
_FONT = "vendor/inter/inter-latin-wght-normal.woff2"


def render_report(
    name: str, result: Result, all_series: Sequence[Series], terms: Terms, params: dict[str, Any]
) -> str:
    if not settings.configured:
        settings.configure(USE_I18N=False, TIME_ZONE="UTC")
    shown = result.trades[:MAX_MARKED_TRADES]
    marked = (MarkedTrade(t.symbol, t.side, t.entry_time, t.exit_time) for t in shown)
    chart = chart_data(all_series, result.equity, float(terms.capital), marked)
    context = {
        **result_context(result.metrics),
        "name": name,
        "result": result,
        "all_series": all_series,
        "symbols": [series.symbol for series in all_series],
        "chart": chart,
        "intraday": chart["intraday"],
        "settings": settings_in_words(terms.to_json()),
        "params": params,
        "columns": TRADE_COLUMNS,
        "trades": [
            {"number": number, **plain_trade(trade, to_datetime)}
            for number, trade in enumerate(shown, 1)
        ],
        "snapshots": [{"time": iso_time(time), "state": state} for time, state in result.snapshots],
        "styles": _styles(),
        "scripts": [_static(path).decode() for path in _SCRIPTS],
    }
    engine = Engine(dirs=[str(_HERE / "templates")], builtins=["frontend.templatetags.tradehelm"])
    page = engine.get_template("frontend/backtests/report.html")
    return page.render(Context(context, use_l10n=False))


def _styles() -> str:
    styles = "\n".join(_static(f"frontend/css/{name}.css").decode() for name in _STYLES)
    font = base64.b64encode(_static(_FONT)).decode()
    return styles.replace(f"../../{_FONT}", f"data:font/woff2;base64,{font}")


def _static(path: str) -> bytes:
    return (_HERE / "static" / path).read_bytes()
