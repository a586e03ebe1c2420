"""Rate limits on the forms for signing in and up. Wrong passwords and codes have their own."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from accounts.errors import TooMany
from accounts.rate_limits import address_of, spend
from accounts.rates import Limit
from frontend.middleware import refusal_page

_BY_ADDRESS = {
    "account_login": Limit.LOGIN,
    "mfa_authenticate": Limit.LOGIN,
    "account_signup": Limit.SIGN_UP,
    "account_reset_password": Limit.RESET,
    "account_reset_password_from_key": Limit.RESET,
}


class AccountLimits(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        # allauth's forms take a PUT as they do a POST.
        if request.method in ("GET", "HEAD") or request.resolver_match is None:
            return None
        try:
            _count(request, request.resolver_match.view_name)
        except TooMany as refusal:
            return refusal_page(request, refusal)
        return None


def _count(request: HttpRequest, name: str) -> None:
    if name in _BY_ADDRESS:
        spend(_BY_ADDRESS[name], address_of(request))
    elif name == "admin:password_change" or (
        request.path.startswith("/accounts/") and name != "account_logout"
    ):
        spend(Limit.PROFILE, request.user.pk or address_of(request))
