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
