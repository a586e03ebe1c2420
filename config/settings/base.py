"""The apps, and the servers that they use."""

from typing import Any

import environ
from django.utils.functional import SimpleLazyObject

import config.celery  # noqa: F401 (every process sends its tasks through this app)
from config.environment import load_environment
from config.home import APP_ROLE, Home
from config.launcher.binaries import Binaries

load_environment()
env = environ.Env()
_home = Home.current()

DEBUG = False
HOME_PATH = _home.path
SECRET_KEY = env.str("SECRET_KEY", "") or _home.secret_key()
# Lazy, so that an installation that stores no secret needs no file for it.
ENCRYPTION_KEYS = SimpleLazyObject(
    lambda: (
        env.str("TRADEHELM_ENCRYPTION_KEYS", "").replace(",", " ").split()
        or _home.encryption_keys().split()
    )
)
SITE_URL = env.str("TRADEHELM_SITE_URL", "http://127.0.0.1:8000").rstrip("/")
RUNTIME_ENABLED = env.bool("TRADEHELM_RUNTIME_ENABLED", False)
LIVE_TRADING = env.bool("TRADEHELM_LIVE_TRADING", False)
FINNHUB_API_KEY = env.str("FINNHUB_API_KEY", "").strip()
FINNHUB_URL = env.str("TRADEHELM_FINNHUB_URL", "https://finnhub.io/api/v1").rstrip("/")

INSTALLED_APPS = [
    "frontend",
    "backtests",
    "agents",
    "risk",
    "brokers",
    "market",
    "memory",
    "accounts",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.health.answer_health_checks",
    "frontend.middleware.content_security_policy",
    "frontend.addresses.refuse_bad_addresses",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.middleware.WorkspaceMiddleware",
    "frontend.account_limits.AccountLimits",
    "frontend.middleware.RefusalPages",
]

ROOT_URLCONF = "config.urls"
ASGI_APPLICATION = "config.asgi.application"
APPEND_SLASH = False
CSRF_FAILURE_VIEW = "frontend.views.errors.csrf_failure"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.static",
                "frontend.templatetags.tradehelm",
                "frontend.templatetags.model_costs",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frontend.navigation.context",
            ],
        },
    }
]

STATIC_URL = "/static/"
# Served from the apps' own folders, so that there is no collecting step.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 60


# A host that loses power closes no connection, and its locks would stand for two hours.
_KEEPALIVES = (
    "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3 "
    "-c tcp_user_timeout=25000"
)


def _database() -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    if env.str("TRADEHELM_DATABASE_ROLE", "") == "owner":
        owner_url = env.str("DATABASE_OWNER_URL", "") or url or _home.database_owner_url
        return dict(env.db_url_config(owner_url))
    database: dict[str, Any] = env.db_url_config(url or _home.database_url)
    # Owners and superusers bypass row-level security, so whoever logs in, this role serves.
    # Django's own `assume_role` deadlocks its connection pool.
    options = database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
    options["options"] = f"{_KEEPALIVES} {options.get('options', '')} -c role={APP_ROLE}"
    database["CONN_HEALTH_CHECKS"] = True
    if env.bool("TRADEHELM_DATABASE_POOL", False):
        database["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 20, "timeout": 10}
    else:
        database["CONN_MAX_AGE"] = 600
    return database


DATABASES = {"default": _database()}

REDIS_URL = env.str("REDIS_URL", "") or _home.redis_url
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "OPTIONS": {"socket_timeout": 2, "socket_connect_timeout": 2},
    }
}
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        # redis-py's own timeout is shorter than the layer's blocking read, and drops idle sockets.
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_timeout": 30, "socket_connect_timeout": 2}],
            # For all the sockets of a web server together. Past it, announcements are dropped.
            "capacity": 10_000,
        },
    }
}

MODEL_CACHE = Binaries.current().cache / "models"
EMBEDDING_FOLDER = env.str("TRADEHELM_EMBEDDING_FOLDER", "")

HAS_MAIL_SERVER = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url("EMAIL_URL", "consolemail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "Tradehelm <tradehelm@localhost>")
