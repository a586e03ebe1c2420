"""A duty stays with its holder while that keeps asking for it, and then goes to the next to ask."""

from django.db.models.functions import Now

from accounts.cluster.models import Duty
from accounts.cluster.workers import process_name
from accounts.statements import run

_IS_FREE = "duty.holder = excluded.holder OR duty.until <= now()"
_ASK = f"""
    INSERT INTO accounts_duty AS duty (name, holder, until)
    VALUES (%s, %s, now() + make_interval(secs => %s))
    ON CONFLICT (name) DO UPDATE SET
        holder = CASE WHEN {_IS_FREE} THEN excluded.holder ELSE duty.holder END,
        until = CASE WHEN {_IS_FREE} THEN excluded.until ELSE duty.until END
    RETURNING holder
"""


def ask_for(duty: str, seconds: float) -> str:
    """Gives its holder's name, which may be this process's."""
    [(holder,)] = run(_ASK, duty, process_name(), seconds)
    return str(holder)


def give_up(duty: str) -> None:
    Duty.objects.filter(name=duty, holder=process_name()).update(until=Now())


def is_held(duty: str) -> bool:
    return Duty.objects.filter(name=duty, until__gt=Now()).exists()
