"""A code agent's tick on a replay account."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from accounts.locks import trading_lock
from agents.models import Run
from agents.runtime.recording import Exchange, record, submit
from agents.runtime.replay_clock import ReplayTurns
from agents.runtime.warm import warm_agent
from agents.sandbox.session import AgentBar
from brokers.models import BrokerAccount
from risk.core.gate import Verdict
from risk.dispatch import dispatch_paper
from risk.executors.state import active_on
from risk.models import Decision, Notice
from risk.replay import play_next_bar, play_quiet_bars, quiet_bars_due


class Overtaken(Exception):
    """The agent saw bars that now cannot be played as they were, so its process is rebuilt."""


class ReplayTick(ReplayTurns):
    def work(self) -> None:
        with warm_agent(self._run, self._lease.keep) as self._agent:
            self._release(self._play(), output=self._agent.output)

    def _next_turn(
        self, account: BrokerAccount, *, is_played: bool, alone: bool
    ) -> Callable[[], None]:
        notices = self._run.book.notices.order_by("id")
        if not is_played:
            if (
                alone
                and not notices.exists()
                and (quiet := quiet_bars_due(account, self._timeline))
            ):
                quiet = min(quiet, self._reports.due_after - account.bars_played)
                return partial(self._decide_ahead, quiet, _footing(account))
            play_next_bar(account, self._timeline)
        return partial(self._decide, list(notices))

    def _decide(self, notices: list[Notice]) -> None:
        run = self._run
        notices = [] if run.next_bar < run.first_bar else notices
        step = self._feed(run.next_bar, [(each.method, each.argument) for each in notices])
        with trading_lock(run.workspace_id):
            decisions = self._record([step], [notice.pk for notice in notices] if step else ())
        self._send(decisions)

    def _decide_ahead(self, most: int, footing: object) -> None:
        """Up to the agent's next signal, in one transaction, which is what makes a replay fast."""
        steps: list[list[Exchange]] = []
        for place in range(self._run.next_bar, self._run.next_bar + most):
            steps.append(self._feed(place, []))
            if not all(each.is_plain_hold for each in steps[-1]) or self._is_over():
                break
        with trading_lock(self._run.workspace_id):
            account = self._account()
            if _footing(account) != footing:
                raise Overtaken
            play_quiet_bars(account, self._timeline, len(steps))
            decisions = self._record(steps)
        self._send(decisions)

    def _record(self, steps: list[list[Exchange]], told: Sequence[int] = ()) -> list[Decision]:
        """All but the last have plain holds. Its signals go to the gate, after the warm-up."""
        run = self._run
        run.next_bar += len(steps)
        record(self._lease, [exchange for step in steps for exchange in step], told=told)
        if run.next_bar <= run.first_bar:
            return []
        signals = (each for each in steps[-1] if not each.is_plain_hold)
        return [self._submit(each) for each in sorted(signals, key=lambda each: each.enters)]

    def _submit(self, exchange: Exchange) -> Decision:
        run, timeline = self._run, self._timeline
        if timeline.last_steps[exchange.bar.symbol] >= run.next_bar:
            return submit(run, exchange)
        # An agent that goes on with other symbols hears no refusal, as in a backtest.
        verdict = Verdict.EXPIRED if run.next_bar == len(timeline) else Verdict.HELD
        return submit(run, exchange, "The data ended before it could fill", verdict)

    def _feed(self, place: int, callbacks: list[Any]) -> list[Exchange]:
        """The bars that the run's symbols have at this step. The first takes the callbacks."""
        exchanges = []
        for symbol in self._run.context["symbols"]:
            if (row := self._timeline.row_at(symbol, place)) is not None:
                bar = AgentBar(**self._timeline.series[symbol].bar(row))
                exchanges.append(Exchange(bar, callbacks, self._agent.feed(bar, callbacks)))
                callbacks = []
        return exchanges

    def _send(self, decisions: list[Decision]) -> None:
        if any(decision.order for decision in decisions):
            dispatch_paper(*self._ids)


def _footing(account: BrokerAccount) -> object:
    """All that makes a stretch of bars quiet. A person's order or another agent would change it."""
    runs = Run.objects.filter(book__account=account, ended_at=None)
    work = (account.orders.count(), len(active_on(account.id)))
    return account.bars_played, work, list(runs.values_list("id"))
