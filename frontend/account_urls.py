from allauth.mfa.base.views import reauthenticate
from allauth.mfa.recovery_codes.views import download_recovery_codes, view_recovery_codes
from django.urls import include, path

from frontend.views import two_factor

# allauth finds these by their names.
_two_factor = [
    path("", two_factor.Overview.as_view(), name="mfa_index"),
    path("code/", two_factor.AskForCode.as_view(), name="mfa_authenticate"),
    path("confirm/", reauthenticate, name="mfa_reauthenticate"),
    path("on/", two_factor.TurnOn.as_view(), name="mfa_activate_totp"),
    path("off/", two_factor.TurnOff.as_view(), name="mfa_deactivate_totp"),
    path("recovery/", view_recovery_codes, name="mfa_view_recovery_codes"),
    path("recovery/download/", download_recovery_codes, name="mfa_download_recovery_codes"),
    path("recovery/new/", two_factor.ReplaceCodes.as_view(), name="mfa_generate_recovery_codes"),
]
urlpatterns = [
    path("", include("allauth.account.urls")),
    path("two-factor/", include(_two_factor)),
]
