from bisect import bisect_right
from datetime import datetime, timedelta


class Agent:
    """Holds the symbols that have risen most, and ranks them again every so often.

    Give it several symbols. Each position gets equity / max_positions, so set max_positions to
    `top` to be fully invested. Spans are in days, since symbols may have different calendars.
    """

    params = {
        "top": {"default": 1, "min": 1, "max": 100, "help": "How many symbols to hold."},
        "lookback_days": {"default": 90, "min": 1, "max": 3650, "help": "The span of the rise."},
        "rebalance_days": {"default": 30, "min": 1, "max": 3650, "help": "Between rankings."},
    }

    def initialize(self, context: dict) -> None:
        self.top = context["params"]["top"]
        self.lookback = timedelta(days=context["params"]["lookback_days"])
        self.rebalance = timedelta(days=context["params"]["rebalance_days"])
        self.times: dict[str, list[datetime]] = {symbol: [] for symbol in context["symbols"]}
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.positions = dict.fromkeys(context["symbols"], 0.0)
        self.ranked_at: datetime | None = None
        self.rises: dict[str, float] = {}
        self.leaders: list[str] = []

    def on_bar(self, bar: dict) -> dict:
        symbol, now = bar["symbol"], datetime.fromisoformat(bar["timestamp"])
        # on_bar is called once for each symbol. Ranking before this bar is kept judges them all
        # on earlier bars, whichever comes first.
        if self.ranked_at is None or now >= self.ranked_at + self.rebalance:
            self.rank(now)
        self.times[symbol].append(now)
        self.closes[symbol].append(bar["close"])

        # A signal is for the bar's own symbol, so each is traded when its next bar comes.
        if symbol in self.leaders and not self.positions[symbol]:
            return {"action": "buy", "reason": f"a leader, up {self.rises[symbol]:.1%}"}
        if symbol not in self.leaders and self.positions[symbol]:
            return {"action": "sell", "reason": "no longer a leader"}
        return {"action": "hold"}

    def rank(self, now: datetime) -> None:
        self.rises = {}
        for symbol, times in self.times.items():
            then = bisect_right(times, now - self.lookback) - 1
            # Leave out a symbol that is too new, or has had no bar since the last ranking.
            if then >= 0 and self.ranked_at and times[-1] >= self.ranked_at:
                self.rises[symbol] = self.closes[symbol][-1] / self.closes[symbol][then] - 1
        rising = [symbol for symbol, rise in self.rises.items() if rise > 0]
        self.leaders = sorted(rising, key=lambda symbol: -self.rises[symbol])[: self.top]
        self.ranked_at = now

    def on_fill(self, fill: dict) -> None:
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        return {"leaders": self.leaders, "rises": self.rises, "positions": self.positions}
