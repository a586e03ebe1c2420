from typing import Any

from allauth.account.forms import SignupForm
from allauth.core import context
from allauth.mfa.base.forms import AuthenticateForm, ReauthenticateForm
from django import forms
from django.conf import settings

from accounts.adapter import invitation_followed
from accounts.encryption import Undecryptable
from accounts.models import User
from accounts.rate_limits import refund, spend
from accounts.rates import Limit
from accounts.two_factor import use_code


class SignUpForm(SignupForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._invitation = invitation_followed(context.request)
        if self._invitation:
            self.initial.setdefault("email", self._invitation.email)

    def clean_email(self) -> str:
        invited = self._invitation and self._invitation.email
        if settings.SIGN_UP_NEEDS_INVITATION and self.cleaned_data["email"].lower() != invited:
            raise forms.ValidationError("Use the address that the invitation was made for.")
        return str(super().clean_email())


class _CodeForm(forms.Form):
    user: User
    code = forms.CharField(
        max_length=20,
        help_text="The 6 digits in your authenticator app, or one of your recovery codes.",
        widget=forms.TextInput(
            {"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}
        ),
    )

    def clean_code(self) -> str:
        spend(Limit.SECOND_FACTOR, self.user.pk)
        try:
            self.authenticator = use_code(self.user, self.cleaned_data["code"])
        except Undecryptable:
            raise forms.ValidationError(
                "This server lacks the key that your second factor was stored with. "
                "Ask its operator to restore the key, or to reset your two-factor login."
            ) from None
        if self.authenticator is None:
            raise forms.ValidationError("That code is wrong, or was used already.")
        refund(Limit.SECOND_FACTOR, self.user.pk)
        return str(self.cleaned_data["code"])


class SignInCodeForm(_CodeForm, AuthenticateForm):
    pass


class ConfirmCodeForm(_CodeForm, ReauthenticateForm):
    pass
