from augy_indicators import rsi, sma  # noqa: F401


class Agent:
    # Each becomes a field of the form, and arrives in context["params"].
    params = {"period": {"default": 20, "min": 1, "help": "Bars in the average."}}

    def initialize(self, context: dict) -> None:
        """Called once. context has mode, symbol, symbols, initial_capital, fee_rate, params."""
        self.period = context["params"]["period"]
        self.closes: list[float] = []

    def on_bar(self, bar: dict) -> dict:
        """Called for each closed bar: timestamp, open, high, low, close, volume, symbol."""
        self.closes.append(bar["close"])

        # Return buy, sell, short, cover or hold. An order fills at the next bar's open.
        return {"action": "hold"}

    def get_state(self) -> dict:
        """Optional. Shown as snapshots beside the result."""
        return {"bars": len(self.closes), "average": sma(self.closes, self.period)}
