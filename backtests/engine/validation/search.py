"""Which points to try next. It depends on the plan and the past alone, so a search can resume."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from backtests.engine.validation.plan import Plan, Point

# Optuna learns between rounds, and a round is what workers can share.
_LEAST_ROUND = 8
_MOST_ROUNDS = 25

Place = tuple[int, ...]


def point_at(plan: Plan, place: Sequence[int]) -> Point:
    return {name: values[index] for (name, values), index in zip(plan.axes, place, strict=True)}


def next_places(plan: Plan, scores: dict[Place, float | None]) -> list[Place]:
    """A place has an index into each axis. `scores` are of those tried, or None for a failure."""
    wanted = plan.trial_count - len(scores)
    if plan.trial_count == plan.size:
        return [_place(plan, n) for n in range(len(scores), plan.size)]
    places: dict[Place, None] = {}
    if plan.method == "optuna":
        wanted = min(wanted, max(_LEAST_ROUND, plan.trials // _MOST_ROUNDS))
        guesses = islice(_guesses(plan, scores), 3 * wanted if scores else 0)
        _add_new(places, guesses, scores, wanted)
    _add_new(places, _draws(plan), scores, wanted)
    return list(places)


def _add_new(places: dict[Place, None], source: Iterator[Place], tried: Any, wanted: int) -> None:
    while len(places) < wanted and (place := next(source, None)) is not None:
        if place not in tried:
            places[place] = None


def _place(plan: Plan, number: int) -> Place:
    place = []
    for _, values in reversed(plan.axes):
        number, index = divmod(number, len(values))
        place.append(index)
    return tuple(reversed(place))


def _draws(plan: Plan) -> Iterator[Place]:
    chance = random.Random(plan.seed)
    while True:
        yield _place(plan, chance.randrange(plan.size))


def _guesses(plan: Plan, scores: dict[Place, float | None]) -> Iterator[Place]:
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    axes: dict[str, BaseDistribution] = {
        name: IntDistribution(0, len(values) - 1)
        if all(type(each) in (int, float) for each in values)
        else CategoricalDistribution(range(len(values)))
        for name, values in plan.axes
    }
    sampler = optuna.samplers.TPESampler(seed=plan.seed + len(scores), n_startup_trials=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    worst = min((score for score in scores.values() if score is not None), default=0) - 1
    for place, score in scores.items():
        params, value = dict(zip(axes, place, strict=True)), worst if score is None else score
        study.add_trial(optuna.trial.create_trial(params=params, distributions=axes, value=value))
    while True:
        guess = study.ask(axes).params
        yield tuple(guess[name] for name in axes)
