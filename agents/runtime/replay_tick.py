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
from risk.dispatch import dispatch_paper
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
            if alone and not notices.exists() and (quiet := quiet_bars_due(account, self._series)):
                return partial(self._decide_ahead, quiet, _footing(account))
            play_next_bar(account, self._series)
        return partial(self._decide, list(notices))

    def _decide(self, notices: list[Notice]) -> None:
        run = self._run
        notices = [] if run.next_bar < run.first_bar else notices
        exchange = self._feed(run.next_bar, [(each.method, each.argument) for each in notices])
        with trading_lock(run.workspace_id):
            decision = self._record([exchange], [notice.pk for notice in notices])
        self._send(decision)

    def _decide_ahead(self, most: int, footing: object) -> None:
        """Up to the agent's next signal, in one transaction, which is what makes a replay fast."""
        exchanges: list[Exchange] = []
        for place in range(self._run.next_bar, self._run.next_bar + most):
            exchanges.append(self._feed(place, []))
            if not exchanges[-1].is_plain_hold or self._is_over():
                break
        with trading_lock(self._run.workspace_id):
            account = self._account()
            if _footing(account) != footing:
                raise Overtaken
            play_quiet_bars(account, self._series, len(exchanges))
            decision = self._record(exchanges)
        self._send(decision)

    def _record(self, exchanges: list[Exchange], told: Sequence[int] = ()) -> Decision | None:
        """All but the last are plain holds. Its signal goes to the gate, after the warm-up."""
        run = self._run
        run.next_bar += len(exchanges)
        record(self._lease, exchanges, told=told)
        if exchanges[-1].is_plain_hold or run.next_bar <= run.first_bar:
            return None
        ended = run.next_bar == len(self._series)
        return submit(run, exchanges[-1], "The data ended before it could fill" if ended else "")

    def _feed(self, place: int, callbacks: list[Any]) -> Exchange:
        bar = AgentBar(**self._series.bar(place))
        return Exchange(bar, callbacks, self._agent.feed(bar, callbacks))

    def _send(self, decision: Decision | None) -> None:
        if decision and decision.order:
            dispatch_paper(*self._ids)


def _footing(account: BrokerAccount) -> object:
    """All that makes a stretch of bars quiet. A person's order or another agent would change it."""
    runs = Run.objects.filter(book__account=account, ended_at=None)
    return account.bars_played, account.orders.count(), list(runs.values_list("id"))
