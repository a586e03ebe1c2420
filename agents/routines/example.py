EXAMPLE = '''from augy_indicators import atr


def run(bars, period: int = 14, widths: float = 3.0):
    """A range for a grid: so many average true ranges on each side of the last close."""
    highs, lows, closes = ([bar[name] for bar in bars] for name in ("high", "low", "close"))
    step = atr(highs, lows, closes, period)
    if step is None:
        return {"error": "too few bars"}
    return {"start_price": closes[-1] - widths * step, "end_price": closes[-1] + widths * step}
'''
RULES = (
    "A routine defines run(bars, ...). bars is a list of dicts with timestamp, open, high, low, "
    "close, volume and symbol, oldest first. Further arguments are its parameters: give each a "
    "default, and the type int, float, bool, str or typing.Literal[...]. With a further argument "
    "named market, it gets the bars of every symbol that was asked for, by symbol. It returns a "
    "small dict. It can import augy_indicators, numpy and pandas, and has no network and no files."
)
GUIDE = f"{RULES}\n\n```python\n{EXAMPLE}```"
