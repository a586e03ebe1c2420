"""Describes a failure by the agent's own lines, and none of the server's."""

import errno
import linecache
from types import FrameType
from typing import Any

AGENT_FILE = "agent.py"
_MAX_FRAMES = 20
_MAX_MESSAGE = 2_000

_Place = tuple[FrameType, int | None]


def for_error(error: BaseException, memory_mb: int) -> dict[str, Any]:
    places: list[_Place] = []
    step = error.__traceback__
    while step is not None:
        places.append((step.tb_frame, step.tb_lineno))
        step = step.tb_next
    lines = _agent_lines(places)
    if isinstance(error, SyntaxError) and error.filename == AGENT_FILE:
        return _failure(f"{type(error).__name__}: {error.msg}", [(error.lineno or 1, "<module>")])
    try:
        detail = str(error)[:_MAX_MESSAGE]
    except Exception:
        detail = ""
    if isinstance(error, ImportError) and error.path:
        detail = detail.replace(f" ({error.path})", "")
    message = type(error).__name__ + (f": {detail}" if detail else "")
    return _failure(message, lines, _hint(error, detail, places, memory_mb))


def for_stack(message: str, frame: FrameType | None) -> dict[str, Any]:
    places: list[_Place] = []
    while frame is not None:
        places.insert(0, (frame, frame.f_lineno))
        frame = frame.f_back
    return _failure(message, _agent_lines(places))


def _agent_lines(places: list[_Place]) -> list[tuple[int, str]]:
    return [
        (line or frame.f_code.co_firstlineno, frame.f_code.co_name)
        for frame, line in places
        if frame.f_code.co_filename == AGENT_FILE
    ][-_MAX_FRAMES:]


def _failure(message: str, lines: list[tuple[int, str]], hint: str = "") -> dict[str, Any]:
    trace = "".join(
        f'  File "{AGENT_FILE}", line {line}, in {function}\n'
        f"    {linecache.getline(AGENT_FILE, line).strip()[:200]}\n"
        for line, function in lines
    )
    return {
        "message": message,
        "line": lines[-1][0] if lines else None,
        "hint": hint,
        "trace": f"Traceback (most recent call last):\n{trace}{message}" if lines else "",
    }


def _hint(error: BaseException, detail: str, places: list[_Place], memory_mb: int) -> str:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return f"The agent ran out of memory: it may use {memory_mb:,} MB."
    if isinstance(error, ModuleNotFoundError):
        return "Agents may import the standard library, numpy, pandas and augy_indicators."
    if isinstance(error, KeyError) and places[-1][0].f_globals.get("__name__") == "os":
        return "The sandbox has no environment variables. Pass values as parameters."
    if isinstance(error, OSError) and error.errno is not None:
        return "The sandbox does not let agents use files, the network or other processes."
    if isinstance(error, RuntimeError) and "new thread" in detail:
        return "The sandbox does not let agents start threads."
    return ""
