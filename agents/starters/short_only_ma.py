from augy_indicators import sma


class Agent:
    """Short while the close is below its moving average. A stop limits what a rally can cost."""

    params = {
        "period": {"default": 50, "min": 2, "max": 1000, "help": "Bars in the average."},
        "stop_pct": {"default": 10.0, "min": 0.1, "max": 100, "help": "Above the signal's close."},
    }

    def initialize(self, context: dict) -> None:
        self.period = context["params"]["period"]
        self.stop_pct = context["params"]["stop_pct"]
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.positions = dict.fromkeys(context["symbols"], 0.0)

    def on_bar(self, bar: dict) -> dict:
        closes, position = self.closes[bar["symbol"]], self.positions[bar["symbol"]]
        closes.append(bar["close"])
        average = sma(closes, self.period)
        if average is None:
            return {"action": "hold"}

        if not position and bar["close"] < average:
            stop = bar["close"] * (1 + self.stop_pct / 100)
            return {"action": "short", "stop_loss": stop, "reason": "closed below the average"}
        if position and bar["close"] > average:
            return {"action": "cover", "reason": "closed above the average"}
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        averages = {symbol: sma(closes, self.period) for symbol, closes in self.closes.items()}
        return {"averages": averages, "positions": self.positions}
