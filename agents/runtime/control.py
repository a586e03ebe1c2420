"""Start, stop, kill and resume."""

from collections.abc import Callable
from uuid import UUID

from django.conf import settings
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import trading_lock
from agents.checks import params_to_run, syntax_problem
from agents.library.models import PinnedLibrary
from agents.library.pins import pin_library
from agents.models import Agent, AgentStatus, Run
from agents.playbooks.sessions import Launch, dry_runs_under_way, finish_dry_runs, open_session
from agents.runtime.lease import wake
from agents.runtime.placement import starting_point, symbols_on, terms_on, why_unfit
from agents.runtime.real_money import require_confirmation
from brokers.core.book import LONG
from brokers.core.events import Fill
from brokers.models import Book, BrokerAccount
from market.core.times import from_datetime
from risk import halts
from risk.breakers import reset_breakers
from risk.decisions import tell
from risk.dispatch import dispatch_later
from risk.halt_state import halt_covering
from risk.mandates import Mandate, grant, open_book
from risk.models import Halt, HaltScope
from risk.real_money import require_second_factor
from risk.withdrawal import withdraw_everything, withdraw_executors, withdraw_waiting_entries

# Each may refuse a start. They come from the apps above this one.
start_checks: list[Callable[[Agent, Launch], None]] = []


def start_agent(
    actor: Actor, agent_id: UUID, confirmation: str = "", launch: Launch | None = None
) -> Agent:
    """One run on each of its accounts. Each keeps the version that is current now.

    A `launch` comes from `agents.playbooks.actions.start`, which has checked it.
    """
    launch = launch or Launch()
    with trading_lock(actor.workspace_id):
        agent = _fetch(actor, agent_id)
        actor.require(Permission.TRADE)
        accounts = launch.accounts(agent)
        require_second_factor(actor, pk__in=[account.id for account in accounts])
        if agent.status == AgentStatus.RUNNING:
            raise Conflict("The agent is already running.")
        if obstacle := why_unable(agent, accounts):
            raise Conflict(obstacle)
        for check in start_checks:
            check(agent, launch)
        require_confirmation(agent, accounts, confirmation)
        library = pin_library(agent)
        # A stopped run may still be in its last tick, which must not trade beside the new one.
        agent.runs.update(epoch=F("epoch") + 1)
        for account in accounts:
            book = ready_book(agent, account)
            grant(actor, book, mandate_of(agent))
            launch.bind(book)
            run = _begin_run(agent, book, library)
            if agent.is_persona:
                open_session(actor, agent, account, launch, run)
        _set_status(agent, AgentStatus.RUNNING)
        summary = f"Started version {agent.version} of {agent.name}, as {agent.autonomy}"
        if playbook := launch.playbook:
            summary += f", on version {playbook.number} of {playbook.strategy.key}"
        audit.record(actor, "agent.start", summary, id=str(agent.id))
    return agent


def stop_agent(actor: Actor, agent_id: UUID) -> Agent:
    """Its current tick still counts. Positions, stops and loss counters stay."""
    with trading_lock(actor.workspace_id):
        agent = _fetch(actor, agent_id)
        actor.require(Permission.HALT)
        cause = f"{actor.user.email} stopped it"
        if was_dry := finish_dry_runs(dry_runs_under_way(agent), cause):
            summary = f"Stopped the dry run of {agent.name}"
            audit.record(actor, "agent.stop", summary, id=str(agent.id))
        if agent.status == AgentStatus.RUNNING:
            end_runs(agent.runs.all(), cause)
            books = Book.objects.within(actor.workspace_id).filter(agent_id=agent.id)
            withdraw_waiting_entries(books, "The agent was stopped")
            audit.record(actor, "agent.stop", f"Stopped {agent.name}", id=str(agent.id))
        elif agent.status != AgentStatus.STOPPED and not was_dry:
            raise Conflict(f"The agent is {agent.status}, not running.")
        return _fetch(actor, agent_id)


def kill_agent(actor: Actor, agent_id: UUID, *, flatten: bool = False) -> Agent:
    halts.kill(actor, *halt_target(actor, agent_id), flatten=flatten)
    return _fetch(actor, agent_id)


def resume_agent(actor: Actor, agent_id: UUID) -> Agent:
    agent = _fetch(actor, agent_id)
    if (halt := halt_of(agent)) and not Halt.objects.filter(target=agent.id).exists():
        raise Conflict(f"{halt}, so it is that which must be resumed.")
    halts.resume(actor, *halt_target(actor, agent_id))
    return _fetch(actor, agent_id)


def reset_agent_breakers(actor: Actor, agent_id: UUID) -> Agent:
    agent = _fetch(actor, agent_id)
    reset_breakers(actor, agent.id)
    return agent


def halt_target(actor: Actor, agent_id: object) -> tuple[HaltScope, UUID, str]:
    agent = _fetch(actor, agent_id)
    return HaltScope.AGENT, agent.id, agent.name


def mandate_of(agent: Agent) -> Mandate:
    return Mandate(agent.autonomy, agent.envelope, agent.goals)


def end_runs(runs: QuerySet[Run], ending: str, error_log: str = "") -> None:
    """Call it under the trading lock. An agent stops with its last run, and fails with any."""
    live = runs.filter(ended_at=None)
    agents = list(Agent.objects.filter(runs__in=live).distinct())
    _end(live, ending)
    for agent in agents:
        if error_log:
            _end(agent.runs.filter(ended_at=None), "Another run failed")
            _set_status(agent, AgentStatus.ERROR, error_log)
        elif not agent.runs.filter(ended_at=None).exists():
            _set_status(agent, AgentStatus.STOPPED)


def follow_halts(workspace_id: UUID) -> None:
    """End the runs that a halt covers, and keep each agent's status true to the halts."""
    agents = Agent.objects.within(workspace_id)
    killed = Halt.objects.within(workspace_id).values("target")
    concerned = agents.filter(
        status__in=[AgentStatus.RUNNING, AgentStatus.STOPPED, AgentStatus.HALTED]
    )
    for agent in concerned | agents.filter(id__in=killed):
        if cause := halt_of(agent):
            agent.runs.update(epoch=F("epoch") + 1)
            end_runs(agent.runs.all(), cause)
            # An account's halt stops the agent on its other accounts too.
            withdraw_everything(Book.objects.within(workspace_id).filter(agent_id=agent.id), cause)
            _set_status(agent, AgentStatus.HALTED)
        elif agent.status == AgentStatus.HALTED:
            _set_status(agent, AgentStatus.STOPPED)


def has_run(book: Book) -> bool:
    return bool(Run.objects.filter(book=book, ended_at=None).exists())


def halt_of(agent: Agent) -> str:
    account_ids = agent.accounts.values_list("id", flat=True)
    return halt_covering(agent.workspace_id, agent.id, *account_ids)


def _end(runs: QuerySet[Run], ending: str) -> None:
    wake(runs.exclude(awaits=None))  # The tick finds the run ended, and closes its sandbox.
    withdraw_executors(Book.objects.filter(pk__in=runs.values("book")), ending)
    runs.update(ended_at=Now(), ending=ending)


def _fetch(actor: Actor, agent_id: object) -> Agent:
    agent: Agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    return agent


def _set_status(agent: Agent, status: AgentStatus, error_log: str = "") -> None:
    agent.status, agent.error_log = status, error_log
    agent.save(update_fields=["status", "error_log"])
    announce(agent.workspace_id, "agent", id=str(agent.id))


def why_unable(agent: Agent, accounts: list[BrokerAccount]) -> str:
    if not settings.RUNTIME_ENABLED:
        return "Agents do not run on this server. Its operator sets TRADEHELM_RUNTIME_ENABLED=1."
    if halt := halt_of(agent):
        return f"{halt}. It must be resumed before the agent can start."
    if not accounts:
        return "The agent has no account. Choose one, or open a paper account."
    if problem := syntax_problem(agent.current_version.code):
        return f"The code does not parse. {problem}"
    return next(filter(None, (why_unfit(agent, account) for account in accounts)), "")


def ready_book(agent: Agent, account: BrokerAccount) -> Book:
    """Its book there, on its present terms. Call it under the trading lock."""
    symbols, terms = symbols_on(agent, account), terms_on(agent, account)
    capital = terms.capital if "capital" in agent.settings else None
    book = open_book(account, agent.id, agent.name, capital)
    book.settings, book.symbols, book.flattening = terms.to_json(), symbols, ""
    book.save(update_fields=["settings", "symbols", "flattening"])
    return book


def _begin_run(agent: Agent, book: Book, library: PinnedLibrary | None) -> Run:
    account, symbols = book.account, book.symbols
    _tell_of_positions(book)
    run: Run = Run.objects.create(
        workspace_id=agent.workspace_id,
        agent=agent,
        version=agent.current_version,
        library=library,
        book=book,
        settings=book.settings,
        context={
            "mode": "live" if account.is_live else "paper",
            "symbol": symbols[0],
            "symbols": symbols,
            "initial_capital": float(book.capital),
            **book.terms.told(),
            "params": params_to_run(agent.current_version.code, agent.params),
        },
        thinks=agent.is_persona,
        listens=agent.is_signal,
        due_at=Now(),
        **starting_point(agent, account),
    )
    wake(Run.objects.filter(pk=run.pk))
    if not account.is_paper:
        dispatch_later(account)  # It looks up the symbols' rules.
    return run


def _tell_of_positions(book: Book) -> None:
    """A new process remembers nothing, so it hears of each open position as of a fill."""
    book.notices.all().delete()
    for held in book.positions.all():
        action = "buy" if held.direction == LONG else "short"
        entry = (held.quantity, held.entry_price, held.entry_fee)
        signed = held.direction * held.quantity
        tell(
            book,
            Fill(from_datetime(held.entry_time), held.symbol, action, *entry, signed, book.cash),
        )
