from augy_indicators import sma


class Agent:
    """Holds from when the fast average rises above the slow one until it falls back."""

    params = {
        "fast": {"default": 10, "min": 1, "max": 1000, "help": "Bars in the fast average."},
        "slow": {"default": 30, "min": 1, "max": 1000, "help": "Bars in the slow average."},
    }

    def initialize(self, context: dict) -> None:
        self.fast_period = context["params"]["fast"]
        self.slow_period = context["params"]["slow"]
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.was_above: dict[str, bool | None] = dict.fromkeys(context["symbols"])
        self.bought: set[str] = set()

    def on_bar(self, bar: dict) -> dict | None:
        symbol = bar["symbol"]
        closes = self.closes[symbol]
        closes.append(bar["close"])
        fast = sma(closes, self.fast_period)
        slow = sma(closes, self.slow_period)
        if fast is None or slow is None or (fast > slow) == self.was_above[symbol]:
            return None

        was_above, self.was_above[symbol] = self.was_above[symbol], fast > slow
        if was_above is False:
            self.bought.add(symbol)
            return {"action": "buy", "reason": "fast average crossed above slow"}
        if symbol in self.bought:
            self.bought.remove(symbol)
            return {"action": "sell", "reason": "fast average crossed below slow"}
        return None

    def get_state(self) -> dict:
        return {
            symbol: {"fast": sma(closes, self.fast_period), "slow": sma(closes, self.slow_period)}
            for symbol, closes in self.closes.items()
        }
