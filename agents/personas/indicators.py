"""A symbol's recent bars as figures for a prompt, and as words for a memory."""

import numpy as np

from augy_indicators import roc, rsi, sma
from market.core.series import Series

Figures = dict[str, float]


def figures_of(bars: Series, price: float, scale: float) -> Figures:
    """Prices are multiplied by `scale`. A figure that needs more bars is left out."""
    closes = (bars.close * scale).tolist()
    price *= scale
    found = {"price": price, "rsi_14": rsi(closes, 14)}
    found |= {f"sma_{period}": sma(closes, period) for period in (20, 50, 200)}
    for back in (1, 5, 20):
        if len(closes) > back and closes[-1 - back] > 0:
            found[f"change_{back}_bars_pct"] = roc(closes, back)
    if len(bars) > 20:
        before, last = bars[-21:-1], bars[-14:]
        found["prior_20_bar_high"] = before.high.max() * scale
        found["prior_20_bar_low"] = before.low.min() * scale
        previous = bars.close[-15:-1]
        ranges = np.maximum(last.high, previous) - np.minimum(last.low, previous)
        found["average_range_14_pct"] = 100 * ranges.mean() * scale / price if price else None
        if usual := before.volume.mean():
            found["volume_to_20_bar_average"] = bars.volume[-1] / usual
    return {name: float(value) for name, value in found.items() if value is not None}


def in_words(figures: Figures) -> str:
    """Without price levels, which mean nothing to an embedding and would unmask a blind run."""
    price, words = figures["price"], []
    for period in (20, 50, 200):
        if average := figures.get(f"sma_{period}"):
            words.append(f"{'above' if price >= average else 'below'} its {period}-bar average")
    if (change := figures.get("change_5_bars_pct")) is not None:
        words.append(f"{'rising' if change >= 0 else 'falling'} {abs(change):.1f}% in five bars")
    if (strength := figures.get("rsi_14")) is not None:
        state = "overbought" if strength > 70 else "oversold" if strength < 30 else "neutral"
        words.append(f"{state} at RSI {strength:.0f}")
    if price > figures.get("prior_20_bar_high", price):
        words.append("breaking out to a new high")
    if price < figures.get("prior_20_bar_low", price):
        words.append("breaking down to a new low")
    if figures.get("volume_to_20_bar_average", 0) >= 2:
        words.append("on heavy volume")
    return ", ".join(words) or "without enough history to judge"
