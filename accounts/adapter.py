"""Where Tradehelm departs from allauth's defaults."""

from typing import Any

import qrcode  # type: ignore[import-untyped]
from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from qrcode.image.svg import SvgPathFillImage  # type: ignore[import-untyped]

from accounts import encryption
from accounts.actions.invitations import open_invitation
from accounts.actions.signing_in import announce_session_ended
from accounts.actions.workspaces import create_own_workspace
from accounts.limits import MAX_EMAIL
from accounts.models import Invitation, User
from accounts.rate_limits import address_of, forget, refund, spend
from accounts.rates import Limit
from accounts.validators import Longest


def invitation_followed(request: HttpRequest) -> Invitation | None:
    """The one whose link brought a visitor to sign in, and to which they then go on."""
    onward = request.POST.get("next") or request.GET.get("next", "")
    return open_invitation(onward.removeprefix("/join/")) if onward.startswith("/join/") else None


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return not settings.SIGN_UP_NEEDS_INVITATION or bool(invitation_followed(request))

    def is_safe_url(self, url: str) -> bool:
        try:
            return bool(super().is_safe_url(url))
        except ValueError:  # It cannot be parsed.
            return False

    def clean_email(self, email: str) -> str:
        """allauth would cut a longer one down to somebody else's address."""
        Longest(MAX_EMAIL)(email)
        return email

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form)
        create_own_workspace(user)
        return user

    def authenticate(self, request: HttpRequest, **credentials: Any) -> Any:
        limits = _password_limits(request, credentials.get("email", ""))
        for each in limits:
            spend(*each)
        user = super().authenticate(request, **credentials)
        for each in limits if user else ():
            refund(*each)
        return user

    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        announce_session_ended(user)
        for each in _password_limits(context.request, user.email):
            forget(*each)

    def logout(self, request: HttpRequest) -> None:
        user = request.user
        super().logout(request)
        if isinstance(user, User):
            announce_session_ended(user)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """A stranger can name any address. Known and unknown ones are refused alike."""
        spend(Limit.EMAIL, email.lower())
        super().send_mail(template_prefix, email, context)


class TwoFactorAdapter(DefaultMFAAdapter):
    def build_totp_svg(self, url: str) -> str:
        """On white, since a scanner cannot read black on the dark theme."""
        return str(qrcode.make(url, image_factory=SvgPathFillImage).to_string(encoding="unicode"))

    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)


def _password_limits(request: HttpRequest, email: str) -> list[tuple[Limit, object]]:
    """The first is tight and the second loose, so that one stranger cannot lock a user out."""
    email = email.lower()
    return [(Limit.PASSWORD, (email, address_of(request))), (Limit.PASSWORD_ANYWHERE, email)]
