from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.encryption import reencrypt_all


class Command(BaseCommand):
    help = "Encrypt every stored secret with the first encryption key, so that the others can go."

    def handle(self, *arguments: Any, **options: Any) -> None:
        moved, unreadable = reencrypt_all()
        self.stdout.write(f"Secrets now under the first key: {moved}.")
        if unreadable:
            raise CommandError(
                f"Secrets that no key could read, left as they were: {unreadable}. "
                "Add their key to TRADEHELM_ENCRYPTION_KEYS, or have them entered again."
            )
