"""Loaded before Django's settings are: aims them at a temporary home, and at nothing real."""

import atexit
import os
import shutil
import tempfile

for _name in ("DATABASE_URL", "DATABASE_OWNER_URL", "REDIS_URL", "EMAIL_URL", "TRADEHELM_SITE_URL"):
    os.environ.pop(_name, None)
for _name in ("SIGN_UP", "REQUIRE_TWO_FACTOR", "TRUSTED_PROXIES"):
    os.environ.pop(f"TRADEHELM_{_name}", None)
# No test may spend a developer's money.
_OUTSIDE = tuple(
    f"TRADEHELM_{each}" for each in ("MODEL", "LIVE", "CTRADER", "ALPACA", "IBKR", "BINANCE")
)
for _name in list(os.environ):
    if _name.startswith(_OUTSIDE) or _name.endswith(("_API_KEY", "_BASE_URL")):
        del os.environ[_name]

_home = tempfile.mkdtemp(prefix="tradehelm-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(
    DJANGO_SETTINGS_MODULE="config.settings",
    FINNHUB_API_KEY="",
    TRADEHELM_HOME=_home,
    TRADEHELM_DATABASE_POOL="0",
    TRADEHELM_ENV_FILE=os.devnull,
    # Tests sign up and poll far faster than people do. Those of the limits set their own.
    TRADEHELM_RATE_LIMITS="off",
)
