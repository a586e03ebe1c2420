from brokers.venues.profiles import KeyField, Profile

PROFILE = Profile(
    slug="ibkr",
    name="Interactive Brokers",
    trades="US stocks and ETFs",
    calendar="XNYS",
    intervals=("1m", "5m", "15m", "30m", "1h", "1d"),
    symbols={"": (r"[A-Z]{1,5}(\.[A-Z]{1,3})?", "IBM")},
    app_settings=("TRADEHELM_IBKR_CONSUMER_KEY",),
    registration="Apply to Interactive Brokers as a third-party vendor, for OAuth 1.0a.",
    keys=(KeyField("consumer_key", "Consumer key"),),
    where_keys_are="Make them in Interactive Brokers' OAuth self-service portal.",
)
