import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from agents.broker_check.check import check_broker
from agents.broker_check.waiting import CheckFailed


class Command(BaseCommand):
    help = "Take one minimum-size order through its whole life on a linked demo account."
    requires_system_checks = []
    # What waits for a number of seconds. Only `call_command` can give another.
    stealth_options = ("pause",)

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, "check-broker", **kwargs)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("account", metavar="ACCOUNT", help="its id or its name")
        parser.add_argument("--symbol", help="what to trade, in place of the broker's example")

    def handle(self, *args: Any, **options: Any) -> None:
        pause = options.get("pause", time.sleep)
        try:
            check_broker(options["account"], options["symbol"], self._say, pause)
        except CheckFailed as failure:
            raise CommandError(_printable(str(failure))) from None

    def _say(self, line: str) -> None:
        self.stdout.write(_printable(line))
        self.stdout.flush()


def _printable(text: str) -> str:
    """A name, or a broker's words, must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text).rstrip()
