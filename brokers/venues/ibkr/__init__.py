from brokers.venues.profiles import KeyField, Profile

PROFILE = Profile(
    slug="ibkr",
    name="Interactive Brokers",
    trades="US stocks and ETFs",
    calendar="XNYS",
    intervals=("1m", "5m", "15m", "30m", "1h", "1d"),
    symbols={"": (r"[A-Z]{1,5}(\.[A-Z]{1,3})?", "IBM")},
    app_settings=(
        "TRADEHELM_IBKR_CONSUMER_KEY",
        "TRADEHELM_IBKR_SIGNATURE_KEY_FILE",
        "TRADEHELM_IBKR_ENCRYPTION_KEY_FILE",
        "TRADEHELM_IBKR_DH_PARAMETERS_FILE",
    ),
    registration="Apply to Interactive Brokers as a third-party vendor, for OAuth 1.0a.",
    state_parameter=None,
    keys=(
        KeyField("consumer_key", "Consumer key"),
        KeyField("access_token", "Access token"),
        KeyField("access_token_secret", "Access token secret"),
        KeyField("signature_key", "Private signature key (PEM)", multiline=True),
        KeyField("encryption_key", "Private encryption key (PEM)", multiline=True),
        KeyField("dh_parameters", "Diffie-Hellman parameters (PEM)", multiline=True),
    ),
    where_keys_are="Make them in Interactive Brokers' OAuth self-service portal.",
)
NAME = PROFILE.name
