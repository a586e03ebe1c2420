"""The `run` command: one role alone, for a service manager or a container to keep running."""

import argparse
import os
from typing import NoReturn

from config.environment import SOURCE_ROOT
from config.errors import CommandFailed
from config.home import KEY_VARIABLES, Home
from config.launcher import roles
from config.launcher.binaries import Binaries
from config.launcher.ports import port_number, require_free_port
from config.launcher.terminal import say

SERVERS = ("DATABASE_URL", "REDIS_URL")
KEYS = tuple(KEY_VARIABLES.values())


def main(argv: list[str]) -> NoReturn:
    options = parser().parse_args(argv)
    require_shared_settings()
    if options.role == "web":
        require_free_port(options.host, options.port, command="run web")
    _check_servers()
    env = roles.application_environment(Home.current())
    # Only migrations may log in as the owner, to whom row-level security is no limit.
    env.pop("DATABASE_OWNER_URL", None)
    if (binaries := Binaries.current()).is_fetched():
        env |= binaries.sandbox_variables()
    if "TRADEHELM_RUNTIME_ENABLED" not in env:
        say("TRADEHELM_RUNTIME_ENABLED is not set, so no agent will tick. Set it for every role.")

    if options.role == "web":
        env.setdefault("TRADEHELM_SITE_URL", f"http://{roles.HOST}:{options.port}")
        command = roles.web_command(options.host, options.port)
    elif options.role == "beat":
        command = roles.beat_command()
    else:
        command = roles.worker_command(options.role, options.concurrency)
    os.chdir(SOURCE_ROOT)
    os.execve(command[0], command, env)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="run",
        description=f"Start one role alone. It needs {', '.join(SERVERS + KEYS)}, "
        "and a database that `migrate` has brought up to date.",
    )
    choices = parser.add_subparsers(dest="role", required=True, title="roles")
    web = choices.add_parser("web", help="pages, REST, MCP and websockets")
    web.add_argument("--host", default=roles.HOST, help="default: %(default)s")
    web.add_argument("--port", type=port_number, default=8000, help="default: %(default)s")
    for queue, worker in roles.WORKERS.items():
        choices.add_parser(queue, help="the worker of that queue").add_argument(
            "--concurrency", type=_task_count, help=f"tasks at once; default: {worker.concurrency}"
        )
    choices.add_parser("beat", help="the scheduler")
    return parser


def require_shared_settings() -> None:
    """A key found in the home is no better than a new one: any command may have made it there."""
    problems = []
    if missing := [name for name in SERVERS if name not in os.environ]:
        problems.append(
            f"A role that runs alone needs {' and '.join(missing)}. "
            "To run everything on local servers, use `up`."
        )
    if missing := [name for name in KEYS if not os.environ.get(name, "").strip(", ")]:
        problems.append(
            f"Set {' and '.join(missing)}, the same for every role. With keys of its own, a role "
            "could read neither the others' sessions nor their stored secrets.\n"
            "If `up` has served this database, use the contents of the files secret_key and "
            "encryption_keys in its home. Otherwise make each with: openssl rand -hex 32"
        )
    if problems:
        raise CommandFailed("\n".join(problems))


def _task_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 1000")
    return int(text)


def _check_servers() -> None:
    from config.launcher import external

    external.check_schema()
    try:
        external.check_redis()
    except external.Unreachable as outage:
        # Every role waits for Redis by itself, and a kill must work without it.
        say(f"{outage}\nStarting all the same.")
