"""Landlock: read the listed paths, and touch nothing else."""

import os
import stat
import struct

from agents.sandbox.guest.kernel import call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_QUERY_VERSION = 1
_RULE_PATH_BENEATH = 1
_READ_FILE, _READ_DIR = 1 << 2, 1 << 3
# How many file rights each version of the interface knows.
_FILE_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}


def version() -> int:
    """Zero where the kernel has no Landlock."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _QUERY_VERSION)
    except OSError:
        return 0


def restrict_to(readable: list[str]) -> None:
    abi = version()
    files = (1 << _FILE_RIGHTS[max(1, min(abi, 5))]) - 1
    tcp = 0b11 if abi >= 4 else 0
    signals_and_abstract_sockets = 0b11 if abi >= 6 else 0
    denied = struct.pack("=QQQ", files, tcp, signals_and_abstract_sockets)
    ruleset = call("syscall", _CREATE_RULESET, denied, len(denied), 0)
    for path in readable:
        try:
            target = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        is_folder = stat.S_ISDIR(os.fstat(target).st_mode)
        rule = struct.pack("=Qi", _READ_FILE | _READ_DIR if is_folder else _READ_FILE, target)
        call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
        os.close(target)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
