"""This machine: its settings, folders, sandbox and clock."""

import ctypes
import os
import shutil
import sys
import time
from collections.abc import Iterator

from django.conf import settings
from django.core import checks
from django.db import connection

from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.isolation import UNCONFINED_SWITCH, host_isolation
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from config.doctor.findings import Finding, ok, problem, skipped, warning
from config.home import KEY_VARIABLES, Home
from market.samples import SAMPLES

LEAST_FREE_BYTES = 1e9
# Bars close, leases end and brokers accept signatures by the second.
MOST_SKEW_SECONDS = 2
SET_THE_CLOCK = "Turn on time synchronisation, as with `timedatectl set-ntp true`, on each host."
_TIME_ERROR = 5
_BUYER = 'class Agent:\n    def on_bar(self, bar):\n        return {"action": "buy"}\n'


def check_settings() -> Iterator[Finding]:
    is_public = settings.SITE_URL.startswith("https:")
    messages = checks.run_checks(include_deployment_checks=is_public)
    serious = [m for m in messages if m.is_serious(checks.WARNING) and not m.is_silenced()]
    for message in serious:
        report = problem if message.is_serious() else warning
        yield report(message.msg, message.hint or "Correct it, in the environment or in .env.")
    if is_public and not settings.HAS_MAIL_SERVER:
        yield warning(
            "There is no mail server, so addresses go unverified, and password resets are only "
            "printed in the web server's output.",
            "Set EMAIL_URL.",
        )
    if not serious:
        yield ok(f"Live trading is {'on' if settings.LIVE_TRADING else 'off'}.")


def check_home() -> Iterator[Finding]:
    path = Home.current().path
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield problem(f"{path} cannot be written to.", "Set TRADEHELM_HOME to a folder that can.")
        return
    for file in (path / name for name in KEY_VARIABLES):
        if file.exists() and file.stat().st_mode & 0o077:
            yield problem(f"Other users may be able to read {file}.", f"chmod 600 '{file}'")
    free = shutil.disk_usage(nearest).free
    detail = f"{path} has {free / 1e9:,.1f} GB free."
    if free < LEAST_FREE_BYTES:
        yield warning(detail, "Make room, for a full disk stops trading. Old backups can go.")
    else:
        yield ok(detail)


def check_sandbox() -> Iterator[Finding]:
    isolation = host_isolation()
    try:
        run_backtest(_BUYER, [SAMPLES["ibm"].load()], Terms())
    except SandboxUnavailable:
        yield problem(
            "This host cannot isolate code agents, so it refuses to run them.",
            "Use Linux 5.13 or later with `landlock` in its `lsm=` boot option, or install "
            "bubblewrap and allow user namespaces. A container's seccomp profile must allow the "
            "landlock_* calls.",
        )
        return
    except AgentError as error:
        yield problem(
            f"A trivial agent failed in the sandbox: {error}",
            "Check TRADEHELM_AGENT_MEMORY_MB and TRADEHELM_AGENT_CALL_SECONDS.",
        )
        return
    if isolation.confines:
        layers = {
            "seccomp": True,
            "Landlock": isolation.landlock,
            "bubblewrap": isolation.bubblewrap,
        }
        yield ok(f"An agent ran under {', '.join(name for name in layers if layers[name])}.")
    else:
        yield warning(
            "Agents run unconfined: their code can do all that this user can.",
            f"Unless you are the only user, unset {UNCONFINED_SWITCH}.",
        )


def check_clock(*, has_database: bool) -> Iterator[Finding]:
    if has_database:
        with connection.cursor() as cursor:
            before = time.time()
            cursor.execute("SELECT extract(epoch FROM clock_timestamp())")
            lead = lead_of(float(cursor.fetchone()[0]), before, time.time())
        yield skew_finding("the database's", lead)
    if sys.platform != "linux":
        yield skipped("Only Linux says whether its clock is synchronised.")
    elif not _is_synchronised():
        yield warning("The kernel does not report the clock as synchronised.", SET_THE_CLOCK)
    else:
        yield ok("The kernel reports the clock as synchronised.")


def lead_of(theirs: float, before: float, after: float) -> float:
    """The least by which another clock is ahead, if it was read between two readings of ours."""
    return theirs - min(max(theirs, before), after)


def skew_finding(whose: str, lead: float) -> Finding:
    if abs(lead) <= MOST_SKEW_SECONDS:
        return ok(f"This clock agrees with {whose}.")
    side = "behind" if lead > 0 else "ahead of"
    return problem(f"This clock is {abs(lead):,.0f} s {side} {whose}.", SET_THE_CLOCK)


def _is_synchronised() -> bool:
    # A `struct timex` of zeros sets nothing, and only asks.
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) not in (-1, _TIME_ERROR)
