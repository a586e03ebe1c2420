"""Runs the checks in order, and reports them. It changes nothing."""

import argparse
import json
import os
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from config.doctor.findings import Finding, Status, problem, skipped
from config.errors import CommandFailed
from config.home import borrow_secret_key
from config.launcher.binaries import Binaries
from config.launcher.terminal import without_passwords

Check = Callable[[], Iterable[Finding]]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="doctor",
        description="Check the installation, with the settings that it runs with. "
        "The status is 1 if there is a problem, and 0 if there are only warnings.",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--offline",
        action="store_true",
        help="contact no broker or site, and do not ask the model its one short, paid question",
    )
    options = parser.parse_args(argv)
    rows, problems = [], 0
    for name, finding in examine(offline=options.offline):
        rows.append({"check": name, **finding._asdict()})
        problems += finding.status == Status.PROBLEM
        if not options.json:
            print(_as_text(name, finding), flush=True)
    if options.json:
        print(json.dumps({"ok": not problems, "findings": rows}, indent=2))
    if problems:
        raise CommandFailed(f"Found {problems} problem{'s' * (problems > 1)}.")
    return 0


def examine(*, offline: bool) -> Iterator[tuple[str, Finding]]:
    if failure := _load_django():
        yield "settings", failure
        return
    from config.doctor import host, outside, servers

    broken: set[str] = set()
    # Each with the checks that must have found no problem before it can run.
    checks: list[tuple[str, Check, set[str]]] = [
        ("settings", host.check_settings, set()),
        ("home", host.check_home, set()),
        ("database", servers.check_database, set()),
        ("roles", servers.check_roles, {"database"}),
        ("secrets", servers.check_secrets, {"database"}),
        ("redis", servers.check_redis, set()),
        ("workers", servers.check_workers, {"redis"}),
        ("web", partial(servers.check_web, offline=offline), set()),
        ("sandbox", host.check_sandbox, set()),
        ("clock", lambda: host.check_clock(has_database="database" not in broken), set()),
        ("model", partial(outside.check_model, offline=offline), set()),
        ("embeddings", outside.check_embeddings, set()),
        (
            "brokers",
            lambda: outside.check_brokers(offline=offline, has_database="database" not in broken),
            set(),
        ),
    ]
    for name, check, needs in checks:
        unmet = " and ".join(sorted(needs & broken))
        for finding in [skipped(f"Fix {unmet} first.")] if unmet else _findings_of(check):
            if finding.status == Status.PROBLEM:
                broken.add(name)
            yield name, finding._replace(detail=without_passwords(finding.detail))


def _load_django() -> Finding | None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    os.environ.pop("TRADEHELM_DATABASE_ROLE", None)
    if (binaries := Binaries.current()).is_fetched():
        os.environ.update(binaries.sandbox_variables())
    try:
        borrow_secret_key()
        import django

        django.setup()
    except Exception as error:  # The settings' parsers raise whatever they like.
        return problem(
            f"The settings cannot be loaded: {without_passwords(str(error))}",
            "Correct that variable, in the environment or in .env.",
        )
    return None


def _findings_of(check: Check) -> Iterator[Finding]:
    """One check's failure must not hide the others."""
    try:
        yield from check()
    except CommandFailed as failure:
        detail, _, fix = str(failure).partition("\n")
        yield problem(detail, fix or "Do as it says, then run `doctor` again.")
    except Exception as error:
        if os.environ.get("TRADEHELM_TRACEBACK") == "1":
            raise
        yield problem(
            f"The check failed: {type(error).__name__}: {error}",
            "Set TRADEHELM_TRACEBACK=1 to see where it arose.",
        )


def _as_text(name: str, finding: Finding) -> str:
    status = finding.status.upper() if finding.fix else finding.status
    lines = textwrap.wrap(finding.detail, 78, break_long_words=False, break_on_hyphens=False)
    if finding.fix:
        lines += textwrap.wrap(
            f"Fix: {finding.fix}", 78, break_long_words=False, break_on_hyphens=False
        )
    return f"{status:<9}{name:<12}" + ("\n" + " " * 21).join(lines)
