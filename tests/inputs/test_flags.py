"""An odd value for a flag gives a result or a message, and never a traceback."""

import json

import pytest

from config.commands import backtest, inspect, optimize
from config.errors import CommandFailed
from tests.cast import BUYER
from tests.evolving import waves
from tests.inputs import odd
from tests.trading import as_csv

# No argument can hold a NUL. Bytes that are not UTF-8 arrive as lone surrogates.
VALUES = [*(each for each in odd.TEXTS if "\0" not in each), "\udcff", "[" * 99_999]
RANGES = [
    "0:1e999:1",
    "1:2:1e-999999",
    "nan:1:1",
    "1e999999999:2:1",
    "1:1e30:1e29",
    "1,NaN",
    "1:2:0",
]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text(BUYER)
    (tmp_path / "X.csv").write_text(as_csv(waves(60)))
    return ["agent.py", "X.csv", "--json"]


@pytest.mark.parametrize("command", [backtest, optimize, inspect])
def test_one_odd_flag_breaks_no_command(command, files, capsys):
    usual = {optimize: [*files, "--param=a=1,2", "--folds=1", "--workers=1"], inspect: files[1:]}
    with pytest.raises(SystemExit):
        command.main(["--help"])
    flags = sorted({w.strip("[],") for w in capsys.readouterr().out.split() if w.startswith("[--")})
    tried = [f"{flag}={value}" for flag in flags for value in VALUES if flag != "--report"]
    params = [f"--param=b={value}" for value in (*VALUES, *RANGES) if "--param" in flags]
    faults = {}
    for argument in [*odd.some(tried, 25, command.__name__), *odd.some(params, 5, "params")]:
        try:
            command.main([*usual.get(command, files), argument])
            json.loads(capsys.readouterr().out)
        except (CommandFailed, SystemExit):
            continue
        except Exception as error:
            faults[f"{argument!a:.60}"] = f"{error!a:.100}"
    assert len(flags) > 5
    assert not faults, "\n".join(map(str, faults.items()))


@pytest.mark.parametrize(
    ("value", "cause"),
    [("NaN", "finite"), ("1.e999", "finite"), ("[" * 99_999, "nested too deeply")],
    ids=range(3),
)
def test_a_parameter_has_the_limits_of_one_that_is_saved(files, capsys, value, cause):
    with pytest.raises(SystemExit):
        backtest.main([*files, f"--param=a={value}"])
    assert cause in capsys.readouterr().err


def test_an_endless_agent_file_is_refused(files, tmp_path):
    (tmp_path / "agent.py").write_text("#\n" * 1_000_001)
    with pytest.raises(CommandFailed, match="2,000,000 characters"):
        backtest.main(files)
