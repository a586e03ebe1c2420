"""An agent that another has loaded. It trades a private simulator, and only its loader hears."""

from typing import Any

from agents.sandbox.guest.plain import plain_signal
from brokers.core.events import callback_for
from brokers.core.fills import Bar
from brokers.core.intents import MalformedSignal, parse_signal
from brokers.core.money import to_decimal
from brokers.core.simulator import Simulator
from brokers.core.sizing import exit_quantity
from brokers.core.terms import Terms

_ENTRIES, _EXITS = {"buy": 1, "short": -1}, {1: "sell", -1: "cover"}
_NEVER = -(2**63)


class Member:
    def __init__(self, name: str, agent: Any, context: dict[str, Any]) -> None:
        self.name = name
        self.agent = agent
        terms = Terms(to_decimal(context["initial_capital"]), to_decimal(context["fee_rate"]))
        self._simulator = Simulator(terms, dict.fromkeys(context["symbols"], _NEVER))
        if hasattr(agent, "initialize"):
            agent.initialize(context)

    def on_bar(self, bar: dict[str, Any]) -> Any:
        """Fill its last signal, tell it so, and give it the bar. Returns its signal."""
        simulator, symbol = self._simulator, bar["symbol"]
        if simulator.liquidated:
            return None
        bars = [Bar(symbol, bar["open"], bar["high"], bar["low"], bar["close"])]
        simulator.open_bars(0, bars)
        simulator.trades.clear()
        for name, argument in map(callback_for, simulator.take_events()):
            if method := getattr(self.agent, name, None):
                method(argument | {"timestamp": bar["timestamp"]})
        signal = self.agent.on_bar(dict(bar))
        try:
            simulator.submit(0, symbol, parse_signal(plain_signal(signal)))
        except MalformedSignal as error:
            raise MalformedSignal(f"from the agent {self.name}: {error}") from None
        simulator.close_bars(0, bars)
        return signal

    def stance(self, symbol: str) -> int:
        """1 for long, -1 for short or 0 for flat, once its last signal has filled."""
        simulator = self._simulator
        held, intent = simulator.book.positions.get(symbol), simulator.pending.get(symbol)
        if held is None:
            return _ENTRIES.get(intent.action, 0) if intent and not simulator.liquidated else 0
        if intent and intent.action == _EXITS[held.direction]:
            return held.direction * (exit_quantity(held.quantity, intent, None) < held.quantity)
        return held.direction
