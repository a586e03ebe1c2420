"""A workspace to look around in, made by the actions that a user would take."""

import secrets
from typing import NamedTuple

from accounts.access import Actor
from accounts.actions.users import ensure_user
from accounts.actions.workspaces import create_own_workspace, rename_workspace
from accounts.models import Workspace
from accounts.tenancy import workspace_scope
from agents.actions import create_agent, update_agent
from agents.models import Agent, AgentStatus
from agents.runtime.control import start_agent
from agents.starters import STARTERS
from backtests.actions import start_backtest
from backtests.models import UNFINISHED, Backtest
from backtests.validation.actions import start_optimisation
from backtests.validation.models import Optimisation
from brokers.actions import accounts_of, create_paper_account
from market.models import Dataset
from risk.consent import accept_disclaimer, current_disclaimer

# The domain is reserved, so the address can be nobody's own.
EMAIL = "demo@tradehelm.example"
_CAPITAL = 10_000
_ENVELOPE = {
    "max_daily_loss_pct": 15,
    "max_open_exposure": 50_000,
    "max_position_size": 50_000,
    "max_leverage": 1,
    "max_consecutive_losses": 15,
    "max_orders_per_hour": 10,
}


class _Example(NamedTuple):
    name: str
    starter: str
    sample: str
    params: dict[str, int]


_EXAMPLES = (
    _Example("Crossover", "sma_crossover", "ibm", {}),
    _Example("Breakout", "breakout", "aapl", {"lookback": 10, "trend": 10}),
    _Example("Dip buyer", "rsi_mean_reversion", "msft", {"period": 5}),
)


def prepare_demo() -> tuple[Actor, str]:
    """Also gives a new password. A demo that exists keeps all that its user changed."""
    user, password = ensure_user(EMAIL), secrets.token_urlsafe(12)
    user.set_password(password)
    user.save(update_fields=["password"])
    actor = Actor(create_own_workspace(user))
    with workspace_scope(actor.workspace_id):
        if not (Agent.objects.exists() or accounts_of(actor).exists()):
            _furnish(actor)
    return actor, password


def is_calculating(actor: Actor) -> bool:
    with workspace_scope(actor.workspace_id):
        kinds = (Backtest, Optimisation)
        return any(kind.objects.filter(status__in=UNFINISHED).exists() for kind in kinds)


def running_agents(actor: Actor) -> int:
    with workspace_scope(actor.workspace_id):
        return int(Agent.objects.filter(status=AgentStatus.RUNNING).count())


def _furnish(actor: Actor) -> None:
    # The operator asked for it, and the default plan may have no room for it.
    Workspace.objects.filter(pk=actor.workspace_id).update(plan=None)
    rename_workspace(actor, "Demo")
    accept_disclaimer(actor, current_disclaimer().version)
    datasets = [Dataset.objects.get(sample=each.sample) for each in _EXAMPLES]
    account = create_paper_account(
        actor,
        "Replay of 2000 to 2013",
        datasets=[each.id for each in datasets],
        cash=_CAPITAL * len(_EXAMPLES),
        bars_per_second=1,
    )
    for example, dataset in zip(_EXAMPLES, datasets, strict=True):
        starter = STARTERS[example.starter]
        agent = create_agent(
            actor,
            example.name,
            description=starter.summary,
            code=starter.code,
            params=example.params,
            settings={"capital": _CAPITAL, "size": 0.5},
        )
        terms = {"accounts": [account.id], "symbols": [dataset.symbol], "envelope": _ENVELOPE}
        update_agent(actor, agent.id, trading=terms | {"autonomy": "full_auto"})
        start_backtest(actor, agent.id, dataset.id)
        if example.starter == "sma_crossover":
            space = {"fast": "5:20:5", "slow": "30:90:20"}
            start_optimisation(actor, agent.id, dataset.id, space=space)
        start_agent(actor, agent.id)
