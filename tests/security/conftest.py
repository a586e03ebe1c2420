import pytest
from django.test import override_settings

from accounts.rates import parse_rates


@pytest.fixture
def limits(settings):
    """Turns on only the limits that it is given, such as `token=3/m`."""

    def set_only(*words):
        settings.RATE_LIMITS = parse_rates(["off", *words])

    return set_only


@pytest.fixture
def without_redis(database, settings, tmp_path):
    url = f"unix://{tmp_path}/nothing"
    caches = {"default": settings.CACHES["default"] | {"LOCATION": url}}
    with override_settings(REDIS_URL=url, CACHES=caches):
        yield
