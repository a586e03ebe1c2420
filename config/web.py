"""What a web server runs: the application, with its log of requests and its watchdog."""

import logging

from django.conf import settings

from config import asgi
from config.refetching import in_turns
from config.request_log import log_requests

application = log_requests(in_turns(asgi.application))
logging.getLogger().setLevel(settings.LOG_LEVEL or logging.INFO)

from agents.runtime import watchdog  # noqa: E402 (it needs the apps to be loaded)

watchdog.start()
