from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.encryption import is_readable, reencrypt_all, stored_ciphertexts


class Command(BaseCommand):
    help = "Encrypt every stored secret with the first encryption key, so that the others can go."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--check", action="store_true", help="only try the keys on the stored secrets"
        )

    def handle(self, *arguments: Any, check: bool, **options: Any) -> None:
        if check:
            readable = [is_readable(each) for each in stored_ciphertexts()]
            self.stdout.write(f"Secrets that the keys open: {sum(readable)}.")
            unreadable = readable.count(False)
        else:
            moved, unreadable = reencrypt_all()
            self.stdout.write(f"Secrets now under the first key: {moved}.")
        if unreadable:
            raise CommandError(
                f"Secrets that no key could read, left as they were: {unreadable}. "
                "Add their key to TRADEHELM_ENCRYPTION_KEYS, or have them entered again."
            )
