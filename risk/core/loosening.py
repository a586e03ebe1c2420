"""Whether a change of limits lets through anything that the old ones stopped."""

from collections.abc import Iterable, Mapping
from typing import Any

from risk.core.envelope import NUMERIC_LIMITS, Envelope
from risk.core.goals import Goal, bound_of, in_words


def loosened(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Each loosening in words. Both may have an `envelope`, `goals` and `second_person`."""
    old, new = before.get("envelope", {}), after.get("envelope", {})
    found = _raised(old, new, NUMERIC_LIMITS)
    quantities = old.get("max_quantity", {})
    found += [
        f"max_quantity of {each}"
        for each in _raised(quantities, new.get("max_quantity", {}), quantities)
    ]
    if allowed := old.get("allowed_symbols"):
        added = sorted(set(new.get("allowed_symbols", ["any symbol"])) - set(allowed))
        found += [f"allowed_symbols gains {', '.join(added)}"] if added else []
    found += [
        f"the hard goal {in_words(goal)} is dropped or eased"
        for goal in before.get("goals", [])
        if goal["hard"] and not any(_covers(other, goal) for other in after.get("goals", []))
    ]
    if before.get("second_person") and not after.get("second_person"):
        found.append("a second person is no longer needed")
    return found


def _raised(old: Envelope, new: Envelope, names: Iterable[str]) -> list[str]:
    return [
        f"{name} goes from {old[name]:,} to {f'{new[name]:,}' if name in new else 'no limit'}"
        for name in names
        if name in old and (name not in new or new[name] > old[name])
    ]


def _covers(goal: Goal, other: Goal) -> bool:
    bound = bound_of(other)
    if not goal["hard"] or (goal["metric"], bound_of(goal)) != (other["metric"], bound):
        return False
    return bool(goal[bound] <= other[bound] if bound == "at_most" else goal[bound] >= other[bound])
