from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.models import Workspace
from accounts.tenancy import Crossing, across_workspaces
from risk.verification import Verification


class Command(BaseCommand):
    help = "Check every ledger's hash chain, replay its verdicts, and rebuild the books from it."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        with across_workspaces(Crossing.OVERSIGHT):
            workspace_ids = list(Workspace.objects.values_list("id", flat=True))
        problems, entries = [], 0
        for workspace_id in workspace_ids:
            result = Verification(workspace_id).run()
            entries += result.entries
            problems += [f"{workspace_id}: {problem}" for problem in result.problems]
            if result.entries:
                self.stdout.write(f"{workspace_id}: {result.entries:,} entries, to {result.head}")
        if problems:
            raise CommandError("\n".join(["The ledger does not verify.", *problems[:50]]))
        self.stdout.write(f"All {entries:,} entries verify.")
