"""The command line and `.env`."""

import os
import subprocess

import pytest

from config.cli import SUMMARIES
from config.environment import SOURCE_ROOT, load_environment
from config.errors import CommandFailed
from tests.stack import MANAGE, Stack


@pytest.fixture
def env_file(tmp_path):
    os.environ["TRADEHELM_ENV_FILE"] = str(tmp_path / "settings")
    return tmp_path / "settings"


def test_real_variables_win_and_empty_ones_are_unset(env_file):
    env_file.write_text("ONLY_FILE=file\nIN_BOTH=file\nEMPTY_REAL=file\nEMPTY_IN_FILE=\n")
    os.environ.update(IN_BOTH="real", EMPTY_REAL="")
    load_environment()
    names = ["ONLY_FILE", "IN_BOTH", "EMPTY_REAL", "EMPTY_IN_FILE"]
    assert [os.environ.get(name) for name in names] == ["file", "real", "file", None]


def test_a_chosen_file_must_exist(env_file):
    with pytest.raises(CommandFailed, match="Cannot read the settings"):
        load_environment()


def test_no_arguments_lists_our_commands(tmp_path):
    result = Stack(tmp_path).run()
    assert result.returncode == 0
    assert all(f"\n  {name} " in result.stdout for name in SUMMARIES)


def test_the_version_is_ours_and_harmless_commands_leave_a_new_home_empty(tmp_path):
    stack = Stack(tmp_path)
    version = stack.run("--version").stdout.strip()
    assert f'\nversion = "{version}"\n' in (SOURCE_ROOT / "pyproject.toml").read_text()
    assert "ledger" in stack.run("verify-ledger", "--help").stdout
    assert "Unknown command" in stack.run("mistyped").stderr
    assert list(tmp_path.iterdir()) == []


def test_a_database_command_without_up_says_so(tmp_path):
    result = Stack(tmp_path).run("token", "ada@example.com")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"Is `up` running with the same TRADEHELM_HOME ({tmp_path})?" in result.stderr


def test_a_closed_pipe_is_no_error_worth_a_message():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(MANAGE, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_tests_see_neither_real_servers_nor_the_env_file(tmp_path):
    (tmp_path / "settings").write_text("FROM_FILE=1\n")
    (tmp_path / "test_inner.py").write_text(
        "import os\n"
        "def test_inner():\n"
        "    assert not {'FROM_FILE', 'REDIS_URL', 'TRADEHELM_HOME'} & set(os.environ)\n"
    )
    env = {"TRADEHELM_ENV_FILE": str(tmp_path / "settings"), "REDIS_URL": f"unix://{tmp_path}/r"}
    result = Stack(tmp_path, env).run("test", "-c", os.devnull, "-pno:cacheprovider", str(tmp_path))
    assert result.returncode == 0, result.stdout
    assert "1 passed" in result.stdout
