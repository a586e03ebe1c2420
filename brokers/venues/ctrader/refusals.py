"""What each of cTrader's errors means for the request that it answers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from brokers.venues.ctrader.schema import Message, name_of
from brokers.venues.errors import Declined, VenueError

ERRORS = ("ProtoErrorRes", "ErrorRes", "OrderErrorEvent")
THROTTLED = ("REQUEST_FREQUENCY_EXCEEDED", "BLOCKED_PAYLOAD_TYPE")
BAD_TOKEN = ("CH_ACCESS_TOKEN_INVALID", "OA_AUTH_TOKEN_EXPIRED")
LOGGED_OUT = ("ACCOUNT_NOT_AUTHORIZED", *BAD_TOKEN)
# These come from between us and the broker's server, which may have acted all the same.
_DOUBTFUL = ("CANT_ROUTE_REQUEST", "CH_SERVER_NOT_REACHABLE", "TIMEOUT_ERROR", "UNKNOWN_ERROR")
# The beginnings of codes that are a verdict on the request.
_CERTAIN = (
    *LOGGED_OUT,
    *("ALREADY_", "CH_CLIENT_", "CH_CTID_", "CH_OA_", "CHANNEL_IS_", "CONNECTIONS_", "INCORRECT_"),
    *("INVALID_REQUEST", "MARKET_CLOSED", "MAX_EXPOSURE_", "NO_QUOTES", "NOT_", "ORDER_NOT_"),
    *("PENDING_", "POSITION_", "PROTECTION_", "RET_ACCOUNT_", "RET_NO_", "SERVER_IS_UNDER_"),
    *("SHORT_SELLING_", "SYMBOL_", "TOO_MANY_", "TRADING_", "UNABLE_TO_", "UNKNOWN_SYMBOL"),
)


class Failed(VenueError):
    def __init__(self, code: str, description: str = "") -> None:
        super().__init__(f"cTrader says {code}" + (f": {description}" if description else ""))
        self.code = code


class Refused(Failed, Declined):
    pass


def error_of(reply: Message, request: Message) -> Failed:
    code = reply.errorCode
    secrets = (getattr(request, name, "") for name in ("accessToken", "clientSecret"))
    about_an_order = name_of(reply) == "OrderErrorEvent" and code not in _DOUBTFUL
    kind = Refused if about_an_order or code.startswith(_CERTAIN) else Failed
    return kind(code, without(secrets, reply.description))


def without(secrets: Iterable[str], text: object) -> str:
    """The broker's words may quote what it was sent."""
    words = str(text)
    for secret in filter(None, secrets):
        words = words.replace(secret, "…")
    return words[:300]


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except Failed as error:
        if error.code not in codes:
            raise


@contextmanager
def before_sending() -> Iterator[None]:
    """Whatever goes wrong in here, the request that it prepares for has not left."""
    try:
        yield
    except Declined:
        raise
    except VenueError as error:
        raise Declined(str(error)) from None
