"""A run that has not ended keeps its output, and the calls that rebuild its process."""

from datetime import datetime

from django.db.models import QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, JSONObject

from accounts.retention import EXPIRED, Rule, rules
from agents.conversations.models import AgentTask
from agents.models import Call, Run
from agents.personas.models import Debate
from agents.playbooks.models import Tick, TickStatus
from agents.remote.models import WAITING, ToolRequest

# Later ticks are reminded of the answer.
_ANSWER_ALONE = {
    "transcript": JSONObject(
        text=Coalesce(KT("transcript__text"), Value(""), output_field=TextField()),
        expired=Value(EXPIRED),
    )
}


def _outputs(before: datetime) -> QuerySet:
    return Run.objects.filter(ended_at__lt=before).exclude(output__in=["", EXPIRED])


def _ticks(before: datetime) -> QuerySet:
    """Not a dry run's, which is the evidence on which its strategy went live."""
    old = Tick.objects.filter(created_at__lt=before, session__run__isnull=False)
    return _with_transcript(old.exclude(status=TickStatus.THINKING))


def _with_transcript(rows: QuerySet) -> QuerySet:
    return rows.exclude(transcript={}).exclude(transcript__has_key="expired")


def _remote_results(before: datetime) -> QuerySet:
    old = ToolRequest.objects.filter(created_at__lt=before).exclude(status__in=WAITING)
    return old.exclude(result__in=["", EXPIRED])


def _debates(before: datetime) -> QuerySet:
    return Debate.objects.filter(changed_at__lt=before).exclude(context__in=["", EXPIRED])


rules += [
    Rule("logs", _outputs, {"output": EXPIRED}),
    Rule("logs", lambda before: Call.objects.filter(run__ended_at__lt=before)),
    Rule("logs", _ticks, _ANSWER_ALONE),
    Rule(
        "logs",
        lambda before: _with_transcript(AgentTask.objects.filter(finished_at__lt=before)),
        _ANSWER_ALONE,
    ),
    Rule("logs", _remote_results, {"result": EXPIRED}),
    Rule("snapshots", _debates, {"context": EXPIRED}),
]
