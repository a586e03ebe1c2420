"""Django's settings. Everything that an operator can change comes from the environment."""

# ruff: noqa: F403
from config.settings.base import *
from config.settings.logs import *
from config.settings.rest import *
from config.settings.retention import *
from config.settings.security import *
from config.settings.tasks import *
