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
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.positions = dict.fromkeys(context["symbols"], 0.0)

    def on_bar(self, bar: dict) -> dict:
        closes, position = self.closes[bar["symbol"]], self.positions[bar["symbol"]]
        closes.append(bar["close"])
        strength = rsi(closes, self.period)
        if strength is None:
            return {"action": "hold"}

        if not position and strength < self.oversold:
            return {"action": "buy", "reason": f"RSI {strength:.1f} is oversold"}
        if position and strength > self.overbought:
            return {"action": "sell", "reason": f"RSI {strength:.1f} is overbought"}
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        strengths = {symbol: rsi(closes, self.period) for symbol, closes in self.closes.items()}
        return {"rsi": strengths, "positions": self.positions}
