"""How far each version has come: backtested, validated, on paper, live."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from accounts.errors import Conflict
from agents.checks import params_to_run
from agents.library.pins import library_digest
from agents.models import Agent, AgentVersion
from backtests.evolution.gates import is_validation
from backtests.evolution.models import Candidate
from backtests.models import Backtest, BacktestStatus
from backtests.validation.attempts import substance_of
from backtests.validation.models import Optimisation

STEPS = ("backtested", "validated", "on_paper", "live")


@dataclass
class Standing:
    """Of one substance. The ids are of the latest evidence."""

    backtest: UUID | None = None
    optimisation: UUID | None = None
    cycle: UUID | None = None
    paper_spans: list[tuple[datetime, datetime]] = field(default_factory=list)
    live: bool = False

    @property
    def backtested(self) -> bool:
        return bool(self.backtest) or self.validated

    @property
    def validated(self) -> bool:
        return bool(self.optimisation or self.cycle)

    @property
    def on_paper(self) -> bool:
        return bool(self.paper_spans)

    @property
    def paper_days(self) -> int:
        """Whole days by the wall clock. Time on several accounts at once counts once."""
        total, reached = timedelta(0), None
        for start, end in sorted(self.paper_spans):
            start = max(start, reached or start)
            total, reached = total + max(end - start, timedelta(0)), max(end, start)
        return total.days

    @property
    def steps(self) -> list[str]:
        return [step for step in STEPS if getattr(self, step)]


class Record:
    """An agent's evidence. Synthetic prices and replays are none."""

    def __init__(
        self, agent: Agent, playbook_id: UUID | None = None, *, exact: bool = False
    ) -> None:
        """If `exact`, only runs of that playbook, or of none, count."""
        self._agent = agent
        self._by_substance = defaultdict[str, Standing](Standing)
        self._by_version = defaultdict[UUID, set[str]](set)
        self._versions = agent.versions.in_bulk()
        done = Backtest.objects.filter(version__agent=agent, status=BacktestStatus.DONE)
        real = done.exclude(dataset__synthetic=True).exclude(
            further_datasets__dataset__synthetic=True
        )
        for key, *what in self._rows(real, "id", "params"):
            self._of(*what).backtest = key
        robust = Optimisation.objects.filter(version__agent=agent, report__verdict="robust")
        for key, *what in self._rows(robust.filter(synthetic=False), "id", "report__best__params"):
            self._of(*what).optimisation = key
        passed = Candidate.objects.filter(cycle__agent=agent, cycle__synthetic=False, passed=True)
        for key, substance, version_id, metrics in passed.order_by("id").values_list(
            "cycle", "substance", "cycle__version", "metrics"
        ):
            if not (metrics and is_validation(metrics)):
                continue
            self._by_substance[substance].cycle = key
            if not agent.is_persona:
                self._by_version[version_id].add(substance)
        runs = agent.runs.filter(book__account__replay=None)
        if exact and agent.is_persona:
            runs = runs.filter(session__playbook=playbook_id)
        columns = ("book__account__is_live", "created_at", "ended_at", "context__params")
        for is_live, start, end, *what in self._rows(runs, *columns):
            standing = self._of(*what)
            standing.live |= is_live
            standing.paper_spans += [] if is_live else [(start, end or timezone.now())]

    def present(self) -> Standing:
        """Of what would run now: the latest version, with its parameters and what it loads."""
        agent, version = self._agent, self._agent.current_version
        try:
            params, library = params_to_run(version.code, agent.params), library_digest(agent)
        except Conflict:
            return Standing()
        return self._by_substance[substance_of(version, params, library)]

    def steps_of(self, version: AgentVersion) -> list[str]:
        """An earlier version of code has the steps that it reached with any parameters."""
        if version.number == self._agent.version:
            return self.present().steps
        whole = self._versions[version.id]
        own = {substance_of(whole, {}, None)} if whole.prompt else self._by_version[version.id]
        reached = {step for each in own for step in self._by_substance[each].steps}
        return [step for step in STEPS if step in reached]

    def _of(self, params: dict[str, Any], version_id: UUID, library: str | None) -> Standing:
        substance = substance_of(self._versions[version_id], params, library)
        self._by_version[version_id].add(substance)
        return self._by_substance[substance]

    @staticmethod
    def _rows(rows: Any, *columns: str) -> Any:
        return rows.order_by("created_at").values_list(*columns, "version", "library__sha256")
