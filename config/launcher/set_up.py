"""The `setup` command. By the time it runs, manage.py has installed the development tools."""

import argparse
import sysconfig

from config.launcher.binaries import Binaries
from config.launcher.signals import interrupt_on_stop_signals


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(
        prog="setup",
        description="Install the development tools and servers, and print the tools' folder.",
    ).parse_args(argv)
    interrupt_on_stop_signals()
    Binaries.current().fetch()
    print(sysconfig.get_path("scripts"))
    return 0
