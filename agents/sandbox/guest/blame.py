"""Describes a failure by the agent's own lines, and none of the server's."""

import errno
import linecache
from types import CodeType, FrameType
from typing import Any

AGENT_FILE = "agent.py"
_MAX_FRAMES = 20
_MAX_MESSAGE = 2_000

_Place = tuple[FrameType, int | None]
_Line = tuple[str, int, str]

# The files that users wrote, each with whose it is, unless it is the agent's own.
_owners: dict[str, str] = {}


def compiled(code: str, file: str = AGENT_FILE, owner: str = "") -> CodeType:
    lines = [line + "\n" for line in code.split("\n")]
    # Two members may use different versions of one indicator.
    while file in _owners and (linecache.getlines(file), _owners[file]) != (lines, owner):
        file = f"other/{file}"
    _owners[file] = owner
    linecache.cache[file] = (len(code), None, lines, file)
    return compile(code, file, "exec", dont_inherit=True)


def for_error(error: BaseException, memory_mb: int) -> dict[str, Any]:
    places: list[_Place] = []
    step = error.__traceback__
    while step is not None:
        places.append((step.tb_frame, step.tb_lineno))
        step = step.tb_next
    lines = _agent_lines(places)
    if isinstance(error, SyntaxError) and error.filename in _owners:
        place = (str(error.filename), error.lineno or 1, "<module>")
        return _failure(f"{type(error).__name__}: {error.msg}", [*lines, place])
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


def _agent_lines(places: list[_Place]) -> list[_Line]:
    return [
        (frame.f_code.co_filename, line or frame.f_code.co_firstlineno, frame.f_code.co_name)
        for frame, line in places
        if frame.f_code.co_filename in _owners
    ][-_MAX_FRAMES:]


def _failure(message: str, lines: list[_Line], hint: str = "") -> dict[str, Any]:
    trace = "".join(
        f'  File "{file}", line {line}, in {function}\n'
        f"    {linecache.getline(file, line).strip()[:200]}\n"
        for file, line, function in lines
    )
    return {
        "message": message,
        "line": lines[-1][1] if lines else None,
        "owner": _owners[lines[-1][0]] if lines else "",
        "hint": hint,
        "trace": f"Traceback (most recent call last):\n{trace}{message}" if lines else "",
    }


def _hint(error: BaseException, detail: str, places: list[_Place], memory_mb: int) -> str:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return f"The agent ran out of memory: it may use {memory_mb:,} MB."
    if isinstance(error, ModuleNotFoundError):
        return (
            "Agents may import the standard library, numpy, pandas and augy_indicators, "
            "and your own indicators from custom_indicators."
        )
    if isinstance(error, KeyError) and places[-1][0].f_globals.get("__name__") == "os":
        return "The sandbox has no environment variables. Pass values as parameters."
    if isinstance(error, OSError) and error.errno is not None:
        return "The sandbox does not let agents use files, the network or other processes."
    if isinstance(error, RuntimeError) and "new thread" in detail:
        return "The sandbox does not let agents start threads."
    return ""
