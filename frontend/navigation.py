from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from accounts.access import Permission
from accounts.middleware import visit_of
from accounts.notifications.reading import unread_count

_SECTIONS = {
    "Build": (
        ("agents", "Agents", "agent"),
        ("backtests", "Backtests", "chart"),
        ("custom-indicators", "Indicators", "wave"),
        ("routines", "Routines", "code"),
        ("datasets", "Datasets", "data"),
        ("screening", "Screening", "funnel"),
    ),
    "Trade": (
        ("accounts", "Accounts", "wallet"),
        ("inbox", "Approvals", "inbox"),
        ("risk", "Risk", "shield"),
        ("executors", "Executors", "grid"),
        ("reports", "Reports", "page"),
    ),
    "Set up": (
        ("models", "Models", "chip"),
        ("integrations", "Integrations", "plug"),
        ("workspace", "Workspace", "people"),
        ("tokens", "API tokens", "key"),
    ),
}
# Where a section's pages are, other than below its own address.
_ALSO = {
    "agents": ("/optimisations", "/cycles", "/runs"),
    "accounts": ("/brokers", "/broker-links", "/differences", "/orders"),
    "integrations": ("/channels",),
}


class Link(NamedTuple):
    url: str
    label: str
    icon: str
    current: bool


def context(request: HttpRequest) -> dict[str, Any]:
    visit = visit_of(request)
    if visit is None:
        return {"has_mail_server": settings.HAS_MAIL_SERVER}
    return {
        "has_mail_server": settings.HAS_MAIL_SERVER,
        "actor": visit.actor,
        "unread_count": lambda: unread_count(visit.actor),
        "memberships": visit.memberships,
        "may": {permission.name.lower(): visit.actor.may(permission) for permission in Permission},
        "sections": {
            group: [_link(request, *each) for each in links] for group, links in _SECTIONS.items()
        },
    }


def _link(request: HttpRequest, name: str, label: str, icon: str) -> Link:
    url = reverse(name)
    return Link(url, label, icon, request.path.startswith((url, *_ALSO.get(name, ()))))
