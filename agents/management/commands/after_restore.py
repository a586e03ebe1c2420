from typing import Any

from django.core.management.base import BaseCommand

from agents.runtime.restored import disconnect_restored


class Command(BaseCommand):
    help = (
        "Disconnect every account at a real broker, so that no order is sent twice. `restore` does "
        "this itself. After restoring by other means, run it before any role starts."
    )
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if count := disconnect_restored():
            self.stdout.write(
                f"Accounts at real brokers: {count} disconnected, with their agents stopped. "
                "Their owners are told to link them again."
            )
