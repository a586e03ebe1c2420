"""The operator's settings."""

import os

from brokers.venues.errors import Declined


def application() -> tuple[str, str]:
    """Its client id and secret."""
    return _needed("TRADEHELM_CTRADER_CLIENT_ID"), _needed("TRADEHELM_CTRADER_CLIENT_SECRET")


def consent_url() -> str:
    usual = "https://id.ctrader.com/my/settings/openapi/grantingaccess/"
    return os.environ.get("TRADEHELM_CTRADER_CONSENT_URL") or usual


def token_url() -> str:
    return os.environ.get("TRADEHELM_CTRADER_TOKEN_URL") or "https://openapi.ctrader.com/apps/token"


def address(live: bool) -> tuple[str, int]:
    name = "TRADEHELM_CTRADER_LIVE_ADDRESS" if live else "TRADEHELM_CTRADER_DEMO_ADDRESS"
    usual = "live.ctraderapi.com:5035" if live else "demo.ctraderapi.com:5035"
    host, _, port = (os.environ.get(name) or usual).rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise Declined(f"{name} must be a host and a port, such as {usual}")
    return host, int(port)


def _needed(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise Declined(f"The operator has not set {name}")
