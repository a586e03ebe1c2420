from augy_indicators import sma


class Agent:
    """Buys a close above the recent highs in an uptrend. A stop or a target ends the trade."""

    params = {
        "lookback": {"default": 20, "min": 1, "max": 1000, "help": "Bars whose high to beat."},
        "trend": {"default": 50, "min": 1, "max": 1000, "help": "Bars in the trend's average."},
        "stop_pct": {"default": 5.0, "min": 0.1, "max": 90, "help": "Below the signal's close."},
        "target_pct": {"default": 10.0, "min": 0.1, "help": "Above the signal's close."},
    }

    def initialize(self, context: dict) -> None:
        self.lookback = context["params"]["lookback"]
        self.trend_period = context["params"]["trend"]
        self.stop_pct = context["params"]["stop_pct"]
        self.target_pct = context["params"]["target_pct"]
        self.highs: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.closes: dict[str, list[float]] = {symbol: [] for symbol in context["symbols"]}
        self.positions = dict.fromkeys(context["symbols"], 0.0)

    def on_bar(self, bar: dict) -> dict:
        symbol, close = bar["symbol"], bar["close"]
        earlier_highs = self.highs[symbol][-self.lookback :]
        self.highs[symbol].append(bar["high"])
        self.closes[symbol].append(close)
        trend = sma(self.closes[symbol], self.trend_period)
        if self.positions[symbol] or trend is None or len(earlier_highs) < self.lookback:
            return {"action": "hold"}

        if close > max(earlier_highs) and close > trend:
            return {
                "action": "buy",
                "stop_loss": close * (1 - self.stop_pct / 100),
                "take_profit": close * (1 + self.target_pct / 100),
                "reason": f"closed above the {self.lookback}-bar high",
            }
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        # Stops and targets fill without a signal, so this is how the agent learns it is flat.
        self.positions[fill["symbol"]] = fill["position"]

    def get_state(self) -> dict:
        recent = {symbol: max(h[-self.lookback :], default=0) for symbol, h in self.highs.items()}
        return {"recent_highs": recent, "positions": self.positions}
