"""What all accounts in a process share of one of Binance's servers: limits, clock and listings."""

import os
import threading
import time

from brokers.core.instruments import Instrument
from brokers.venues.errors import Throttled
from brokers.venues.pacing import Pace

# By the API and whether it is live. The wallet's API has limits of its own, and no demo.
_ORIGINS = {
    ("spot", True): ("TRADEHELM_BINANCE_SPOT_URL", "https://api.binance.com"),
    ("wallet", True): ("TRADEHELM_BINANCE_SPOT_URL", "https://api.binance.com"),
    ("futures", True): ("TRADEHELM_BINANCE_FUTURES_URL", "https://fapi.binance.com"),
    ("spot", False): ("TRADEHELM_BINANCE_DEMO_SPOT_URL", "https://demo-api.binance.com"),
    ("futures", False): ("TRADEHELM_BINANCE_DEMO_FUTURES_URL", "https://demo-fapi.binance.com"),
}
_WEIGHT_A_MINUTE = {"spot": 6_000, "wallet": 12_000, "futures": 2_400}
# Reads leave the rest for orders.
_SHARE_FOR_READS = 0.9
# The minute's weight is spread over windows this long, so that no wait is long.
_WINDOW_SECONDS = 5


class Host:
    def __init__(self, origin: str, weight_a_minute: int) -> None:
        self.origin = origin
        # Milliseconds by which its clock leads ours, once measured.
        self.lead: int | None = None
        self.listed: dict[str, Instrument] = {}
        self.listed_at = 0.0
        self.listing = threading.Lock()
        self._allowance = weight_a_minute * _SHARE_FOR_READS
        self._reads = Pace("Binance", int(self._allowance * _WINDOW_SECONDS / 60), _WINDOW_SECONDS)
        self._everything = Pace("Binance", 1, 0)

    def now(self) -> int:
        return int(time.time() * 1_000) + (self.lead or 0)

    def wait(self, weight: int) -> None:
        for _ in range(weight):
            self._reads.wait()
        self._everything.wait()

    def pause(self, seconds: float) -> Throttled:
        return self._everything.bar(seconds)

    def note_used(self, weight: int) -> None:
        """Binance's count for this minute, which takes in other processes at our address."""
        if weight > self._allowance:
            self._reads.bar(60 - self.now() / 1_000 % 60)


_hosts: dict[tuple[str, str], Host] = {}
# A lock that another thread held at the fork would never be released.
os.register_at_fork(after_in_child=_hosts.clear)


def host_of(api: str, live: bool) -> Host:
    setting, default = _ORIGINS[api, live]
    origin = (os.environ.get(setting) or default).rstrip("/")
    key = api, origin
    return _hosts.get(key) or _hosts.setdefault(key, Host(origin, _WEIGHT_A_MINUTE[api]))
