"""What an agent is given, what it may return, and what it is told when it goes wrong."""

import pytest

from agents.sandbox.errors import AgentError
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from market.core.series import Series
from tests.prices import bars, play

BOTH = pytest.mark.parametrize("sealed", [False, True])


def returning(expression, imports=""):
    return f"""{imports}
class Agent:
    def on_bar(self, bar):
        if bar["close"] == 2:
            return {expression}
"""


@BOTH
@pytest.mark.parametrize(
    ("time", "text"),
    [
        (1_704_103_445_000_000, "2024-01-01T10:04:05+00:00"),
        (1_704_103_445_250_000, "2024-01-01T10:04:05.250000+00:00"),
        (-1_000_000, "1969-12-31T23:59:59+00:00"),
    ],
)
def test_context_and_bar(sealed, time, text):
    code = """class Agent:
    def initialize(self, context): self.context = context
    def on_bar(self, bar): self.bar = bar
    def get_state(self): return vars(self)
"""
    one = bars((1, 4, 0.5, 3))
    series = Series("X", one.time * 0 + time, *one.columns[1:])
    state = run_backtest(code, [series], Terms(), {"n": 1}, sealed=sealed).final_state
    assert state["context"] == {
        "mode": "backtest",
        "symbol": "X",
        "symbols": ["X"],
        "initial_capital": 10_000,
        "fee_rate": 0.001,
        "params": {"n": 1},
    }
    prices = {"open": 1, "high": 4, "low": 0.5, "close": 3, "volume": 1}
    assert state["bar"] == {"timestamp": text, **prices, "symbol": "X"}


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        ('"buy"', "a signal is a dict"),
        ("{}", 'no "action"'),
        ('{"action": "BUY"}', "unknown action 'BUY'"),
        ('{"action": ["buy"]}', "unknown action"),
        ('{"action": "buy", "quantity": float("nan")}', "quantity is NaN"),
        ('{"action": "buy", "quantity": -1}', "quantity must not be negative"),
        ('{"action": "buy", "quantity": 10**400}', "quantity must be finite"),
        ('{"action": "buy", "quantity": "3"}', "quantity must be a number"),
        ('{"action": "sell", "fraction": 1.5}', "fraction must be from 0 to 1"),
        ('{"action": "hold", "stop_loss": -5}', "stop_loss is a price"),
        ('{"action": "buy", "take_profit": float("inf")}', "take_profit must be finite"),
    ],
)
def test_a_malformed_signal_stops_the_run_with_its_time_and_cause(signal, cause):
    with pytest.raises(AgentError) as failure:
        play(bars(1, 2, *[3] * 400), code=returning(signal))
    assert "2024-01-02T00:00:00+00:00" in str(failure.value)
    assert cause in str(failure.value)


@BOTH
def test_an_exception_shows_the_users_own_lines_and_output(sealed):
    code = """def ratio(bar):
    return 1 / (bar["close"] - 2)

class Agent:
    def on_bar(self, bar):
        print("close", bar["close"])
        ratio(bar)
"""
    with pytest.raises(AgentError) as failure:
        play(bars(1, 2, *[3] * 400), code=code, sealed=sealed)
    error = failure.value
    assert "2024-01-02T00:00:00+00:00: ZeroDivisionError" in error.message
    assert "(line 2)" in error.message
    assert [line.strip() for line in error.trace.splitlines() if "File" in line] == [
        'File "agent.py", line 7, in on_bar',
        'File "agent.py", line 2, in ratio',
    ]
    assert error.output == "close 1.0\nclose 2.0\n"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nclass Agent(:", r"SyntaxError.*line 2"),
        ("x = 1", "must define a class named Agent"),
        ("class Agent: pass", "needs a method on_bar"),
        ("from augy_indicators import nothing", r"from 'augy_indicators' \(line 1\)\.$"),
        ("import django", "may import the standard library, numpy, pandas"),
        ("import sys\nsys.exit(3)", r"SystemExit: 3 \(line 2\)"),
        ("import os\nos._exit(0)", "ended its own process"),
        (returning("None") + "    def get_state(self): return 4", "get_state must return a dict"),
    ],
)
def test_code_that_cannot_run_says_why(code, message):
    with pytest.raises(AgentError, match=message):
        play(bars(1, 2), code=code)


def test_numpy_pandas_and_the_standard_library_work():
    code = """import dataclasses, decimal, hashlib, json, logging, sqlite3, uuid, zoneinfo
import numpy as np, pandas as pd

@dataclasses.dataclass
class Agent:
    def on_bar(self, bar):
        logging.warning("logged")
        self.when = pd.Timestamp(bar["timestamp"]).tz_convert(zoneinfo.ZoneInfo("Asia/Tokyo"))
        size = pd.Series([1, 3]).mean() * np.linalg.det(np.eye(2))
        stop = decimal.Decimal(".5")
        return {"action": np.str_("buy"), "quantity": np.float32(size), "stop_loss": stop}

    def get_state(self):
        return {"when": self.when, "array": np.array([1, np.nan]), "flag": np.bool_(True), 3: {4}}
"""
    result = play(bars(1, 2), code=code, sizing="signal")
    assert (result.trades[0].quantity, result.trades[0].stop_loss) == (2, 0.5)
    assert result.final_state == {
        "when": "2024-01-02T09:00:00+09:00",
        "array": [1, None],
        "flag": True,
        "3": [4],
    }
    assert "logged" in result.output


def test_a_signal_dict_that_is_reused_is_read_as_it_was():
    code = """class Agent:
    signal = {}
    def on_bar(self, bar):
        self.signal["action"] = {1: "buy", 2: "sell"}.get(bar["close"], "hold")
        return self.signal
"""
    assert len(play(bars(1, 2, *[3] * 400), code=code).trades) == 1


@pytest.mark.parametrize(
    ("signal", "warning"),
    [
        ('{"action": "buy", "stoploss": 1}', "no effect: stoploss on buy."),
        ('{"action": "buy", "fraction": 0.1}', "no effect: fraction on buy."),
        (
            '{"action": "sell", "stop_loss": 1, "take_profit": None}',
            "no effect: stop_loss on sell.",
        ),
        ('{"action": "buy", "take_profit": 0.1}', "Levels are prices, not distances or fractions."),
    ],
)
def test_a_likely_mistake_in_a_signal_is_pointed_out(signal, warning):
    assert play(bars(1, 2, 3), code=returning(signal)).warnings[-1].endswith(warning)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_figures_beyond_a_float_fail_the_run():
    with pytest.raises(AgentError, match="too large to measure"):
        play(bars(1e-300, 1e-300, 1e300), "buy")


def test_a_huge_state_costs_the_snapshots_and_not_the_run():
    code = returning('{"action": "buy"}') + "    def get_state(self): return {'all': [0] * 10**6}"
    result = play(bars(1, 2, 3), code=code)
    assert (len(result.trades), result.snapshots) == (1, [])
    assert "get_state returned too much" in result.warnings[0]


def test_long_output_keeps_its_start_and_its_end():
    code = "class Agent:\n    def on_bar(self, bar): print(int(bar['close']), 'x' * 500)"
    output = play(bars(*range(1, 2_001)), code=code).output
    assert output.startswith("1 x")
    assert output.splitlines()[-1].startswith("2000 x")
    assert "bytes of output left out" in output
    assert len(output) < 201_000
