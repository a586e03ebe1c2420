from brokers.venues.profiles import KeyField, Profile

PROFILE = Profile(
    slug="alpaca",
    name="Alpaca",
    trades="US stocks and ETFs",
    calendar="XNYS",
    intervals=("1m", "5m", "15m", "30m", "1h", "1d"),
    symbols={"": (r"[A-Z]{1,5}(\.[A-Z]{1,3})?", "IBM")},
    app_settings=("TRADEHELM_ALPACA_CLIENT_ID", "TRADEHELM_ALPACA_CLIENT_SECRET"),
    registration="Register an OAuth app under Alpaca Connect, in Alpaca's dashboard.",
    consent_is_for_one_mode=True,
    keys=(KeyField("key_id", "Key id"), KeyField("secret_key", "Secret key")),
    where_keys_are="Generate them in Alpaca's dashboard. Paper and live accounts have their own.",
    has_news=True,
)
