from accounts import two_factor
from accounts.access import Actor
from brokers.models import BrokerAccount


def require_second_factor(actor: Actor, **accounts: object) -> None:
    """Before a person adds risk, if any account that matches holds real money.

    Nothing that halts or reduces may call it.
    """
    live = BrokerAccount.objects.within(actor.workspace_id).filter(is_live=True, **accounts)
    if two_factor.is_required_for_real_money() and live.exists():
        two_factor.require_for_real_money(actor)
