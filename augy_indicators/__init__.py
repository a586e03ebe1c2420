"""Indicators for agents. Each takes a list of prices, oldest first, and gives the current value,
or `None` while there is too little data.
"""

from augy_indicators.averages import sma
from augy_indicators.momentum import rsi

__all__ = ["rsi", "sma"]
