from augy_indicators import sma


class Agent:
    """Holds from when the fast average rises above the slow one until it falls back."""

    def initialize(self, context: dict) -> None:
        self.fast_period = context["params"].get("fast", 10)
        self.slow_period = context["params"].get("slow", 30)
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
