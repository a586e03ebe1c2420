"""What has come back since an agent last worked: from its tasks, and from confirmed calls."""

from django.db.models import Q
from django.db.models.functions import Now

from agents.conversations.models import UNFINISHED, AgentTask
from agents.llm.quoting import untrusted
from agents.remote.models import WAITING, ToolRequest
from agents.tools.tool import ToolContext

_AT_ONCE, _CHARACTERS = 5, 2_000


def take_replies(context: ToolContext) -> str:
    """A section for a prompt, or nothing. Each is told once, and a dry run uses none up."""
    untold = Q(delivered_at=None)
    known = Q(as_of__lte=context.as_of) if context.replayed else Q()
    tasks = AgentTask.objects.filter(untold, known, caller=context.agent)
    ended = list(tasks.exclude(status__in=UNFINISHED).order_by("finished_at")[:_AT_ONCE])
    requests = ToolRequest.objects.filter(untold, agent=context.agent).exclude(status__in=WAITING)
    called = [] if context.replayed else list(requests.order_by("created_at")[:_AT_ONCE])
    lines = [
        *(_line(f"Task {t.id}", t.status, t.text, t.result or t.error) for t in ended),
        *(_line(f"Your call of {r.tool_name}", r.status, r.shown, r.result) for r in called),
    ]
    if not context.dry_run:
        tasks.filter(pk__in=[each.pk for each in ended]).update(delivered_at=Now())
        requests.filter(pk__in=[each.pk for each in called]).update(delivered_at=Now())
    return "\n# Replies that have come\n" + "\n".join(lines) + "\n" if lines else ""


def _line(what: str, status: str, asked: str, answer: str) -> str:
    return f"{what}, {untrusted([asked[:200]])}, is {status}: {untrusted([answer[:_CHARACTERS]])}"
