"""What a launch asks for, whether it may, and the session that it opens."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from agents.models import Agent, Run
from agents.playbooks.choices import accounts_named
from agents.playbooks.config import Config, Mode, loosened
from agents.playbooks.models import Session, StrategyVersion
from brokers.books import equity_of
from brokers.models import BrokerAccount


@dataclass(frozen=True)
class Launch:
    """With no playbook, it is the persona's default one."""

    playbook: StrategyVersion | None = None
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> Config:
        return Config.model_validate(self.config)

    @property
    def limits(self) -> dict[str, float]:
        """For the gate. A strategy that does not trade leaves the book alone."""
        return self.settings.limits if self.playbook is None or self.playbook.trades else {}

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


def require_ready(launch: Launch, *, by_person: bool) -> None:
    if (playbook := launch.playbook) is None or not playbook.trades:
        return
    if obstacle := why_not_ready(playbook, launch.settings):
        raise Conflict(obstacle)
    if by_person:
        return
    for agreed in (playbook.settings, seen_dry_runs(playbook)[0].settings):
        if looser := loosened(agreed, launch.settings):
            raise Conflict(
                f"Only a person may loosen {', '.join(looser)} beyond the strategy's own, or "
                "beyond the dry run that was read."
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
        peak_equity=equity_of(run.book) if run else 0,
    )
    return session


def dry_runs_under_way(agent: Agent) -> QuerySet[Session]:
    return agent.sessions.filter(run=None, finished_at=None)


def finish_dry_runs(sessions: QuerySet[Session], failure: str = "") -> int:
    unfinished = sessions.filter(finished_at=None)
    for workspace_id in unfinished.values_list("workspace_id", flat=True):
        announce(workspace_id, "journal")
    return unfinished.update(finished_at=timezone.now(), failure=failure)
