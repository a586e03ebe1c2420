"""A book's running record, from which its limits and goals are measured. Days are UTC days."""

import math
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from brokers.core.money import ZERO

MIN_TRADES = 10
MIN_DAYS = 20


@dataclass
class Watch:
    equity: Decimal
    day_start_equity: Decimal
    month_start_equity: Decimal
    peak: Decimal
    first_day: int = 0
    day: int = 0
    max_drawdown: float = 0.0
    last_month_return: float | None = None
    days: int = 0
    return_sum: float = 0.0
    return_squares: float = 0.0
    trades: int = 0
    wins: int = 0
    won: Decimal = ZERO
    lost: Decimal = ZERO
    consecutive_losses: int = 0

    @classmethod
    def opening(cls, capital: Decimal) -> "Watch":
        return cls(capital, capital, capital, capital)

    def to_json(self) -> dict[str, Any]:
        return {k: str(v) if isinstance(v, Decimal) else v for k, v in asdict(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Watch":
        values: dict[str, Any] = {
            k: Decimal(v) if isinstance(v, str) else v for k, v in data.items()
        }
        return cls(**values)

    def mark(self, today: date, equity: Decimal) -> None:
        """A day starts at the equity of the last mark before it, so a gap counts as its loss."""
        if self.day and today.toordinal() > self.day:
            self._end_day(today)
        # One symbol's bars can arrive after another's later ones.
        self.day = max(self.day, today.toordinal())
        self.first_day = self.first_day or self.day
        self.equity = equity
        self.peak = max(self.peak, equity)
        if self.peak > 0:
            self.max_drawdown = max(self.max_drawdown, float(1 - equity / self.peak))

    def note_trade(self, pnl: Decimal, *, continued: bool = False) -> None:
        """An exit that fills in parts is one trade: its later parts are `continued`."""
        if not continued:
            self.trades += 1
            self.wins += pnl > 0
            self.consecutive_losses = self.consecutive_losses + 1 if pnl < 0 else 0
        if pnl > 0:
            self.won += pnl
        else:
            self.lost -= pnl

    def forgive(self) -> None:
        """A reset of the breaker starts the streak and the drawdown afresh, but not the day."""
        self.consecutive_losses, self.peak, self.max_drawdown = 0, self.equity, 0.0

    def figures(self, open_positions: int) -> dict[str, float | None]:
        """None while there is too little to go on."""
        enough = self.trades >= MIN_TRADES
        no_losses = math.inf if self.won else None
        return {
            "max_drawdown": self.max_drawdown,
            "daily_loss": max(0.0, -_change(self.day_start_equity, self.equity)),
            "monthly_return": self.last_month_return,
            "open_positions": open_positions,
            "win_rate": self.wins / self.trades if enough else None,
            "expectancy": float(self.won - self.lost) / self.trades if enough else None,
            "profit_factor": (float(self.won / self.lost) if self.lost else no_losses)
            if enough
            else None,
            "sharpe": self._sharpe() if enough and self.days >= MIN_DAYS else None,
        }

    def _end_day(self, today: date) -> None:
        change = _change(self.day_start_equity, self.equity)
        self.days += 1
        self.return_sum += change
        self.return_squares += change * change
        self.day_start_equity = self.equity
        if date.fromordinal(self.day).replace(day=1) != today.replace(day=1):
            self.last_month_return = _change(self.month_start_equity, self.equity)
            self.month_start_equity = self.equity

    def _sharpe(self) -> float | None:
        mean = self.return_sum / self.days
        variance = (self.return_squares - self.days * mean * mean) / (self.days - 1)
        periods = self.days * 365.25 / (self.day - self.first_day)
        return mean * math.sqrt(periods / variance) if variance > 0 else None


def _change(before: Decimal, after: Decimal) -> float:
    return float(after / before - 1) if before > 0 else 0.0
