from augy_indicators import sma


class Agent:
    """Long while the close is above its moving average, and otherwise in cash."""

    params = {
        "period": {"default": 50, "min": 2, "max": 1000, "help": "Bars in the average."},
    }

    def initialize(self, context: dict) -> None:
        self.period = context["params"]["period"]
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.positions = dict.fromkeys(context["symbols"], 0.0)

    def on_bar(self, bar: dict) -> dict:
        closes, position = self.closes[bar["symbol"]], self.positions[bar["symbol"]]
        closes.append(bar["close"])
        average = sma(closes, self.period)
        if average is None:
            return {"action": "hold"}

        if not position and bar["close"] > average:
            return {"action": "buy", "reason": "closed above the average"}
        if position and bar["close"] < average:
            return {"action": "sell", "reason": "closed below the average"}
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        averages = {symbol: sma(closes, self.period) for symbol, closes in self.closes.items()}
        return {"averages": averages, "positions": self.positions}
