"""The `test` command: pytest, kept away from the developer's own data and servers."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from config.environment import SOURCE_ROOT, load_environment
from config.launcher.binaries import Binaries
from config.launcher.programs import python_module
from config.launcher.signals import interrupt_on_stop_signals

REAL_INSTALLATION = {"TRADEHELM_HOME", "DATABASE_URL", "DATABASE_OWNER_URL", "REDIS_URL"}


def main(argv: list[str]) -> NoReturn:
    env = {name: value for name, value in os.environ.items() if name not in REAL_INSTALLATION}
    # `.env` has a say in where the servers come from, and in nothing else.
    load_environment()
    interrupt_on_stop_signals()
    binaries = Binaries.current().fetch()
    env |= binaries.sandbox_variables()
    env |= {"TRADEHELM_CACHE": str(binaries.cache), "TRADEHELM_ENV_FILE": os.devnull}
    if not Path.cwd().is_relative_to(SOURCE_ROOT):
        os.chdir(SOURCE_ROOT)
    os.execve(sys.executable, python_module("pytest", *argv), env)
