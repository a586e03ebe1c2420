"""The other tests run with the development tools installed, which could hide a missing package."""

import shutil
import sys

import pytest

from config.environment import SOURCE_ROOT
from tests.remote import Remote
from tests.stack import Stack


@pytest.mark.timeout(900)
def test_one_command_takes_a_fresh_clone_to_a_finished_backtest(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(SOURCE_ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__"))

    with Stack(tmp_path / "home", command=[sys._base_executable, clone / "manage.py"]) as stack:
        remote = Remote(stack)
        agent = remote.create("/api/agent-studio", {"name": "A", "template": "sma_crossover"})
        ibm = remote.get("/api/datasets")["results"][0]
        backtest = remote.create("/api/backtests", {"agent": agent["id"], "dataset": ibm["id"]})
        result = remote.wait_for(f"/api/backtests/{backtest['id']}", "done", "failed")

    assert (result["error"], result["bars"]) == (None, ibm["bars"])
    assert (clone / ".venv/bin/celery").exists()
    assert not (clone / ".venv/bin/pytest").exists()
