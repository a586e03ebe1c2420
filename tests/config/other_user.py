"""Lets tests that run as root act as an ordinary user."""

import os
import pwd
import subprocess

IS_ROOT = os.geteuid() == 0


def as_nobody():
    """Options for `subprocess`."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}


def nobody_can(*command):
    try:
        return subprocess.run(command, capture_output=True, **as_nobody()).returncode == 0
    except OSError:
        return False
