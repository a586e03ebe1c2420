from augy_indicators import rsi


class Agent:
    """Buys when the RSI is oversold, and sells when it is overbought."""

    params = {
        "period": {"default": 14, "min": 2, "max": 1000, "help": "Bars in the RSI."},
        "oversold": {"default": 30.0, "min": 0, "max": 100, "help": "Buy below this."},
        "overbought": {"default": 70.0, "min": 0, "max": 100, "help": "Sell above this."},
    }

    def initialize(self, context: dict) -> None:
        self.period = context["params"]["period"]
        self.oversold = context["params"]["oversold"]
        self.overbought = context["params"]["overbought"]
        self.closes: list[float] = []
        self.position = 0.0

    def on_bar(self, bar: dict) -> dict:
        self.closes.append(bar["close"])
        strength = rsi(self.closes, self.period)
        if strength is None:
            return {"action": "hold"}

        if not self.position and strength < self.oversold:
            return {"action": "buy", "reason": f"RSI {strength:.1f} is oversold"}
        if self.position and strength > self.overbought:
            return {"action": "sell", "reason": f"RSI {strength:.1f} is overbought"}
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        self.position = fill["position"]

    def get_state(self) -> dict:
        return {"rsi": rsi(self.closes, self.period), "position": self.position}
