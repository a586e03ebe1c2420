"""What a launch asks for, whether it may, and the session that it opens."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from agents.models import Agent, Run
from agents.playbooks.choices import accounts_named
from agents.playbooks.config import DRAWDOWN_LIMITS, Config, Mode, loosened
from agents.playbooks.models import Session, StrategyVersion
from brokers.books import equity_of
from brokers.models import Book, BrokerAccount
from risk.mandates import set_playbook_limits
from risk.models import Guard

_TOLD = ("trading_context", "agent_key")


@dataclass(frozen=True)
class Launch:
    """With no playbook, it is the persona's default one."""

    playbook: StrategyVersion | None = None
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> Config:
        return Config.model_validate(self.config)

    @property
    def trades(self) -> bool:
        return self.playbook is None or self.playbook.trades

    def bind(self, book: Book) -> None:
        """A strategy that does not trade leaves the book's limits as they are."""
        if self.trades:
            set_playbook_limits(book, self.settings.limits)

    def accounts(self, agent: Agent) -> list[BrokerAccount]:
        accounts = accounts_named(agent, self.settings.connector_name)
        if len(accounts) > 1 and (self.playbook or self.settings.execution_mode == Mode.DRY_RUN):
            names = ", ".join(each.name for each in accounts)
            raise Invalid("connector_name", f"connector_name: choose one account of {names}.")
        return accounts


def seen_dry_runs(playbook: StrategyVersion) -> QuerySet[Session]:
    return Session.objects.filter(playbook=playbook, seen_by__isnull=False).order_by("-number")


def why_not_ready(playbook: StrategyVersion, config: Config) -> str:
    """Why it may not run for real yet."""
    needs = []
    if playbook.trades and config.risk_limits.max_position_size_quote is None:
        needs.append("it has risk_limits, with at least max_position_size_quote")
    if playbook.trades and not seen_dry_runs(playbook).exists():
        needs.append(f"a person has read a dry run of version {playbook.number} in the journal")
    return f"It trades, so it cannot run for real until {' and '.join(needs)}." if needs else ""


def require_ready(agent: Agent, launch: Launch, *, by_person: bool) -> None:
    playbook, settings = launch.playbook, launch.settings
    if playbook and (obstacle := why_not_ready(playbook, settings)):
        raise Conflict(obstacle)
    if by_person or not launch.trades:
        return
    accounts = launch.accounts(agent)
    guards = Guard.objects.filter(book__agent_id=agent.id, book__account__in=accounts)
    agreed = list(guards.values_list("playbook_limits", flat=True))
    if playbook:
        read = seen_dry_runs(playbook)[0]
        agreed += [playbook.settings.limits, read.settings.limits]
        same = [getattr(read.settings, name) == getattr(settings, name) for name in _TOLD]
        if not all(same) or accounts != [read.account]:
            raise Conflict(
                "Only a person may start it with another account, trading_context or agent_key "
                "than those of the dry run that was read."
            )
    if looser := {name for each in agreed for name in loosened(each, settings.limits)}:
        raise Conflict(
            f"Only a person may loosen {', '.join(sorted(looser))} beyond the last start's, the "
            "strategy's own, or those of the dry run that was read."
        )


def open_session(
    actor: Actor, agent: Agent, account: BrokerAccount, launch: Launch, run: Run | None = None
) -> Session:
    """Call it under the trading lock."""
    playbook, is_experiment = launch.playbook, launch.settings.execution_mode != Mode.LOOP
    last = agent.sessions.filter(is_experiment=is_experiment).aggregate(last=Max("number"))["last"]
    announce(agent.workspace_id, "journal")
    session: Session = Session.objects.create(
        workspace_id=agent.workspace_id,
        agent=agent,
        persona=agent.current_version,
        account=account,
        run=run,
        strategy_key=playbook.strategy.key if playbook else "",
        strategy_version=playbook.number if playbook else None,
        playbook=playbook,
        is_experiment=is_experiment,
        number=(last or 0) + 1,
        config=launch.config,
        started_by=actor.membership,
        peak_equity=_peak_of(run.book) if run else 0,
    )
    return session


def _peak_of(book: Book) -> Decimal:
    """Stopping and starting forgives no drawdown. Only resetting the breaker that it trips does."""
    watched = Session.objects.filter(
        run__book=book, config__risk_limits__has_any_keys=DRAWDOWN_LIMITS
    )
    earlier, equity = watched.order_by("created_at").last(), equity_of(book)
    return equity if earlier is None or earlier.is_paused else max(earlier.peak_equity, equity)


def dry_runs_under_way(agent: Agent) -> QuerySet[Session]:
    return agent.sessions.filter(run=None, finished_at=None)


def finish_dry_runs(sessions: QuerySet[Session], failure: str = "") -> int:
    unfinished = sessions.filter(finished_at=None)
    for workspace_id in unfinished.values_list("workspace_id", flat=True):
        announce(workspace_id, "journal")
    return unfinished.update(finished_at=timezone.now(), failure=failure)
