"""The statistics against purgedcv, and the walk-forward by hand."""

import json
import subprocess
import sys

import numpy as np
import purgedcv
import pytest

from agents.starters import STARTERS
from backtests.engine.run import run_backtest
from backtests.engine.validation import statistics
from backtests.engine.validation.bootstrap import bootstrap
from backtests.engine.validation.local import optimise
from backtests.engine.validation.periods import Periods
from backtests.engine.validation.plan import BadPlan, Plan
from backtests.engine.validation.search import next_places
from backtests.engine.validation.study import Study
from brokers.core.terms import Terms
from config.environment import SOURCE_ROOT
from market.samples import SAMPLES
from tests.evolving import RIDER, waves
from tests.prices import DAY, FREE, bars, random_walk

SMA = STARTERS["sma_crossover"].code


def report_of(code, series, space, settings=None, **choices):
    plan = Plan.parse(code, space, **choices)
    return optimise(Study(code, [series], Terms.parse(settings or {}), {}, plan), 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_ratios_are_purgedcvs(seed):
    returns = np.random.default_rng(seed).lognormal(0, 0.5, 2_000) / 100 - 0.011
    theirs = purgedcv.probabilistic_sharpe_ratio(returns, 0.02)
    assert statistics.probabilistic_sharpe(returns, 0.02) == pytest.approx(theirs, abs=1e-3)
    theirs = purgedcv.deflated_sharpe_ratio(returns, 40, 1 / 1_999)
    assert statistics.deflated_sharpe(returns, 40) == pytest.approx(theirs, abs=1e-3)
    assert 0.01 < theirs < 0.99


@pytest.mark.parametrize("shared", [0, 0.6])
def test_the_luckiest_ratio_is_the_mean_best_of_simulated_searches(shared):
    noise = np.random.default_rng(1).normal(size=(600, 51, 100))
    searches = shared**0.5 * noise[:, :1] + (1 - shared) ** 0.5 * noise[:, 1:]
    correlation = np.mean([statistics.mean_correlation(each, 50) for each in searches])
    assert correlation == pytest.approx(shared, abs=0.02)
    best = statistics.sharpes(searches).max(axis=1).mean()
    assert statistics.luckiest_sharpe(50, 100, correlation) == pytest.approx(best, rel=0.06)
    assert statistics.mean_correlation(searches[0], 5_000) < 0.001


@pytest.mark.parametrize(("seed", "count"), [(0, 10), (1, 20), (2, 7)])
def test_the_probability_of_overfitting_is_purgedcvs(seed, count):
    returns = np.random.default_rng(seed).normal(0, 0.01, (count, 403))
    theirs = purgedcv.probability_of_backtest_overfitting(returns, n_splits=8)
    assert statistics.overfitting(returns, 8).below_median == pytest.approx(theirs.pbo)


def test_the_bootstrap_of_independent_returns_has_the_normal_range():
    logs = np.random.default_rng(1).normal(0, 0.01, 4_000)
    found = bootstrap(np.expm1(logs - logs.mean()), periods=100)["total_return"]
    assert np.log1p([found["low"], found["high"]]) == pytest.approx([-0.1645, 0.1645], rel=0.12)
    falls = bootstrap(np.full(30, -0.1), periods=2)["max_drawdown"]
    assert list(falls.values()) == pytest.approx([0.19] * 3)


def test_many_bars_are_sampled_without_losing_any_growth():
    periods = Periods(np.arange(9_001) * DAY, 0)
    returns = periods.returns(100 + np.arange(9_001.0), 100)
    assert (len(returns), np.prod(1 + returns)) == (3_001, pytest.approx(91))


def test_folds_follow_each_other_behind_an_embargo():
    plan = {"folds": 2, "train_share": 0.4, "embargo": 0.1}
    tests = [range(50, 75), range(75, 100)]
    assert Plan(**plan).split(100) == [(range(40), tests[0]), (range(25, 65), tests[1])]
    assert Plan(**plan, anchored=True).split(100)[1] == (range(65), tests[1])


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("5:14:5", [5, 10]),
        ("a, b,a", ["a", "b"]),
        ("True,2", [True, 2]),
        ('"09:30","10:00"', ["09:30", "10:00"]),
    ],
)
def test_values_are_read(given, values):
    assert Plan.parse("", {"n": given}).axes == [("n", values)]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("9:1:1", "rising"),
        ("1:9:0", "rising"),
        ("1:nan:1", "rising"),
        ("0:9:1", "must be at least"),
        ("2.5", "a whole number"),
        ([], "from 1 to"),
        ("2:1e17:1", "from 1 to"),
    ],
)
def test_bad_values_are_named(given, cause):
    with pytest.raises(BadPlan, match=cause):
        Plan.parse(SMA, {"fast": given})


def test_optuna_closes_in_where_a_random_search_does_not_and_neither_repeats():
    def late_distance(method):
        plan, scores = Plan.parse("", {"a": "0:99:1", "b": "0:99:1"}, method=method, trials=64), {}
        while len(scores) < 64:
            places = next_places(plan, scores)
            assert len(set(places) - scores.keys()) == len(places) > 0
            scores |= {(a, b): -abs(a - 70) - abs(b - 20) for a, b in places}
        return -np.mean(list(scores.values())[32:])

    assert late_distance("optuna") < late_distance("random") / 2


def test_each_trial_is_the_backtest_of_its_parameters_though_they_share_a_sandbox():
    code, series = STARTERS["breakout"].code, random_walk(1, 400)
    _, trials = report_of(code, series, {"lookback": [5, 10, 20]}, folds=1)
    for trial, lookback in zip(trials, [5, 10, 20], strict=True):
        alone = run_backtest(code, [series], Terms(), {"lookback": lookback}).metrics
        assert trial.metrics == {name: alone[name] for name in trial.metrics}


def test_a_fold_trades_its_trainings_winner_from_flat_after_the_warm_up():
    """Long wins until day 70, and short after it. The agent enters on its sixth bar or later."""
    code = """class Agent:
    def initialize(self, context):
        self.side, self.seen = context["params"]["side"], 0
    def on_bar(self, bar):
        self.seen += 1
        return {"action": self.side} if self.seen > 5 else None
"""
    prices = [*range(100, 170), *range(170, 70, -2)]
    choices = {"folds": 3, "train_share": 0.25, "embargo": 0}
    space, terms = {"side": "buy,short"}, {"size": 1, **FREE}
    forward = report_of(code, bars(*prices), space, terms, **choices)[0]["walk_forward"]
    assert [each["params"]["side"] for each in forward["folds"]] == ["buy", "buy", "short"]
    growths = [prices[59] / prices[31], prices[89] / prices[61], 2 - prices[119] / prices[91]]
    assert forward["curve"][-1]["equity"] == pytest.approx(10_000 * np.prod(growths))
    cold, _ = report_of(code, bars(*prices), space, terms, warmup_bars=0, **choices)
    first = cold["walk_forward"]["folds"][0]["test"]["total_return"]
    assert first == pytest.approx(prices[59] / prices[36] - 1)


def test_an_edge_is_robust_until_its_costs_eat_it():
    report, _ = report_of(RIDER, waves(400), {"follow": None, "idle": "1,2"})
    assert (report["verdict"], report["best"]["params"]["follow"]) == ("robust", True)
    assert "idle changed no result" in report["warnings"][0]
    # Each round trip pays two fees and two slippages on 95% of the equity.
    free, usual = (1 + each["total_return"] for each in report["costs"][:2])
    trades = report["walk_forward"]["metrics"]["trade_count"]
    assert np.log(free / usual) == pytest.approx(trades * 0.003 * 0.95, rel=0.03)
    costly, _ = report_of(RIDER, waves(400), {"follow": None}, {"fee": 0.011})
    assert costly["verdict"] == "inconclusive"
    assert "costs" in [each["check"] for each in costly["reasons"] if not each["passed"]]


def test_the_luckiest_of_many_coin_tossers_is_overfit():
    code = """import random
class Agent:
    def initialize(self, context):
        self.seed = context["params"]["seed"]
    def on_bar(self, bar):
        return {"action": random.Random(f"{self.seed}{bar['close']}").choice(["buy", "sell"])}
"""
    report, _ = report_of(code, random_walk(3, 300), {"seed": "1:30:1"}, {"fee": 0.002})
    assert (report["verdict"], report["best"]["metrics"]["sharpe"] > 0) == ("overfit", True)


def test_an_agent_that_keeps_an_earlier_trials_bars_is_caught():
    code = """import math
class Agent:
    def initialize(self, context):
        self.known, math.seen = list(getattr(math, "seen", [])), []
    def on_bar(self, bar):
        math.seen.append(bar["close"])
        ahead = self.known[len(math.seen):][:1]
        return {"action": "buy" if ahead and ahead[0] > bar["close"] else "sell"}
"""
    report, _ = report_of(code, random_walk(1, 200), {"n": "1:6:1"})
    assert (report["repeatable"], report["verdict"]) == (False, "inconclusive")


def test_a_failing_or_ruined_trial_does_not_spoil_the_next():
    code = RIDER + "    def on_fill(self, fill):\n        1 / self.follow\n"
    report, _ = report_of(code, waves(200), {"idle": "1,2", "follow": None})
    assert (report["trials"], report["failed_trials"]) == (4, 2)
    assert "ZeroDivisionError" in report["warnings"][0]
    code = RIDER.replace('"buy" if', '"short" if not self.follow else "buy" if')
    rising = bars(*np.geomspace(1, 1e3, 13_000).tolist())
    _, trials = report_of(code, rising, {"idle": "1,2", "follow": None}, train_share=0.9, folds=1)
    assert [(each.error, each.metrics["trade_count"]) for each in trials] == [("", 1), ("", 0)] * 2


def test_the_command():
    def run(*arguments):
        agent = SOURCE_ROOT / "agents/starters/sma_crossover.py"
        command = [
            sys.executable,
            SOURCE_ROOT / "manage.py",
            "optimize",
            agent,
            SAMPLES["goog"].path,
        ]
        return subprocess.run([*command, *arguments], capture_output=True, text=True)

    report = json.loads(run("--param", "fast=5:15:5", "--param", "slow=20,40", "--json").stdout)
    assert {"walk_forward", "deflated_sharpe", "pbo", "verdict"} < report.keys()
    sharpes = [each["metrics"]["sharpe"] for each in report["results"]]
    assert (report["trials"], report["best"]["metrics"]["sharpe"]) == (6, max(sharpes))
    assert run("--param", "fast=10", "--folds", "1").stdout.startswith("Verdict: inconclusive")
    assert run("--param", "fast=9", "--embargo", "3").stderr.startswith("--embargo: Choose from")
