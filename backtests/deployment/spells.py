"""Positions from entry to exit, paired between a run and its backtest."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from brokers.core.book import Position, Trade

STILL_OPEN = "still_open"


@dataclass(frozen=True)
class Spell:
    """Its prices are averages over its exits. What is still open counts at the last close."""

    symbol: str
    side: str
    entry_time: int
    exit_time: int
    quantity: float
    entry_price: float
    exit_price: float
    pnl: float
    fees: float
    exit_reason: str

    @property
    def direction(self) -> int:
        return 1 if self.side == "long" else -1


Pair = tuple[Spell | None, Spell | None]


def as_trade(held: Position, time: int, price: Decimal) -> Trade:
    gain = held.signed_quantity * (price - held.entry_price) * held.rate
    side = "long" if held.direction > 0 else "short"
    return Trade(
        *(held.symbol, side, held.entry_time, time, held.quantity, held.entry_price, price),
        *(gain - held.entry_fee, held.entry_fee, STILL_OPEN, "", None, None),
    )


def spells_of(trades: Iterable[Trade]) -> list[Spell]:
    parts = defaultdict(list)
    for each in trades:
        parts[each.symbol, each.side, each.entry_time].append(each)
    spells = []
    for key, own in parts.items():
        quantity = sum(each.quantity for each in own)
        entry = sum(each.quantity * each.entry_price for each in own) / quantity
        exit_ = sum(each.quantity * each.exit_price for each in own) / quantity
        amounts = (float(quantity), float(entry), float(exit_))
        pnl, fees = float(sum(t.pnl for t in own)), float(sum(t.fees for t in own))
        spells.append(Spell(*key, own[-1].exit_time, *amounts, pnl, fees, own[-1].exit_reason))
    return sorted(spells, key=lambda each: each.entry_time)


def paired(expected: Mapping[Spell, Hashable], actual: Mapping[Spell, Hashable]) -> list[Pair]:
    """Each spell comes with the signal that opened it, if one is known. In order of entry."""
    # However late it was filled, a signal's position belongs with that of its backtest.
    made_by = {signal: each for each, signal in actual.items()}
    twins = {each: made_by.pop(signal) for each, signal in expected.items() if signal in made_by}
    taken = set(twins.values())
    rest = _overlapping(
        [each for each in expected if each not in twins],
        [each for each in actual if each not in taken],
    )
    pairs: list[Pair] = [*twins.items(), *rest]
    return sorted(pairs, key=lambda pair: min(each.entry_time for each in pair if each))


def _overlapping(expected: list[Spell], actual: list[Spell]) -> Iterator[Pair]:
    """Two are a pair if they hold the same side of a symbol at some time."""
    waiting = defaultdict(list)
    for each in actual:
        waiting[each.symbol, each.side].append(each)
    for each in expected:
        own = waiting[each.symbol, each.side]
        while own and own[0].exit_time <= each.entry_time != own[0].entry_time:
            yield None, own.pop(0)
        overlaps = own and own[0].entry_time < max(each.exit_time, each.entry_time + 1)
        yield each, own.pop(0) if overlaps else None
    yield from ((None, each) for own in waiting.values() for each in own)
