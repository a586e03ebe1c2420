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
        self.closes: list[float] = []
        self.was_above: bool | None = None
        self.bought = False

    def on_bar(self, bar: dict) -> dict:
        self.closes.append(bar["close"])
        fast = sma(self.closes, self.fast_period)
        slow = sma(self.closes, self.slow_period)
        if fast is None or slow is None:
            return {"action": "hold"}

        was_above, self.was_above = self.was_above, fast > slow
        if was_above is False and fast > slow:
            self.bought = True
            return {"action": "buy", "reason": "fast average crossed above slow"}
        if self.bought and fast <= slow:
            self.bought = False
            return {"action": "sell", "reason": "fast average crossed below slow"}
        return {"action": "hold"}

    def get_state(self) -> dict:
        return {
            "fast": sma(self.closes, self.fast_period),
            "slow": sma(self.closes, self.slow_period),
            "bought": self.bought,
        }
