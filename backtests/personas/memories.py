"""A backtest's decisions and their outcomes, in the words that a paper run remembers them in."""

import re
from collections import defaultdict
from decimal import Decimal

from agents.memories.outcomes import LEVELS_MOVED, outcomes_of_fills, without_a_trade
from agents.memories.wording import episode_of
from agents.personas.execution import Move
from brokers.core.events import Fill
from brokers.core.simulator import Simulator
from brokers.models import ClosedTrade, Origin
from market.core.times import to_datetime
from memory.store import Episode, Outcome
from risk.core.gate import Ruling, Verdict
from risk.decisions import intent_json
from risk.models import Decision

# Beside the amount that was asked for, a refused quantity would give the real price away.
_QUANTITY = re.compile(r"(?<=max_quantity) \(agent\)[^;]*")


class Chronicle:
    """Follows the simulator. What has yet to be saved is in `episodes` and `outcomes`."""

    def __init__(self, simulator: Simulator, *, blind: bool) -> None:
        self.episodes: list[Episode] = []
        self.outcomes: dict[str, Outcome] = {}
        self._simulator, self._blind = simulator, blind
        self._moves = self._trades_seen = 0
        # By symbol: the episode whose order waits, and the open position's fills and trades.
        self._waiting: dict[str, Episode] = {}
        self._fills: defaultdict[str, list[tuple[str, str, Decimal]]] = defaultdict(list)
        self._trades: defaultdict[str, list[ClosedTrade]] = defaultdict(list)

    def note_move(self, time: int, move: Move, ruling: Ruling) -> None:
        self._moves += 1
        decision = Decision(
            seq=self._moves,
            origin=Origin.AGENT,
            time=to_datetime(time),
            symbol=move.symbol,
            action=move.intent.action,
            intent=intent_json(move.intent),
            reasoning=move.intent.reason,
            evidence=list(move.evidence),
            verdict=ruling.verdict,
            reason=_QUANTITY.sub("", ruling.reason) if self._blind else ruling.reason,
        )
        self.episodes.append(episode_of(decision, without_a_trade(decision)))
        if ruling.verdict == Verdict.CLEARED:
            self._waiting[move.symbol] = self.episodes[-1]

    def note_fills(self, time: int) -> None:
        """After each round of fills."""
        for event in self._simulator.take_events():
            if isinstance(event, Fill):
                self._note_fill(event)
        for symbol in self._waiting.keys() - self._simulator.pending.keys():
            episode = self._waiting.pop(symbol)
            text = LEVELS_MOVED if episode.action == "hold" else "The order was rejected"
            self.outcomes[episode.key] = Outcome(f"{text}.", to_datetime(time))

    def note_saved(self) -> None:
        self.episodes, self.outcomes = [], {}

    def _note_fill(self, fill: Fill) -> None:
        symbol = fill.symbol
        ordered = fill.exit_reason in (None, "signal")
        key = self._waiting.pop(symbol).key if ordered else ""
        self._fills[symbol].append((key, fill.action, fill.quantity))
        if fill.exit_reason is None:
            return
        trade = self._simulator.trades[self._trades_seen]
        self._trades_seen += 1
        names = ("quantity", "entry_price", "pnl", "exit_reason")
        facts = {name: getattr(trade, name) for name in names}
        self._trades[symbol].append(ClosedTrade(exit_time=to_datetime(trade.exit_time), **facts))
        known = outcomes_of_fills(self._fills[symbol], iter(self._trades[symbol]))
        self.outcomes |= {key: outcome for key, outcome in known.items() if key}
        if not fill.position:
            del self._fills[symbol], self._trades[symbol]
