from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.access import Actor
from accounts.actions.tokens import create_token
from accounts.actions.users import ensure_user
from accounts.actions.workspaces import create_own_workspace
from accounts.errors import Refused
from accounts.models import Scope
from accounts.tenancy import workspace_scope


class Command(BaseCommand):
    help = "Print a new API token for a user, creating the user and a workspace if needed."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--scope", action="append", choices=Scope.values, help="repeatable; all by default"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            actor = Actor(create_own_workspace(ensure_user(options["email"])))
            with workspace_scope(actor.workspace_id):
                secret = create_token(actor, "Command line", options["scope"] or Scope.values)
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal
        self.stdout.write(secret)
