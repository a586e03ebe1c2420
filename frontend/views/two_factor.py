"""allauth's pages for the second factor, with our own actions after each change."""

from typing import Any

from allauth.mfa.base.views import AuthenticateView, IndexView
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator

from accounts.actions import signing_in
from accounts.models import User
from accounts.two_factor import may_use_console


class Overview(IndexView):
    def get_context_data(self, **kwargs: Any) -> Any:
        required = settings.TWO_FACTOR_REQUIRED_FOR
        return super().get_context_data(**kwargs) | {"required_for": required}


@method_decorator(login_not_required, name="dispatch")
class AskForCode(AuthenticateView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # allauth would take it for a passkey's, which this site does not offer.
        if request.method == "POST" and "code" not in request.POST:
            return redirect(request.path)
        return super().dispatch(request, *args, **kwargs)


class TurnOn(ActivateTOTPView):
    def form_valid(self, form: Any) -> Any:
        response = super().form_valid(form)
        self.request.session.cycle_key()
        signing_in.note_two_factor_on(self.request.user, self.request.session.session_key)
        return response


class TurnOff(DeactivateTOTPView):
    def form_valid(self, form: Any) -> Any:
        response = super().form_valid(form)
        signing_in.note_two_factor_off(self.request.user)
        return response


class ReplaceCodes(GenerateRecoveryCodesView):
    def form_valid(self, form: Any) -> Any:
        response = super().form_valid(form)
        signing_in.note_new_recovery_codes(self.request.user)
        return response


def console_entrance(request: HttpRequest) -> HttpResponse:
    """In place of the console's own form, which would take a password and ask for no code."""
    if not (isinstance(request.user, User) and request.user.is_staff):
        raise PermissionDenied
    return redirect("admin:index" if may_use_console(request.user) else "mfa_index")
