"""Raw system calls, for the few that Python does not wrap."""

import ctypes
import os
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: Any) -> int:
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        error = ctypes.get_errno()
        raise OSError(error, f"{function}{arguments[:1]}: {os.strerror(error)}")
    return result
