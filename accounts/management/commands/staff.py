from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.models import User


class Command(BaseCommand):
    help = "Let a user who has signed up into the admin console."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--revoke", action="store_true", help="take it away instead")

    def handle(self, *args: Any, **options: Any) -> None:
        email, is_staff = options["email"].lower(), not options["revoke"]
        if not User.objects.filter(email=email).update(is_staff=is_staff):
            raise CommandError(f"Nobody has signed up as {email}. Sign up on the web first.")
        self.stdout.write(f"{email} is {'' if is_staff else 'no longer '}staff: see /admin/.")
