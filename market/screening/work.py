"""Runs a screen in short stretches, so that it shares a worker and outlives one that dies."""

import logging
import time
from datetime import timedelta
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from accounts.events import announce, enqueue
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from market.screening.actions import UNFINISHED
from market.screening.criteria import Criteria, judge
from market.screening.examining import YAHOO, examine
from market.screening.models import Screen, ScreenStatus

logger = logging.getLogger(__name__)

STRETCH_SECONDS = 2.0
SILENCE = timedelta(minutes=1)
MOST_ATTEMPTS = 3
_SAVED = ("status", "rows", "examined", "pool", "warnings", "error", "yahoo_outage")


def advance(workspace_id: UUID, screen_id: UUID) -> None:
    unfinished = Screen.objects.within(workspace_id).filter(pk=screen_id, status__in=UNFINISHED)
    with workspace_scope(workspace_id):
        unfinished.update(
            status=ScreenStatus.RUNNING, attempts=F("attempts") + 1, heartbeat_at=timezone.now()
        )
        screen = unfinished.first()
    if screen is None:
        return
    # Of two workers on the same stretch, only the first to finish saves it.
    unchanged = unfinished.filter(examined=screen.examined)
    if screen.attempts > MOST_ATTEMPTS:
        _fail(screen, "Its worker stopped several times.")
    else:
        try:
            _examine_some(screen)
        except Exception:
            logger.exception("Screen %s failed", screen_id)
            _fail(screen, "An unexpected error stopped it. The operator's log has the details.")
    with workspace_scope(workspace_id):
        changes = {name: getattr(screen, name) for name in _SAVED}
        if unchanged.update(**changes, attempts=0, heartbeat_at=timezone.now()):
            announce(workspace_id, "screen")


def sweep() -> None:
    """Wakes the screens whose message was lost or whose worker died."""
    silent = Screen.objects.filter(status__in=UNFINISHED, heartbeat_at__lt=timezone.now() - SILENCE)
    with across_workspaces(Crossing.SCHEDULER):
        overdue = list(silent.values_list("workspace_id", "id"))
    for workspace_id, screen_id in overdue:
        with workspace_scope(workspace_id):
            if silent.filter(pk=screen_id).update(heartbeat_at=timezone.now()):
                enqueue("market.screen", workspace_id, screen_id)


def _fail(screen: Screen, error: str) -> None:
    screen.status, screen.error = ScreenStatus.FAILED, error


def _examine_some(screen: Screen) -> None:
    deadline = time.monotonic() + STRETCH_SECONDS
    for symbol in screen.symbols[screen.examined :]:
        screen.rows.append(examine(screen, symbol))
        screen.examined += 1
        if time.monotonic() >= deadline:
            break
    if screen.examined == len(screen.symbols):
        screen.rows = judge(screen.rows, Criteria(**screen.criteria))
        screen.pool = [row["symbol"] for row in screen.rows if row["outcome"] == "selected"]
        screen.warnings += _warnings(screen)
        screen.status = ScreenStatus.DONE


def _warnings(screen: Screen) -> list[str]:
    measured = [row for row in screen.rows if row["outcome"] != "no_data"]
    warnings = []
    if missing := len(screen.rows) - len(measured):
        why = (
            f"{screen.yahoo_outage}, so try again later."
            if screen.yahoo_outage
            else "If any was delisted since, leaving it out adds survivorship bias."
        )
        warnings.append(f"No data for {missing:,} of {len(screen.rows):,} symbols. {why}")
    if any(row["prices_from"] == YAHOO for row in measured):
        warnings.append(
            "Yahoo's prices are for personal use only. They are adjusted for later splits, so a "
            "past price can differ from the one that was quoted then."
        )
    if synthetic := [row["symbol"] for row in measured if row["synthetic"]]:
        warnings.append(f"The prices of {', '.join(synthetic)} are synthetic.")
    return warnings
