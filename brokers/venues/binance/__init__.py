from brokers.venues.profiles import KeyField, Profile

PROFILE = Profile(
    slug="binance",
    name="Binance",
    trades="Crypto, spot and perpetuals, in USDT",
    calendar="",
    intervals=("1m", "5m", "15m", "30m", "1h", "4h", "1d"),
    symbols={
        "spot": (r"[A-Z0-9]+/USDT", "BTC/USDT"),
        "perpetual": (r"[A-Z0-9]+/USDT:USDT", "BTC/USDT:USDT"),
    },
    keys=(KeyField("api_key", "API key"), KeyField("secret", "Secret key")),
    where_keys_are="Create an HMAC key under API Management. Allow trading, and no withdrawals.",
)
