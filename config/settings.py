"""Django's settings. Everything that an operator can change comes from the environment."""

from typing import Any
from urllib.parse import urlsplit

import environ
from celery.schedules import crontab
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
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(SITE_URL).hostname or "localhost"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https:")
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
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.middleware.WorkspaceMiddleware",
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


def _database() -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    if env.str("TRADEHELM_DATABASE_ROLE", "") == "owner":
        owner_url = env.str("DATABASE_OWNER_URL", "") or url or _home.database_owner_url
        return dict(env.db_url_config(owner_url))
    database: dict[str, Any] = env.db_url_config(url or _home.database_url)
    # Owners and superusers bypass row-level security, so whoever logs in, this role serves.
    # Django's own `assume_role` deadlocks its connection pool.
    options = database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
    options["options"] = f"{options.get('options', '')} -c role={APP_ROLE}"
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
            "hosts": [{"address": REDIS_URL, "socket_timeout": 30, "socket_connect_timeout": 2}]
        },
    }
}

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://", 1)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 2}
# Otherwise each task opens a new connection, which costs more than most of them do.
CELERY_DB_REUSE_MAX = 10**9
CELERY_TASK_IGNORE_RESULT = True
# A sweep sends a lost message again, so a request need not wait for Redis to come back.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "housekeeping"
CELERY_IMPORTS = [
    "accounts.notifications.tasks",
    "agents.conversations.tasks",
    "agents.memories.tasks",
    "agents.personas.tasks",
    "agents.playbooks.tasks",
    "agents.remote.tasks",
    "agents.reports.tasks",
    "brokers.linked.downloads",
    "market.downloads.tasks",
    "market.screening.tasks",
    "market.uploads.tasks",
]
CELERY_TASK_ROUTES = {
    "market.screen": {"queue": "backtests"},
    "backtests.run": {"queue": "backtests"},
    "backtests.run_persona": {"queue": "persona-backtests"},
    "backtests.optimise": {"queue": "backtests"},
    "backtests.evolve": {"queue": "backtests"},
    "backtests.evolve_persona": {"queue": "persona-backtests"},
    "backtests.write_journal": {"queue": "models"},
    "agents.tick": {"queue": "ticks"},
    "agents.think": {"queue": "models"},
    "agents.debate": {"queue": "models"},
    "agents.finish_report": {"queue": "models"},
    "agents.dry_run": {"queue": "models"},
    "agents.converse": {"queue": "models"},
    "agents.call_remote": {"queue": "models"},
    "agents.poll": {"queue": "feeds"},
    "market.download": {"queue": "feeds"},
    "risk.catch_up": {"queue": "feeds"},
    "risk.dispatch": {"queue": "orders"},
    # That worker alone holds the connections to real brokers.
    "risk.tend": {"queue": "orders"},
    "agents.poll_broker": {"queue": "orders"},
    "brokers.download": {"queue": "orders"},
}
CELERY_BEAT_SCHEDULE = {
    "deliver": {"task": "accounts.deliver", "schedule": 5, "options": {"expires": 10}},
    "read ledgers": {"task": "risk.notify", "schedule": 2, "options": {"expires": 10}},
    "tidy notifications": {"task": "accounts.tidy_notifications", "schedule": 600},
    "sweep screens": {"task": "market.sweep_screens", "schedule": 20, "options": {"expires": 30}},
    "remember decisions": {"task": "agents.remember", "schedule": 3, "options": {"expires": 10}},
    "embed memories": {"task": "memory.embed", "schedule": 5, "options": {"expires": 10}},
    "sweep backtests": {"task": "backtests.sweep", "schedule": 5, "options": {"expires": 30}},
    "evolution": {"task": "backtests.watch_evolution", "schedule": 30, "options": {"expires": 30}},
    "drift": {"task": "backtests.watch_drift", "schedule": 300, "options": {"expires": 300}},
    "sweep runs": {"task": "agents.sweep", "schedule": 2, "options": {"expires": 10}},
    "sweep feeds": {"task": "agents.sweep_feeds", "schedule": 1, "options": {"expires": 5}},
    "monitor": {"task": "agents.monitor", "schedule": crontab(), "options": {"expires": 50}},
    "reports": {"task": "agents.sweep_reports", "schedule": 30, "options": {"expires": 30}},
    "sweep debates": {"task": "agents.sweep_debates", "schedule": 15, "options": {"expires": 30}},
    "sweep dry runs": {"task": "agents.sweep_dry_runs", "schedule": 15, "options": {"expires": 30}},
    "sweep tasks": {"task": "agents.sweep_tasks", "schedule": 15, "options": {"expires": 30}},
    "sweep tool calls": {"task": "agents.sweep_calls", "schedule": 15, "options": {"expires": 30}},
    "forget abandoned grants": {"task": "brokers.forget_abandoned", "schedule": 600},
    "downloads": {"task": "market.sweep_downloads", "schedule": 15, "options": {"expires": 30}},
    "forget uploads": {"task": "market.forget_uploads", "schedule": 600},
    "sweep orders": {"task": "risk.sweep", "schedule": 2, "options": {"expires": 10}},
}

MODEL_CACHE = Binaries.current().cache / "models"
EMBEDDING_FOLDER = env.str("TRADEHELM_EMBEDDING_FOLDER", "")

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "agents"

HAS_MAIL_SERVER = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url("EMAIL_URL", "consolemail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "Tradehelm <tradehelm@localhost>")

ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if HAS_MAIL_SERVER else "none"
# Hiding which addresses are taken works by email. Without it, two users could claim one address.
ACCOUNT_PREVENT_ENUMERATION = HAS_MAIL_SERVER
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Tradehelm] "
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.api.permissions.HasPermission"],
    "DEFAULT_PAGINATION_CLASS": "accounts.api.pagination.ResultsAndNext",
    "DEFAULT_PARSER_CLASSES": ["accounts.api.parsers.JSONObjectParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "accounts.api.schema.WorkspaceSchema",
    "EXCEPTION_HANDLER": "accounts.api.errors.error_response",
    "DATETIME_FORMAT": "iso-8601",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tradehelm",
    "DESCRIPTION": "Create a token under API tokens, and send it as `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    # Pydantic describes an optional field in a way that 3.0 does not allow.
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/frontend/icon.svg",
    "ENUM_NAME_OVERRIDES": {
        "DeliveryStatus": "accounts.notifications.models.DeliveryStatus",
        "NotificationKind": "accounts.notifications.models.NotificationKind",
        "ReportKind": "agents.reports.models.ReportKind",
        "AgentStatus": "agents.models.AgentStatus",
        "BacktestStatus": "backtests.models.BacktestStatus",
        "ScreenStatus": "market.screening.models.ScreenStatus",
        "AgentKind": "agents.models.AgentKind",
        "ExecutorKind": "risk.executors.api.KIND_NAMES",
        "MemoryKind": "memory.models.MemoryKind",
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # A refused request is its sender's news, and its path may hold an invitation's secret.
        "django.request": {"level": "ERROR"},
        # These log addresses, and a webhook's or an MCP server's may hold a key.
        "httpx2": {"level": "WARNING"},
        "mcp.client": {"level": "CRITICAL"},
    },
}
