"""Varied synthetic market situations, the same for the same seed."""

import random

SYMBOLS = ["AAPL", "MSFT", "IBM", "GOOG", "TSLA", "JPM", "XOM", "Gold", "Oil", "Bitcoin", "EURUSD"]
MOVES = ["rose", "fell", "gapped up", "gapped down", "drifted up", "crashed", "rallied", "slid"]
SIGNS = [
    *("on heavy volume", "in thin trading", "to a new high", "to a yearly low", "into resistance"),
    *("through support", "with RSI oversold", "with RSI overbought", "above its average"),
    *("below its average", "as volatility spiked", "out of a tight range"),
]
CAUSES = [
    *("an earnings beat", "an earnings miss", "a rate cut", "a rate rise", "hot inflation"),
    *("weak jobs data", "a lawsuit", "a merger offer", "a downgrade", "an upgrade", "new tariffs"),
    *("a product launch", "a supply shortage", "a buyback", "a bank failure", "no news"),
]
PLANS = [
    *("Buy the dip", "Follow the trend", "Take profit", "Cut the loss", "Fade the move"),
    *("Wait", "Add to the position", "Sell short", "Tighten the stop", "Halve the risk"),
]


def situations(count: int, seed: int) -> list[str]:
    """No two are the same."""
    pick = random.Random(seed)
    made: dict[str, None] = {}
    while len(made) < count:
        symbol, move, sign, cause, plan = map(pick.choice, (SYMBOLS, MOVES, SIGNS, CAUSES, PLANS))
        made[f"{symbol} {move} {pick.randint(1, 15)}% {sign} after {cause}. {plan}."] = None
    return list(made)
