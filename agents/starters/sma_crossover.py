from augy_indicators import RunningSMA


class Agent:
    """Holds from when the fast average rises above the slow one until it falls back."""

    params = {
        "fast": {"default": 10, "min": 1, "max": 1000, "help": "Bars in the fast average."},
        "slow": {"default": 30, "min": 1, "max": 1000, "help": "Bars in the slow average."},
    }

    def initialize(self, context: dict) -> None:
        params = context["params"]
        self.fast = {symbol: RunningSMA(params["fast"]) for symbol in context["symbols"]}
        self.slow = {symbol: RunningSMA(params["slow"]) for symbol in context["symbols"]}
        self.was_above: dict[str, bool | None] = dict.fromkeys(context["symbols"])
        self.bought: set[str] = set()

    def on_bar(self, bar: dict) -> dict | None:
        symbol, close = bar["symbol"], bar["close"]
        fast = self.fast[symbol].update(close)
        slow = self.slow[symbol].update(close)
        if fast is None or slow is None:
            return None
        is_above = fast - slow > slow * 1e-12  # Equal averages can differ by rounding.
        if is_above == self.was_above[symbol]:
            return None

        was_above, self.was_above[symbol] = self.was_above[symbol], is_above
        if was_above is False:
            self.bought.add(symbol)
            return {"action": "buy", "reason": "fast average crossed above slow"}
        if symbol in self.bought:
            self.bought.remove(symbol)
            return {"action": "sell", "reason": "fast average crossed below slow"}
        return None

    def get_state(self) -> dict:
        return {
            symbol: {"fast": self.fast[symbol].value, "slow": self.slow[symbol].value}
            for symbol in self.fast
        }
