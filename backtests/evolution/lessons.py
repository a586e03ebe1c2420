"""Findings become episodes, and those that recur become lessons."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from accounts.events import announce
from accounts.tenancy import workspace_scope
from backtests.evolution.models import Cycle, Lesson
from memory import encoder, store

# The cosine from which two findings count as one. Different ones about trading reach about 0.6.
ALIKE = 0.7
_EARLIER_CYCLES = 20

Finding = dict[str, Any]


def loose_findings(cycle: Cycle) -> list[Finding]:
    """Of earlier cycles, newest first. What went into a lesson, even a retired one, is used up."""
    before = cycle.agent.cycles.exclude(pk=cycle.pk).order_by("-created_at")[:_EARLIER_CYCLES]
    used = [each for lesson in cycle.agent.lessons.all() for each in lesson.evidence]
    earlier = (finding | {"cycle": str(each.id)} for each in before for finding in each.findings)
    return [each for each in earlier if each not in used]


def learn(cycle: Cycle) -> Callable[[], str]:
    """Embeds outside any transaction, and gives the step that saves and says what it did."""
    agent = cycle.agent
    with workspace_scope(cycle.workspace_id):
        lessons = list(agent.lessons.order_by("created_at"))
        loose = loose_findings(cycle)
    changed, told, likeness = dict[Any, Lesson](), Counter[str](), _likeness()
    retirements = {each["lesson"]: each for each in cycle.contradictions}
    for lesson in lessons:
        if lesson.retirement is None and str(lesson.id) in retirements:
            lesson.retirement = retirements[str(lesson.id)] | {"cycle": str(cycle.id)}
            changed[lesson.id] = lesson
            told["retired"] += 1
    for finding in (each | {"cycle": str(cycle.id)} for each in cycle.findings):
        active = [k for k in lessons if k.retirement is None and k.kind == finding["kind"]]
        scores = [max(likeness(each["text"], finding) for each in k.evidence) for k in active]
        if max(scores, default=0) >= ALIKE:
            near = active[scores.index(max(scores))]
            if _is_new(finding, near.evidence):
                near.evidence.append(finding)
                changed[near.id] = near
                told["reinforced"] += 1
            continue
        same_kind = (each for each in loose if each["kind"] == finding["kind"])
        alike = [each for each in same_kind if likeness(each["text"], finding) >= ALIKE]
        if alike and _is_new(finding, alike):
            own = {"workspace_id": cycle.workspace_id, "agent": agent, "kind": finding["kind"]}
            lessons.append(Lesson(**own, text=finding["text"], evidence=[*alike, finding]))
            changed[lessons[-1].id] = lessons[-1]
            told["new"] += 1

    def save() -> str:
        owner = (cycle.workspace_id, agent.id)
        for number, finding in enumerate(cycle.findings):
            text = f"{finding['kind'].replace('_', ' ').capitalize()}: {finding['text']}"
            store.add_finding(*owner, f"finding-{cycle.id}-{number}", text, cycle.seen_to)
        for lesson in changed.values():
            lesson.save()
            if lesson.retirement:
                store.memories_of(*owner).filter(key=lesson.memory_key).delete()
            else:
                # A replay must not recall it before all that it rests on had happened.
                sources = agent.cycles.filter(pk__in=[each["cycle"] for each in lesson.evidence])
                latest = max(sources.values_list("seen_to", flat=True))
                store.add_lesson(*owner, lesson.memory_key, lesson.text, latest)
        announce(cycle.workspace_id, "memory")
        counts = ", ".join(f"{count} {what}" for what, count in sorted(told.items()))
        return f"Findings remembered: {len(cycle.findings)}. Lessons: {counts or 'no change'}."

    return save


def _is_new(finding: Finding, known: list[Finding]) -> bool:
    """Reading the same decisions again is no recurrence."""

    def moments(*findings: Finding) -> set[tuple[str, str]]:
        return {(each["time"], each["symbol"]) for f in findings for each in f["decisions"]}

    return bool(moments(finding) - moments(*known))


def _likeness() -> Callable[[str, Finding], float]:
    """A reflection names what a finding repeats. Embeddings catch the close ones it missed."""
    embed = cache(encoder.embed)

    def likeness(text: str, finding: Finding) -> float:
        if text in (finding["text"], finding.get("repeats")):
            return 1.0
        try:
            return float(np.dot(embed(text), embed(finding["text"])))
        except encoder.ModelUnavailable:
            return 0.0

    return likeness
