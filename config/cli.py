"""The `tradehelm` command. Each subcommand imports only what it needs."""

import os
import sys
import tomllib
from importlib import import_module, metadata
from pathlib import Path

from config.environment import SOURCE_ROOT, is_checkout, load_environment
from config.errors import CommandFailed

# Modules with a `main(argv) -> int`. Any other command is Django's.
COMMAND_MODULES = {
    "up": "config.launcher.up",
    "run": "config.launcher.run",
    "doctor": "config.doctor.command",
    "backup": "config.backups.backup",
    "restore": "config.backups.restore",
    "test": "config.launcher.run_tests",
    "setup": "config.launcher.set_up",
    "backtest": "config.commands.backtest",
    "optimize": "config.commands.optimize",
    "inspect": "config.commands.inspect",
    "vendor": "config.commands.vendor",
}
CHECKOUT_COMMANDS = {"test", "setup", "vendor"}
SUMMARIES = {
    "up": "Start everything on 127.0.0.1 and stay in the foreground",
    "run": "Start one role alone, against DATABASE_URL and REDIS_URL",
    "doctor": "Check the installation, and say how to fix each problem",
    "backup": "Save the database and its keys in one file",
    "restore": "Fill an empty home from a backup",
    "backtest": "Backtest an agent on price files; needs no server",
    "optimize": "Search an agent's parameters and validate them; needs no server",
    "inspect": "Show how a price file is read",
    "token": "Print a new API token for a user, while `up` runs",
    "context": "Print a symbol's news and calendar as of a date, while `up` runs",
    "staff": "Let a user into the admin console, while `up` runs",
    "reset-two-factor": "Turn off a user's lost second factor, while `up` runs",
    "check-broker": "Take one small order through a linked demo account, while `up` runs",
    "verify_ledger": "Check the ledgers, while `up` runs",
    "reencrypt": "Move the stored secrets to the first key, while `up` runs",
    "after_restore": "Disconnect the brokers of a database restored by other means",
    "version": "Print Tradehelm's version",
    "test": "Run the tests against servers of their own",
    "setup": "Install the development tools and print their folder",
    "vendor": "Rebuild the third-party browser scripts",
}


def main() -> int:
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except CommandFailed as failure:
        print(failure, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # Otherwise Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if _wants_traceback():
            raise
        print(
            f"{type(error).__name__}: {error}\nSet TRADEHELM_TRACEBACK=1 to see where it arose.",
            file=sys.stderr,
        )
        return 1
    return status


def _dispatch(arguments: list[str]) -> int:
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(_usage())
        return 0
    if arguments in (["version"], ["--version"]):
        print(_version())
        return 0
    if arguments[0] == "help" and arguments[1] in COMMAND_MODULES:
        arguments = [arguments[1], "--help"]
    command = arguments[0]
    if command in CHECKOUT_COMMANDS and not is_checkout():
        raise CommandFailed(f"`{command}` needs a checkout: run `python3 manage.py {command}`.")
    if command != "test":  # which keeps `.env` away from the tests
        load_environment()
    if command in COMMAND_MODULES:
        status: int = import_module(COMMAND_MODULES[command]).main(arguments[1:])
        return status

    from config.launcher.django_commands import run_django_command

    run_django_command(arguments)
    return 0


def _version() -> str:
    if not is_checkout():
        return metadata.version("tradehelm")
    return str(tomllib.loads((SOURCE_ROOT / "pyproject.toml").read_text())["project"]["version"])


def _usage() -> str:
    program = "python3 manage.py" if Path(sys.argv[0]).name == "manage.py" else "tradehelm"
    commands = [
        f"  {name:<18}{summary}"
        for name, summary in SUMMARIES.items()
        if is_checkout() or name not in CHECKOUT_COMMANDS
    ]
    return "\n".join(
        [
            f"Usage: {program} COMMAND [--help]\n",
            *commands,
            f"\nDjango's commands work too. `{program} help --commands` lists them.",
        ]
    )


def _wants_traceback() -> bool:
    # In `shell`, the traceback is of the user's own code.
    return (
        os.environ.get("TRADEHELM_TRACEBACK") == "1"
        or "--traceback" in sys.argv
        or sys.argv[1:2] == ["shell"]
    )


if __name__ == "__main__":
    sys.exit(main())
