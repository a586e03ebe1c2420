"""Hosts, proxies, cookies, signing in and rate limits. docs/security.md describes them."""

from ipaddress import ip_network
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from accounts.rates import parse_rates
from config.settings.base import HAS_MAIL_SERVER, SITE_URL, env


def _words(variable: str) -> list[str]:
    return str(env.str(variable, "")).lower().replace(",", " ").split()


def _choices(variable: str, *allowed: str) -> frozenset[str]:
    """A typing mistake must not leave a protection off."""
    if unknown := [word for word in _words(variable) if word not in allowed]:
        raise ImproperlyConfigured(f"{variable} takes {' or '.join(allowed)}, not {unknown[0]}.")
    return frozenset(_words(variable))


def _networks(variable: str) -> list[str]:
    try:
        return [str(ip_network(word)) for word in _words(variable)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{variable} takes addresses and networks: {error}.") from None


ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(SITE_URL).hostname or "localhost"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
TRUSTED_PROXIES = _networks("TRADEHELM_TRUSTED_PROXIES")
RATE_LIMITS = parse_rates(_words("TRADEHELM_RATE_LIMITS"))

if SITE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    # From anyone: a client that lies about this exposes only its own request.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Probes and scrapers reach each web server directly.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
] + [{"NAME": "accounts.validators.PasswordLength"}]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "agents"
SIGN_UP_NEEDS_INVITATION = "invited" in _choices("TRADEHELM_SIGN_UP", "open", "invited")
TWO_FACTOR_REQUIRED_FOR = _choices("TRADEHELM_REQUIRE_TWO_FACTOR", "staff", "live")

ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_FORMS = {"signup": "frontend.forms.signing_in.SignUpForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if HAS_MAIL_SERVER else "none"
# Hiding which addresses are taken works by email. Without it, two users could claim one address.
ACCOUNT_PREVENT_ENUMERATION = HAS_MAIL_SERVER
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Tradehelm] "
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
# allauth's own limits fail without Redis, and then nobody could sign in to kill an agent.
ACCOUNT_RATE_LIMITS = MFA_RATE_LIMITS = False

MFA_ADAPTER = "accounts.adapter.TwoFactorAdapter"
MFA_FORMS = {
    "authenticate": "frontend.forms.signing_in.SignInCodeForm",
    "reauthenticate": "frontend.forms.signing_in.ConfirmCodeForm",
}
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Tradehelm"
MFA_TOTP_TOLERANCE = 1
# With a mail server, nobody signs in unverified. Without one, no address is ever verified.
MFA_ALLOW_UNVERIFIED_EMAIL = True
