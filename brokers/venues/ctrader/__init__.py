from brokers.venues.profiles import Profile

PROFILE = Profile(
    slug="ctrader",
    name="cTrader",
    trades="Forex and CFDs",
    calendar="",
    intervals=("1m", "5m", "15m", "30m", "1h", "4h", "1d"),
    symbols={"": (r"\S.*", "EURUSD")},
    app_settings=("TRADEHELM_CTRADER_CLIENT_ID", "TRADEHELM_CTRADER_CLIENT_SECRET"),
    registration="Register an application at openapi.ctrader.com, and wait for its approval.",
    state_parameter=None,
)
