"""Replays a run's signals on its own bars, as a backtest, and explains each difference."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any

from django.db.models import Q, Sum

from agents.models import Run
from backtests.deployment.bars import bars_of, began_at, closing_times
from backtests.deployment.spells import STILL_OPEN, Spell, as_trade, paired, spells_of
from backtests.engine.feed import Feed
from backtests.engine.replay import Replay
from brokers import books
from brokers.core.book import Trade
from brokers.core.costly import simulator_for
from brokers.core.intents import ENTRIES, EXITS
from brokers.core.money import to_decimal
from brokers.core.terms import Terms
from brokers.models import Fill, Origin
from market.core.times import from_datetime, iso_time, to_datetime
from risk.core.gate import Verdict
from risk.decisions import intent_from
from risk.models import Decision

CAUSES = {
    "slippage": "It filled at another price than the backtest assumes.",
    "delay": "It was sent later, when the price had moved.",
    "fees": "It paid other fees.",
    "refusal": "The gate, a person or the broker did not let the order through.",
    "missed_bar": "The agent saw the bar too late to act on it.",
    "intervention": "A person, the platform or an executor traded, and not a signal.",
    "size": "It had another quantity, mostly because the equity differed.",
    "knock_on": "An earlier difference left the two with other positions.",
    "other": "Borrowing, funding or a change of currency.",
}
_NOTHING = 0.005


def drift_of(run: Run) -> dict[str, Any]:
    """Each trade's causes add up to its difference. Call it in the workspace's scope."""
    all_series = bars_of(run)
    trades = _Comparison(run, Feed(all_series)).trades() if all_series else []
    totals = {name: sum(each["causes"].get(name, 0) for each in trades) for name in CAUSES}
    expected, actual = (
        sum(each[side]["pnl"] for each in trades if each[side]) for side in ("backtest", "run")
    )
    return {
        "bars": sum(map(len, all_series)),
        "since": min((to_datetime(each.time.item(0)) for each in all_series), default=None),
        "backtest_pnl": expected,
        "run_pnl": actual,
        "difference": actual - expected,
        "causes": {name: total for name, total in totals.items() if abs(total) >= _NOTHING},
        "trades": trades,
    }


class _Comparison:
    def __init__(self, run: Run, feed: Feed) -> None:
        self._run, self._feed, self._book = run, feed, run.book
        self._starts, self._began = feed.times.tolist(), began_at(run)
        closes = closing_times(run) if self._book.account.feed else {}
        # On a replay, a bar has closed by the clock that shows its start.
        self._closes = [closes.get(start, start) for start in self._starts]
        # A feed's oldest bars are dropped.
        self._began = max(self._began, to_datetime(self._closes[0]))
        self._end = max(self._closes[-1], self._starts[-1] + 1)
        later = run.agent.runs.filter(book=self._book, created_at__gt=run.created_at)
        following = later.order_by("created_at").first()
        decisions = Decision.objects.filter(book=self._book, created_at__gte=run.created_at)
        if following:
            decisions = decisions.filter(created_at__lt=following.created_at)
        self._decisions = list(decisions.select_related("order").order_by("seq"))
        fills = Fill.objects.filter(order__in=decisions.values("order"))
        by_order = {each.order_id: each for each in self._decisions}
        filled = ((by_order[key], time) for key, time in fills.values_list("order", "time"))
        # Which decision made the fills of a symbol at a time.
        self._fillers = {
            (by.symbol, from_datetime(time), by.action in ENTRIES): by for by, time in filled
        }
        self._entry_times = defaultdict[str, list[int]](list)
        for symbol, time, is_entry in sorted(self._fillers):
            if is_entry:
                self._entry_times[symbol].append(time)
        self._signals = defaultdict[tuple[str, bool], list[tuple[int, Decision]]](list)

    def trades(self) -> list[dict[str, Any]]:
        expected, actual = spells_of(self._replayed()), spells_of(self._actual())
        pairs = paired(
            {each: self._signal_of(each, is_entry=True) for each in expected},
            {each: self._fillers[each.symbol, each.entry_time, True] for each in actual},
        )
        return [self._explained(*pair) for pair in pairs]

    def _replayed(self) -> list[Trade]:
        earlier = self._book.trades.filter(exit_time__lte=self._began)
        capital = self._book.capital + (earlier.aggregate(total=Sum("pnl"))["total"] or 0)
        terms = replace(Terms.parse(self._run.settings), capital=max(capital, Decimal("0.01")))
        self._terms = terms
        # No data ends here, so what is open stays open, as in the run.
        endless = dict.fromkeys(self._feed.symbols, self._end + 1)
        replay = Replay(self._feed, terms, simulator_for(terms, endless))
        steps = [(self._step_of(each), each) for each in self._decisions if self._is_signal(each)]
        for step, each in sorted(steps, key=lambda pair: pair[0]):
            if step >= 0 and not self._is_asking_again(each, replay, step):
                replay.signal(step, each.symbol, intent_from(each.intent))
                if each.action in (*ENTRIES, *EXITS):
                    self._signals[each.symbol, each.action in ENTRIES].append((step, each))
        replay.close_before(len(self._feed))
        still_open = replay.simulator.book.positions.values()
        return [*replay.simulator.trades, *map(self._marked, still_open)]

    def _is_asking_again(self, decision: Decision, replay: Replay, step: int) -> bool:
        """A persona repeats an entry that did not fill. In a backtest it would see the position."""
        earlier = self._signals[decision.symbol, True]
        if not (self._run.thinks and decision.action in ENTRIES and earlier):
            return False
        replay.reach(step)
        since, until = from_datetime(earlier[-1][1].time), from_datetime(decision.time)
        filled = self._entry_times[decision.symbol]
        none_between = bisect_left(filled, since) == bisect_right(filled, until)
        return decision.symbol in replay.simulator.book.positions and none_between

    def _actual(self) -> list[Trade]:
        """The positions that were opened within its bars."""
        own = Q(entry_time__gte=self._began, symbol__in=self._feed.symbols)
        closed = [
            Trade._make((*row[:2], *map(from_datetime, row[2:4]), *row[4:]))
            for row in self._book.trades.filter(own).order_by("id").values_list(*Trade._fields)
        ]
        held = [
            p for p in books.load(self._book).positions.values() if p.symbol in self._feed.tracks
        ]
        return [
            each
            for each in [*closed, *map(self._marked, held)]
            if (each.symbol, each.entry_time, True) in self._fillers and each.entry_time < self._end
        ]

    def _marked(self, held: Any) -> Trade:
        price = to_decimal(self._feed.tracks[held.symbol].mark.item(-1))
        return as_trade(held, max(self._end, held.entry_time), price)

    def _is_signal(self, decision: Decision) -> bool:
        """A backtest has no resting orders, and refuses a persona's unfit ones just the same."""
        is_unfit = self._run.thinks and decision.intent.keys() <= {"action", "reason"}
        return (
            decision.origin == Origin.AGENT
            and decision.symbol in self._feed.tracks
            and not (decision.executor_id or decision.intent.get("price"))
            and not (is_unfit and decision.verdict in (Verdict.REFUSED, Verdict.ERROR))
        )

    def _step_of(self, decision: Decision) -> int:
        """Code's decisions bear their bar's start, and others' the time that they were made."""
        times = self._starts if self._run.kind == "code" else self._closes
        return bisect_right(times, from_datetime(decision.time)) - 1

    def _explained(self, expected: Spell | None, actual: Spell | None) -> dict[str, Any]:
        causes = defaultdict[str, float](float)
        difference = (actual.pnl if actual else 0) - (expected.pnl if expected else 0)
        notes = []
        if expected and actual:
            for is_entry in (True, False):
                notes.append(self._add_leg(causes, expected, actual, is_entry=is_entry))
            gain = expected.direction * (expected.exit_price - expected.entry_price)
            causes["size"] += (actual.quantity - expected.quantity) * gain
            causes["fees"] += expected.fees - actual.fees
            causes["other"] += difference - sum(causes.values())
        elif expected:
            cause, note = self._hindrance(self._signal_of(expected, is_entry=True))
            causes[cause or "knock_on"], notes = difference, [note]
        elif actual:
            by = self._fillers[actual.symbol, actual.entry_time, True]
            causes["knock_on" if self._is_signal(by) else "intervention"] = difference
        is_paired = expected and actual
        return {
            "backtest": expected and _plain(expected),
            "run": actual and _plain(actual),
            "difference": difference,
            "causes": {k: v for k, v in causes.items() if abs(v) >= _NOTHING or not is_paired},
            "notes": [*filter(None, notes)],
        }

    def _add_leg(
        self, causes: dict[str, float], expected: Spell, actual: Spell, *, is_entry: bool
    ) -> str:
        """Splits a price's difference into the market's move, and the distance from the market."""
        (planned, price), (time, got) = (
            (s.entry_time, s.entry_price) if is_entry else (s.exit_time, s.exit_price)
            for s in (expected, actual)
        )
        buying = expected.direction * (1 if is_entry else -1)
        by = self._fillers.get((actual.symbol, time, is_entry))
        cause, note = self._hindrance(self._signal_of(expected, is_entry=is_entry))
        if (by and not self._is_signal(by)) or (time >= self._end and self._run.ended_at):
            cause, note = "intervention", by.reasoning if by else "The run had stopped."
        # The market's price for each, without slippage.
        then = price / (1 + buying * float(self._terms.market_bps) / 10_000)
        step = bisect_right(self._starts, time) - 1
        if not is_entry and STILL_OPEN in (expected.exit_reason, actual.exit_reason):
            then, now = price, got
        elif by and by.order and by.order.quoted and (by.order.at_once or self._book.account.feed):
            now = float(by.order.quoted)
        elif step == bisect_right(self._starts, planned) - 1 and not cause:
            now = then
        elif by and self._terms.fill != "close" and cause != "intervention":
            now = self._feed.tracks[actual.symbol].open.item(step)
        else:
            then, now = price, got
        timing = buying * actual.quantity * (then - now)
        causes[cause or ("delay" if by else "knock_on")] += timing
        causes["slippage"] += buying * actual.quantity * (price - got) - timing
        return note

    def _signal_of(self, expected: Spell, *, is_entry: bool) -> Decision | None:
        """The one that the backtest filled, if a signal and not a stop made this leg."""
        time = expected.entry_time if is_entry else expected.exit_time
        if not is_entry and expected.exit_reason in ("stop_loss", "take_profit", STILL_OPEN):
            return None
        signals = self._signals[expected.symbol, is_entry]
        last = bisect_right(self._starts, time) - (1 if self._terms.fill == "close" else 2)
        place = bisect_right(signals, last, key=lambda pair: pair[0])
        return signals[place - 1][1] if place else None

    @staticmethod
    def _hindrance(decision: Decision | None) -> tuple[str, str]:
        """The cause and its reason. Empty if the signal went through, or had nothing to do."""
        if decision is None or decision.verdict == Verdict.HELD:
            return "", ""
        if order := decision.order:
            if order.filled:
                return "", ""
            cause = "delay" if order.is_open else "refusal"
            return cause, f"The order is {order.status}. {order.cause}".strip()
        is_late = decision.verdict == Verdict.EXPIRED and decision.expires_at is None
        cause = "delay" if decision.verdict == Verdict.PENDING else "refusal"
        note = f"The signal was {decision.verdict}. {decision.reason}".strip()
        return "missed_bar" if is_late else cause, note


def _plain(spell: Spell) -> dict[str, Any]:
    ended = None if spell.exit_reason == STILL_OPEN else iso_time(spell.exit_time)
    return asdict(spell) | {"entry_time": iso_time(spell.entry_time), "exit_time": ended}
