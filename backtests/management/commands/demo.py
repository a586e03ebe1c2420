import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.errors import Refused
from backtests.demo import EMAIL, is_calculating, prepare_demo, running_agents

_MOST_SECONDS = 120


class Command(BaseCommand):
    help = "Make the demo workspace unless it exists, and print its login with a new password."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            actor, password = prepare_demo()
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal
        deadline = time.monotonic() + _MOST_SECONDS
        while is_calculating(actor) and time.monotonic() < deadline:
            time.sleep(0.3)
        if is_calculating(actor):
            self.stdout.write("Some of the demo's backtests have not finished yet.")
        if not running_agents(actor):
            self.stdout.write("No demo agent is running. Open a new replay under Accounts.")
        self.stdout.write(f"Demo login: {EMAIL}\nPassword: {password}")
