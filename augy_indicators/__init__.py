"""Indicators for agents. Each takes lists, oldest first, and gives the current value, or `None`
while there is too little data.
"""

from augy_indicators.averages import RunningSMA, dema, ema, sma, tema, wma
from augy_indicators.momentum import cci, macd, roc, rsi, stochastic, williams_r
from augy_indicators.trend import RunningSAR, adx, parabolic_sar
from augy_indicators.volatility import (
    atr,
    bollinger_bands,
    donchian_channels,
    keltner_channels,
    std_dev,
)
from augy_indicators.volume import RunningOBV, RunningVWAP, mfi, obv, vwap

__all__ = [
    "RunningOBV",
    "RunningSAR",
    "RunningSMA",
    "RunningVWAP",
    "adx",
    "atr",
    "bollinger_bands",
    "cci",
    "dema",
    "donchian_channels",
    "ema",
    "keltner_channels",
    "macd",
    "mfi",
    "obv",
    "parabolic_sar",
    "roc",
    "rsi",
    "sma",
    "std_dev",
    "stochastic",
    "tema",
    "vwap",
    "williams_r",
    "wma",
]
