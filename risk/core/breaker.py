from collections.abc import Iterable
from decimal import Decimal

from risk.core.envelope import Envelope, Usage, loss_breaches
from risk.core.goals import Goal, in_words, state_of
from risk.core.watch import Watch


def causes_to_trip(
    watch: Watch, envelopes: Iterable[Envelope], goals: Iterable[Goal], open_positions: int
) -> dict[str, str]:
    """Each cause that holds now, with its message. A reset excuses a cause by its key."""
    streak = Decimal(watch.consecutive_losses)
    usage = Usage(watch.equity, watch.day_start_equity, consecutive_losses=streak)
    causes = {
        f"{name} on day {watch.day}": f"{name}: {figures}"
        for envelope in envelopes
        for name, figures in loss_breaches(envelope, usage).items()
    }
    figures = watch.figures(open_positions)
    for goal in goals:
        if goal["hard"] and state_of(goal, figures) == "breached":
            value = figures[goal["metric"]]
            key = f"{in_words(goal)} {_occasion(goal, watch)}"
            causes[key] = f"hard goal {in_words(goal)}: it is {value:.4g}"
    return causes


def _occasion(goal: Goal, watch: Watch) -> object:
    """What makes a breach a new one: another day, another month or another losing trade."""
    occasions = {"daily_loss": watch.day, "monthly_return": watch.last_month_return}
    return occasions.get(goal["metric"], watch.trades - watch.wins)
