"""A tick on current prices. It feeds the bars that have closed since the last: usually one."""

from datetime import datetime

from django.utils import timezone

from accounts.locks import trading_lock
from accounts.statements import select
from accounts.tenancy import workspace_scope
from agents.runtime.lease import Lease, Rest
from agents.runtime.observation import Observation, Step
from agents.runtime.recording import Exchange, record, submit
from agents.runtime.warm import WarmAgent, warm_agent
from brokers.books import fresh_book
from market.feeds.condition import is_stale
from risk.dispatch import dispatch_later
from risk.live import catch_up
from risk.models import Notice


class FeedTick:
    def __init__(self, lease: Lease, seen: Observation) -> None:
        self._lease, self._run, self._seen = lease, lease.run, seen
        self._unrecorded: list[Exchange] = []
        self._untold: list[Notice] = []
        self._told: list[int] = []

    def work(self) -> None:
        self._seen.require_known_symbols()
        with warm_agent(self._run, self._lease.keep) as agent:
            self._work(agent)

    def _work(self, agent: WarmAgent) -> None:
        run, seen = self._run, self._seen
        if seen.may_have_fills:
            with trading_lock(run.workspace_id):
                self._catch_up()
                self._read_notices()
        elif seen.has_notices:
            with workspace_scope(run.workspace_id):
                self._read_notices()
        warming = [step for step in seen.steps if step.end <= run.created_at]
        if warming:
            self._warm_up(agent, warming)
        for step in seen.steps[len(warming) :]:
            exchanges = self._feed(agent, step)
            signals = [each for each in exchanges.items() if not each[1].is_plain_hold]
            if signals:
                self._propose(step, signals)
        self._record(seen.rest(), **{"output": agent.output} if agent.has_printed() else {})

    def _catch_up(self) -> None:
        run = self._run
        run.book = fresh_book(run.book_id)
        catch_up(run.book.account, run.context["symbols"])

    def _read_notices(self) -> None:
        self._untold = select(Notice, "book_id = %s ORDER BY id", self._run.book_id)

    def _warm_up(self, agent: WarmAgent, steps: list[Step]) -> None:
        bars = [bar for step in steps for bar in step.bars.values()]
        for bar, intent in zip(bars, agent.feed_together(bars, []), strict=True):
            self._unrecorded.append(Exchange(bar, [], intent))
        for step in steps:
            self._seen.pass_by(step)

    def _feed(self, agent: WarmAgent, step: Step) -> dict[int, Exchange]:
        news = self._news_by(step.end)
        callbacks = [(notice.method, notice.argument) for notice in news]
        self._told += [notice.pk for notice in news]
        exchanges = {}
        for index, bar in step.bars.items():
            exchanges[index] = Exchange(bar, callbacks, agent.feed(bar, callbacks))
            callbacks = []
        self._seen.pass_by(step)
        self._unrecorded += exchanges.values()
        return exchanges

    def _news_by(self, end: datetime) -> list[Notice]:
        """While it catches up, an agent hears of a fill no sooner than it sees that bar."""
        news = [
            notice
            for notice in self._untold
            if notice.method != "on_fill"
            or datetime.fromisoformat(notice.argument["timestamp"]) < end
        ]
        self._untold = [notice for notice in self._untold if notice not in news]
        return news

    def _propose(self, step: Step, signals: list[tuple[int, Exchange]]) -> None:
        run = self._run
        with trading_lock(run.workspace_id):
            self._record()
            self._catch_up()
            decisions = [
                submit(run, exchange, self._why_too_late(step, index) if exchange.enters else "")
                for index, exchange in sorted(signals, key=lambda each: each[1].enters)
            ]
            if any(decision.order for decision in decisions):
                dispatch_later(run.book.account)
            if step is not self._seen.steps[-1]:
                self._read_notices()

    def _why_too_late(self, step: Step, index: int) -> str:
        superseded = self._seen.streams[index].closed_through != step.end
        if superseded or is_stale(self._seen.calendar, step.end, timezone.now()):
            return "Its bar was old by the time that the agent saw it"
        return ""

    def _record(self, rest: Rest | None = None, **fields: str) -> None:
        record(self._lease, self._unrecorded, rest, self._told, **fields)
        self._unrecorded, self._told = [], []
