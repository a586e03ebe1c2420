"""The market context: facts with ids, prepared in full before a model is asked."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.llm.quoting import untrusted
from agents.personas import indicators
from agents.personas.mask import Mask
from agents.personas.situation import Situation
from brokers.core.book import LONG
from brokers.core.sizing import free_capital
from market.core.times import iso_time
from memory.recall import Recall, Recalled
from risk.core.envelope import NUMERIC_LIMITS
from risk.core.goals import in_words, state_of

# A symbol's news and the economic calendar, as `outside_context` gives them.
Outside = Callable[[str], dict[str, Any]]
# Memories like a situation that is put in words.
Recollect = Callable[[str], Recall]

_BARS_SHOWN = 8
_MOST_MEMORIES = 15
_MEMORY_CHARACTERS = 400
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Context:
    """`facts` has each id's text. `situations` describes each symbol, for memory."""

    def __init__(self, seen: Situation, mask: Mask, outside: Outside, recollect: Recollect) -> None:
        self.facts: dict[str, str] = {}
        self.situations: dict[str, str] = {}
        # For people, and not for the model: a cause that varies would spoil a recorded reply.
        self.notices: list[str] = []
        self._seen, self._mask = seen, mask
        self._lines: list[str] = []
        self._overview()
        self._account()
        snapshots = [outside(symbol) for symbol in seen.symbols]
        for symbol, snapshot in zip(seen.symbols, snapshots, strict=True):
            self._symbol(symbol, snapshot["news"])
        if snapshots:
            self._calendar(snapshots[0]["calendar"])
        self._memories([recollect(words) for words in self.situations.values()])
        self.notices = list(dict.fromkeys(filter(None, self.notices)))

    @property
    def text(self) -> str:
        return "\n".join(self._lines).strip() + "\n"

    def is_figure(self, fact: str) -> bool:
        return bool(_NUMBER.fullmatch(self.facts[fact]))

    def holds(self, fact: str, figure: float) -> bool:
        """Whether the fact has that figure, as it stands or sensibly rounded."""
        text = _TIME.sub("", self.facts[fact])
        decimals = len(_plain(figure).partition(".")[2])
        numbers = (float(each.replace(",", "")) for each in _NUMBER.findall(text))
        return any(
            math.isclose(number, figure, rel_tol=1e-4)
            or (round(number, decimals) == figure and math.isclose(number, figure, rel_tol=0.05))
            for number in numbers
        )

    def _overview(self) -> None:
        seen = self._seen
        self._heading("Now")
        if not self._mask.blind:
            self._add("time", f"{seen.as_of:%A %Y-%m-%d %H:%M} UTC")
        self._add("symbols", ", ".join(map(self._mask.shown, seen.symbols)))
        self._add("bar_interval", seen.interval)
        cost = seen.terms.fee * 100 + seen.terms.market_bps / 100
        self._add("cost_per_fill_pct", float(cost))

    def _account(self) -> None:
        seen = self._seen
        equity, free = seen.book.equity(seen.prices), free_capital(seen.book, seen.prices)
        self._heading("Account")
        self._add("account.equity", float(equity))
        self._add("account.free_capital", float(free))
        self._add(
            "account.free_share_of_equity", _floored(float(free / equity)) if equity > 0 else 0
        )
        self._add("account.losses_in_a_row", seen.watch.consecutive_losses)
        if seen.breaker:
            self._add("account.breaker", "tripped, so entries are refused. Exits still work.")
        for name in NUMERIC_LIMITS:
            if limits := [envelope[name] for envelope in seen.envelopes if name in envelope]:
                self._add(f"limit.{name}", min(limits))
        figures = seen.watch.figures(len(seen.book.positions))
        for number, goal in enumerate(seen.goals, 1):
            value, state = figures[goal["metric"]], state_of(goal, figures).replace("_", " ")
            now = "" if value is None else f", now {_plain(value)}"
            kind = "hard" if goal["hard"] else "soft"
            self._add(f"goal.{number}", f"{in_words(goal)} ({kind}): {state}{now}")

    def _symbol(self, symbol: str, news: dict[str, Any]) -> None:
        seen, name, blind = self._seen, self._mask.shown(symbol), self._mask.blind
        bars, price = seen.history[symbol], float(seen.prices[symbol])
        scale = 100 / price if blind and price > 0 else 1
        figures = indicators.figures_of(bars, price, scale)
        self._heading(name + (" (prices are scaled so that the latest is 100)" if blind else ""))
        for key, value in figures.items():
            self._add(f"{name}.{key}", value)
        for back in range(min(_BARS_SHOWN, len(bars))):
            start, *prices, _ = (column.item(-1 - back) for column in bars.columns)
            when = "" if blind else f"{iso_time(start)[:16]} "
            ohlc = " ".join(f"{k} {_plain(v * scale)}" for k, v in zip("OHLC", prices, strict=True))
            self._add(f"{name}.bar_{back}_ago", when + ohlc)
        stance = self._position(symbol, scale)
        self._news(name, news)
        words = f"{symbol} is {indicators.in_words(figures)}. {stance}."
        headline = "" if blind or not news["items"] else f" News: {news['items'][0]['headline']}"
        self.situations[symbol] = words + headline

    def _position(self, symbol: str, scale: float) -> str:
        seen, name = self._seen, self._mask.shown(symbol)
        if waiting := [action for each, action in seen.unfilled if each == symbol]:
            self._add(f"{name}.unfilled_orders", ", ".join(sorted(waiting)))
        if (held := seen.book.positions.get(symbol)) is None:
            self._add(f"{name}.position", "none")
            return "No position"
        side, price = "long" if held.direction == LONG else "short", seen.prices[symbol]
        gain = float(held.direction * (price / held.entry_price - 1) * 100)
        self._add(f"{name}.position", side)
        self._add(f"{name}.position_value", float(held.exposure(price)))
        self._add(f"{name}.position_gain_pct", gain)
        for level in ("entry_price", "stop_loss", "take_profit"):
            if (value := getattr(held, level)) is not None:
                self._add(f"{name}.{level}", float(value) * scale)
        return f"Holding a {'winning' if gain >= 0 else 'losing'} {side}"

    def _news(self, name: str, news: dict[str, Any]) -> None:
        self._note("News", news)
        self._note("Summaries of news", news.get("digests", {}))
        self._add(f"{name}.news", "hidden" if self._mask.blind else _availability(news))
        for number, item in enumerate(() if self._mask.blind else news["items"], 1):
            digest = item.get("digest")
            mood = f"sentiment {_plain(digest['sentiment'])} " if digest else ""
            summary = digest["summary"] if digest else item["summary"]
            told = untrusted(filter(None, [item["source"], item["headline"], summary]))
            self._add(f"{name}.news_{number}", f"{item['time'][:16]} {mood}{told}")

    def _calendar(self, calendar: dict[str, Any]) -> None:
        self._heading("Economic calendar")
        self._note("Economic calendar", calendar)
        self._add("calendar", "hidden" if self._mask.blind else _availability(calendar))
        for number, event in enumerate(() if self._mask.blind else calendar["items"], 1):
            names = ("country", "event", "impact", "unit", "estimate", "actual", "previous")
            told = (f"{name} {event[name]}" for name in names if event[name] not in (None, ""))
            state = "released" if event["released"] else "upcoming"
            self._add(f"calendar.{number}", f"{event['time'][:16]} {state} {untrusted(told)}")

    def _memories(self, recalls: list[Recall]) -> None:
        self.notices += [each.notice for each in recalls]
        shown: set[str] = set()
        for layer, title in (
            ("lessons", "Your lessons"),
            ("recent", "Your recent trades"),
            ("episodes", "Similar situations of the last 30 days"),
        ):
            found = {each.key: each for recall in recalls for each in getattr(recall, layer)}
            fresh = [each for key, each in found.items() if key not in shown]
            if fresh := fresh[: _MOST_MEMORIES - len(shown)]:
                self._heading(title)
            for each in fresh:
                shown.add(each.key)
                self._add(f"memory.{len(shown)}", self._remembered(each))

    def _remembered(self, memory: Recalled) -> str:
        """Marked untrusted too: it may quote a headline, or reasoning that one has swayed."""
        days = (self._seen.clock - memory.time).days
        chose = f"You chose: {memory.action}. {memory.reasoning}" if memory.action else ""
        outcome = memory.outcome.text if memory.outcome else "not known yet"
        parts = [memory.text, chose, f"Outcome: {outcome}" if memory.action else ""]
        told = untrusted(self._mask.text(part)[:_MEMORY_CHARACTERS] for part in parts if part)
        return f"{days} days ago {told}"

    def _note(self, what: str, section: dict[str, Any]) -> None:
        if section.get("cause"):
            self.notices.append(f"{what}: {section['status']}. {section['cause']}")

    def _heading(self, title: str) -> None:
        self._lines += ["", f"# {title}"]

    def _add(self, fact: str, value: str | float) -> None:
        self.facts[fact] = value if isinstance(value, str) else _plain(value)
        self._lines.append(f"{fact} = {self.facts[fact]}")


def _plain(number: float) -> str:
    """Six significant digits, or every whole one, and never an exponent."""
    digits = max(6, len(f"{abs(number):.0f}"))
    return np.format_float_positional(float(number), digits, fractional=False, trim="-")


def _floored(share: float) -> float:
    """So that an entry of exactly this size fits."""
    return max(0, math.floor(share * 1_000) / 1_000)


def _availability(section: dict[str, Any]) -> str:
    if section["status"] == "available":
        return "available" if section["items"] else "nothing lately"
    return "incomplete" if section["status"] == "partial" else "unavailable"
