from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.core.management.base import BaseCommand, CommandError

from accounts.actions.signing_in import reset_two_factor
from accounts.errors import Refused
from accounts.models import User
from accounts.text import checked_name

_NOTICE = (
    "The operator of Tradehelm, at {site}, turned off your two-factor login and signed you out.\n\n"
    "Sign in with your password and turn it on again. If you did not ask for this, change your "
    "password and tell the operator at once.\n"
)


class Command(BaseCommand):
    help = "Turn off the two-factor login of a user who has lost it, and sign them out."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--reason", required=True, help="for the activity log: how you know that it is them"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        email = options["email"].lower()
        if (user := User.objects.filter(email=email).first()) is None:
            raise CommandError(f"Nobody has signed up as {email}.")
        try:
            reset_two_factor(user, checked_name("reason", options["reason"], 500))
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal
        self.stdout.write(f"{email} is signed out, and can now sign in with the password alone.")
        if settings.HAS_MAIL_SERVER:
            body = _NOTICE.format(site=settings.SITE_URL)
            try:
                send_mail("[Tradehelm] Your two-factor login was reset", body, None, [email])
            except OSError as error:
                self.stderr.write(f"They could not be told by email: {error}")
