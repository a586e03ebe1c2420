"""The templates that a new code agent can start from. Each file runs as it is."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Starter:
    key: str
    name: str
    summary: str

    @property
    def code(self) -> str:
        return Path(__file__).with_name(f"{self.key}.py").read_text(encoding="utf-8")


STARTERS = {
    starter.key: starter
    for starter in (
        Starter(
            "sma_crossover",
            "SMA Crossover",
            "Follows trends: buys when a short average rises through a long one.",
        ),
        Starter(
            "rsi_mean_reversion",
            "RSI Mean Reversion",
            "Buys after a sharp fall, and sells once the price has run up again.",
        ),
        Starter(
            "breakout",
            "Breakout with stop loss and take profit",
            "Buys a break above the recent high, and leaves the exit to a stop and a target.",
        ),
        Starter(
            "long_only_ma",
            "Long-only Moving Average",
            "Long while the price is above its average, and otherwise in cash.",
        ),
        Starter(
            "short_only_ma",
            "Short-only Moving Average",
            "Short while the price is below its average, with a stop.",
        ),
        Starter(
            "trailing_stop",
            "Trailing stop with partial exits",
            "Sells a part at each target, and raises a stop behind the rest.",
        ),
        Starter(
            "momentum_rotation",
            "Momentum Rotation",
            "Over several symbols: holds those that have risen most, and ranks them monthly.",
        ),
        Starter(
            "ensemble",
            "Ensemble",
            "Lets other agents vote. It starts with three templates; put in your own by name.",
        ),
        Starter("blank", "Blank", "Only the methods, ready for your own idea."),
    )
}
