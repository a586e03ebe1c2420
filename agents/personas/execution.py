"""Turns a model's proposal into intents, by rule. It refuses and never repairs."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from agents.personas.context import Context
from agents.personas.mask import Mask
from agents.personas.replies import Order, Prohibition, Proposal
from agents.personas.situation import Situation
from brokers.core.book import LONG, SHORT
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import to_decimal
from risk.core.gate import Ruling, Verdict

_MAX_REASONING = 2_000
_MAX_CITATIONS = 20
_MAX_INVENTED = 5
_LEAST_SIZE = Decimal("0.0001")
_LEAST_PERCENT = 0.001


class Move(NamedTuple):
    """One symbol's part of a decision. With a `ruling`, it goes no further than the record."""

    symbol: str
    intent: Intent
    evidence: Sequence[dict[str, Any]] = ()
    ruling: Ruling | None = None


class _Unfit(Exception):
    def __init__(self, verdict: Verdict, reason: str) -> None:
        self.ruling = Ruling(verdict, reason)


class Execution:
    def __init__(self, seen: Situation, context: Context, mask: Mask) -> None:
        self._seen, self._context, self._mask = seen, context, mask

    def moves(self, proposal: Proposal, ruled_out: Sequence[Prohibition] = ()) -> list[Move]:
        """One for each symbol, exits before entries, and then any that the model made up."""
        orders: dict[str | None, list[Order]] = {symbol: [] for symbol in self._seen.symbols}
        invented: list[Order] = []
        for order in proposal.orders:
            orders.get(self._mask.real(order.symbol), invented).append(order)
        moves = [
            self._move(symbol, orders[symbol], proposal.reasoning, ruled_out)
            for symbol in self._seen.symbols
        ]
        moves.sort(key=lambda move: move.intent.action in ENTRIES)
        for order in invented[:_MAX_INVENTED]:
            name = "".join(filter(str.isprintable, order.symbol))[:40]
            ruling = Ruling(Verdict.ERROR, f"symbol: {name!r} is not one that this agent trades")
            moves.append(Move(name, _bare(order.action, order.reasoning), ruling=ruling))
        return moves

    def _move(
        self, symbol: str, orders: list[Order], overall: str, ruled_out: Sequence[Prohibition]
    ) -> Move:
        evidence = [{"id": "situation", "text": self._context.situations[symbol]}]
        if not orders:
            return Move(symbol, _bare("hold", overall), evidence)
        order = orders[0]
        evidence += self._citations(order)
        try:
            if len(orders) > 1:
                raise _Unfit(Verdict.ERROR, f"orders: the model gave {len(orders)} for one symbol")
            intent = self._intent(symbol, order, overall)
            if not intent.changes_nothing:
                self._require_grounds(order)
            for each in ruled_out:
                # One that names none of the symbols, such as "all", is taken to mean every one.
                if self._mask.real(each.symbol) in (symbol, None) and each.action == order.action:
                    raise _Unfit(Verdict.REFUSED, f"policy: {each.reasoning[:_MAX_REASONING]}")
        except _Unfit as unfit:
            return Move(symbol, _bare(order.action, order.reasoning), evidence, unfit.ruling)
        return Move(symbol, intent, evidence)

    def _intent(self, symbol: str, order: Order, overall: str) -> Intent:
        seen, intent = self._seen, _bare(order.action, order.reasoning or overall)
        size, held = to_decimal(order.size), seen.book.positions.get(symbol)
        if order.action != "hold" and size < _LEAST_SIZE:
            raise _Unfit(
                Verdict.ERROR, f"size: a {order.action} needs a size of {_LEAST_SIZE} or more"
            )
        if order.action in EXITS:
            return intent._replace(fraction=size)
        if order.action in ENTRIES:
            direction = LONG if order.action == "buy" else SHORT
            intent = intent._replace(amount=seen.book.equity(seen.prices) * size)
        elif held:
            direction = held.direction
        else:
            return intent
        price = seen.prices[symbol]
        return intent._replace(
            stop_loss=_level("stop_loss_pct", order.stop_loss_pct, price, -direction),
            take_profit=_level("take_profit_pct", order.take_profit_pct, price, direction),
        )

    def _citations(self, order: Order) -> list[dict[str, Any]]:
        return [
            {"fact": each.fact[:100], "cited": each.value, "is": self._context.facts.get(each.fact)}
            for each in order.evidence[:_MAX_CITATIONS]
        ]

    def _require_grounds(self, order: Order) -> None:
        if not order.evidence:
            raise _Unfit(Verdict.REFUSED, "evidence: the order cites no fact")
        for each in order.evidence:
            if each.fact not in self._context.facts:
                raise _Unfit(Verdict.REFUSED, f"evidence: there is no fact {each.fact[:100]!r}")
            if each.value is None and self._context.is_figure(each.fact):
                raise _Unfit(Verdict.REFUSED, f"evidence: {each.fact} is cited without its figure")
            if each.value is not None and not self._context.holds(each.fact, each.value):
                cause = f"{each.fact} is {self._context.facts[each.fact][:100]}, not {each.value:g}"
                raise _Unfit(Verdict.REFUSED, f"evidence: {cause}")


def _bare(action: str, reasoning: str) -> Intent:
    return Intent(action, reason=reasoning[:_MAX_REASONING])


def _level(name: str, percent: float | None, price: Decimal, direction: int) -> Decimal | None:
    """Models often write 0 for none."""
    if not percent:
        return None
    if not _LEAST_PERCENT <= percent < (100 if direction < 0 else 10_000):
        raise _Unfit(Verdict.ERROR, f"{name}: {percent:g}% from the price is no level")
    return price * (1 + direction * to_decimal(percent) / 100)
