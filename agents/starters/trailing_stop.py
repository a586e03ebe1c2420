from augy_indicators import sma


class Agent:
    """Buys a cross above the average, sells a part at each target, and trails a stop."""

    params = {
        "period": {"default": 50, "min": 2, "max": 1000, "help": "Bars in the average."},
        "trail_pct": {"default": 8.0, "min": 0.1, "max": 90, "help": "Below the highest close."},
        "target_pct": {"default": 5.0, "min": 0.1, "help": "The gain from one target to the next."},
        "targets": {"default": 2, "min": 0, "max": 10, "help": "How many partial exits."},
        "fraction": {"default": 0.5, "min": 0.01, "max": 1, "help": "Of what is held, at each."},
    }

    def initialize(self, context: dict) -> None:
        self.settings = context["params"]
        self.symbols = {symbol: Trail() for symbol in context["symbols"]}

    def on_bar(self, bar: dict) -> dict:
        settings, trail, close = self.settings, self.symbols[bar["symbol"]], bar["close"]
        trail.closes.append(close)
        average = sma(trail.closes, settings["period"])
        was_above = trail.is_above
        trail.is_above = None if average is None else close > average
        stop = close * (1 - settings["trail_pct"] / 100)

        if not trail.position:
            if trail.is_above and was_above is False:
                trail.stop = stop
                return {"action": "buy", "stop_loss": stop, "reason": "crossed above the average"}
            return {"action": "hold"}

        target = trail.entry_price * (1 + (trail.exits + 1) * settings["target_pct"] / 100)
        if trail.exits < settings["targets"] and close >= target:
            # A signal does one thing, so the stop waits a bar. It stays in force meanwhile.
            return {"action": "sell", "fraction": settings["fraction"], "exit_reason": "partial"}
        if stop > trail.stop:
            trail.stop = stop
            return {"action": "hold", "stop_loss": stop}
        return {"action": "hold"}

    def on_fill(self, fill: dict) -> None:
        trail = self.symbols[fill["symbol"]]
        trail.position = fill["position"]
        if fill["action"] == "buy":
            trail.entry_price, trail.exits = fill["price"], 0
        else:
            trail.exits += 1

    def get_state(self) -> dict:
        return {
            symbol: {"position": trail.position, "stop": trail.stop, "exits": trail.exits}
            for symbol, trail in self.symbols.items()
        }


class Trail:
    """What the agent remembers of one symbol."""

    def __init__(self) -> None:
        self.closes: list[float] = []
        self.is_above: bool | None = None
        self.position = 0.0
        self.entry_price = 0.0
        self.stop = 0.0
        self.exits = 0
