"""What a run on real money needs before it starts, beyond what its account does."""

from decimal import Decimal

from accounts.errors import Conflict
from agents.checks import checked_terms
from agents.models import Agent
from brokers import books
from brokers.models import BrokerAccount
from risk.linked.actions import LIVE_PHRASE, is_live_phrase


def missing_settings(agent: Agent) -> list[str]:
    """They have no default here. A persona sizes its own orders."""
    needed = ("capital",) if agent.is_persona else ("capital", "sizing")
    return [name for name in needed if name not in agent.settings]


def first_order(agent: Agent, account: BrokerAccount) -> str:
    """How large it would be, in words."""
    terms = checked_terms({"max_positions": len(set(agent.symbols)) or 1} | agent.settings)
    book = account.books.filter(agent_id=agent.id).first()
    capital = books.equity_of(book) if book else terms.capital

    def money(amount: Decimal) -> str:
        return f"{amount:,.2f} {account.currency}"

    usual = money(capital / (terms.max_positions or 1) * terms.size)
    if agent.is_persona:
        size = f"what the model chooses, up to all {money(capital)} of its book"
    elif terms.sizing == "signal":
        size = f"its signal's quantity, up to {money(capital)}, or without one, {usual}"
    else:
        size = f"{usual}, of the {money(capital)} in its book"
    return f"Its first order on {account} would be for {size}, if its limits allow that."


def require_confirmation(agent: Agent, accounts: list[BrokerAccount], confirmation: str) -> None:
    live = [account for account in accounts if account.is_live]
    if live and (missing := missing_settings(agent)):
        raise Conflict(f"Real money has no default for {' or '.join(missing)}. Set that first.")
    if live and not is_live_phrase(confirmation):
        sizes = " ".join(first_order(agent, account) for account in live)
        raise Conflict(f'{sizes} To start it, give the confirmation "{LIVE_PHRASE}".')
