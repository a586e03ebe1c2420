"""What each indicator takes and gives, for completion and previews."""

from typing import NamedTuple

# The field of a bar that each input lists.
BAR_FIELDS = {
    "prices": "close",
    "opens": "open",
    "highs": "high",
    "lows": "low",
    "closes": "close",
    "volumes": "volume",
}


class Indicator(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    # With their defaults. Where that is an int, the value must be whole.
    parameters: dict[str, float]
    # With more than one, the function returns a tuple.
    outputs: tuple[str, ...]
    # It is not on the scale of prices, so a chart gives it a pane of its own.
    oscillator: bool
    help: str

    @property
    def signature(self) -> str:
        defaults = (f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.name}({', '.join((*self.inputs, *defaults))})"


def _overlay(
    name: str,
    inputs: tuple[str, ...],
    help: str,
    outputs: tuple[str, ...] = (),
    **parameters: float,
) -> Indicator:
    return Indicator(name, inputs, parameters, outputs or (name,), False, help)


def _oscillator(
    name: str,
    inputs: tuple[str, ...],
    help: str,
    outputs: tuple[str, ...] = (),
    **parameters: float,
) -> Indicator:
    return Indicator(name, inputs, parameters, outputs or (name,), True, help)


_PRICES = ("prices",)
_HL = ("highs", "lows")
_HLC = (*_HL, "closes")
_HLCV = (*_HLC, "volumes")
_BANDS = ("upper", "middle", "lower")

CATALOGUE = {
    indicator.name: indicator
    for indicator in (
        _overlay("sma", _PRICES, "Simple moving average.", period=20),
        _overlay("ema", _PRICES, "Exponential moving average.", period=20),
        _overlay("wma", _PRICES, "Linearly weighted moving average.", period=20),
        _overlay("dema", _PRICES, "Double exponential moving average.", period=20),
        _overlay("tema", _PRICES, "Triple exponential moving average.", period=20),
        _overlay(
            "bollinger_bands",
            _PRICES,
            "The average, with bands `std_dev` standard deviations either side.",
            _BANDS,
            period=20,
            std_dev=2.0,
        ),
        _overlay(
            "keltner_channels",
            _HLC,
            "The typical price's 20-bar EMA, with bands two 10-bar ATRs either side.",
            _BANDS,
        ),
        _overlay("donchian_channels", _HL, "The highest high and lowest low of 20 bars.", _BANDS),
        _overlay("parabolic_sar", _HL, "Wilder's trailing stop-and-reverse level."),
        _overlay("vwap", _HLCV, "The typical price of all the bars given, weighted by volume."),
        _oscillator("rsi", _PRICES, "Wilder's relative strength index, 0 to 100.", period=14),
        _oscillator("roc", _PRICES, "The change over `period` bars, in percent.", period=12),
        _oscillator(
            "macd",
            _PRICES,
            "The fast EMA less the slow one, its own EMA, and the gap between those two.",
            ("macd", "signal", "histogram"),
            fast=12,
            slow=26,
            signal=9,
        ),
        _oscillator(
            "stochastic",
            _HLC,
            "The close's place in the recent range, 0 to 100 (fast %K), and its average (%D).",
            ("k", "d"),
            k_period=14,
            d_period=3,
        ),
        _oscillator("williams_r", _HLC, "The close's place in the range, -100 to 0.", period=14),
        _oscillator("cci", _HLC, "Commodity channel index.", period=20),
        _oscillator("adx", _HLC, "Wilder's strength of the trend, 0 to 100.", period=14),
        _oscillator("atr", _HLC, "Wilder's average true range.", period=14),
        _oscillator("std_dev", _PRICES, "Population standard deviation.", period=20),
        _oscillator("mfi", _HLCV, "Money flow index, 0 to 100.", period=14),
        _oscillator("obv", ("closes", "volumes"), "On-balance volume of all the bars given."),
    )
}
