"""Who has a second factor, and what the operator requires it for.

Turning it on ends the user's other sessions, so every session of such a user has passed it.
"""

import base64
import hmac
import time
from datetime import datetime

from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.hotp import HOTP
from django.conf import settings
from django.db import transaction

from accounts.access import Actor
from accounts.encryption import decrypt
from accounts.errors import Forbidden
from accounts.models import User

_STEP_SECONDS = 30
_DIGITS = 6


class SecondFactorNeeded(Forbidden):
    pass


def two_factor_since(user: User) -> datetime | None:
    apps = Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP)
    since: datetime | None = apps.values_list("created_at", flat=True).first()
    return since


def may_use_console(staff: User) -> bool:
    return "staff" not in settings.TWO_FACTOR_REQUIRED_FOR or bool(two_factor_since(staff))


def is_required_for_real_money() -> bool:
    return "live" in settings.TWO_FACTOR_REQUIRED_FOR


def require_for_real_money(actor: Actor) -> None:
    if not is_required_for_real_money():
        return
    needs = "On this server, real money needs two-factor login"
    if (since := two_factor_since(actor.user)) is None:
        raise SecondFactorNeeded(f"{needs}, and {actor.user.email} has not turned it on.")
    # Whoever knew only the password could have made an older one.
    if actor.token_created_at and actor.token_created_at < since:
        raise SecondFactorNeeded(f"{needs}, and this token is older than yours. Create a new one.")


@transaction.atomic
def use_code(user: User, code: str) -> Authenticator | None:
    """The app or the recovery codes that it came from. No code works twice."""
    code = "".join(code.replace("-", " ").split())
    if not (code.isascii() and code.isdigit()):
        return None
    for each in Authenticator.objects.select_for_update().filter(user=user):
        is_app = each.type == Authenticator.Type.TOTP
        if _use_app_code(each, code) if is_app else each.wrap().validate_code(code):
            return each
    return None


def _use_app_code(app: Authenticator, code: str) -> bool:
    """allauth notes used codes in Redis. This notes them in the row, so sign-in needs no Redis."""
    key = base64.b32decode(decrypt(app.data["secret"]))
    codes = HOTP(key, _DIGITS, SHA1())
    now, tolerance = int(time.time()) // _STEP_SECONDS, settings.MFA_TOTP_TOLERANCE
    for step in range(max(now - tolerance, app.data.get("used_step", 0) + 1), now + tolerance + 1):
        if hmac.compare_digest(codes.generate(step), code.encode()):
            app.data["used_step"] = step
            app.save(update_fields=["data"])
            return True
    return False
