"""Carrying out a model's calls. Whatever it sends, it gets words or bounded JSON back."""

import json
import logging
import time
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from accounts.errors import Invalid, Refused
from accounts.text import checked_json_object
from agents.llm.completion import ToolSpec
from agents.llm.replies import storable
from agents.tools.tool import Illustrated, Tool, ToolContext
from agents.tools.transcript import Call, Outcome

logger = logging.getLogger(__name__)

MAX_ARGUMENTS = 60_000
MAX_RESULT = 16_000
_MAX_ERROR = 2_000
_ERRORS_SHOWN = 5
_FAILED = (
    "The tool failed through a fault in Tradehelm. It may have done part of its work, so check "
    "before you repeat it."
)


def spec_of(tool: Tool) -> ToolSpec:
    return ToolSpec(tool.name, tool.description, tool.schema or tool.arguments.model_json_schema())


class Toolbox:
    """The tools of one tick, chat message or task."""

    def __init__(self, context: ToolContext, tools: Sequence[Tool]) -> None:
        self._context = context
        self._tools = {tool.name: tool for tool in tools}
        # Bad calls within one step count once, as the model has not yet read any of their errors.
        self._bad_steps: dict[str, set[int]] = {name: set() for name in self._tools}

    def carry_out(self, call: Call, step: int) -> None:
        started = time.monotonic()
        try:
            tool = self._open_tool(call.name)
            value = tool.run(self._context, _parsed(tool, call.arguments))
            if isinstance(value, Illustrated):
                value, call.chart = value
            call.outcome, call.result = Outcome.DONE, _bounded(value)
        except Invalid as refusal:
            self._bad_steps[call.name].add(step)
            then = "It is now closed." if self._is_closed(call.name) else "You may correct it once."
            cause = _words(f"{refusal.field}: {refusal}")
            call.outcome, call.result = Outcome.INVALID, f"Bad call. {cause} {then}"
        except Refused as refusal:
            call.outcome, call.result = Outcome.REFUSED, _words(str(refusal))
        except Exception:
            # If the tool ended because the work was stopped, this says so to the caller.
            self._context.occasion.check_in()
            logger.exception("The tool %s failed", call.name)
            call.outcome, call.result = Outcome.FAILED, _FAILED
        finally:
            call.seconds = round(time.monotonic() - started, 3)

    def _is_closed(self, name: str) -> bool:
        return len(self._bad_steps[name]) > 1

    def _open_tool(self, name: str) -> Tool:
        if name not in self._tools:
            raise Refused(f"You have no tool named {name!a} here. Nothing was done.")
        if self._is_closed(name):
            raise Refused(f"{name} is closed for now, after two bad calls. Nothing was done.")
        return self._tools[name]


def _parsed(tool: Tool, text: str) -> Any:
    if len(text) > MAX_ARGUMENTS:
        raise Invalid("arguments", f"Use at most {MAX_ARGUMENTS:,} characters.")
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        raise Invalid("arguments", "They are not valid JSON.") from None
    checked_json_object("arguments", given, MAX_ARGUMENTS)
    try:
        return tool.arguments.model_validate_json(text)
    except ValidationError as error:
        (field, cause), *others = (
            (".".join(map(str, each["loc"]))[:100] or "arguments", each["msg"].rstrip("."))
            for each in error.errors()[:_ERRORS_SHOWN]
        )
        raise Invalid(field, "; ".join([cause, *map(": ".join, others)]) + ".") from None


def _bounded(value: Any) -> str:
    text = to_json(value, inf_nan_mode="null").decode()
    if len(text) <= MAX_RESULT:
        return text
    note = f"The result has {len(text):,} characters, and this is its start. Ask for less."
    # Quoting JSON can double its length.
    start = text[: (MAX_RESULT - 200) // 2]
    return json.dumps({"truncated": note, "start": start}, ensure_ascii=False)


def _words(text: str) -> str:
    return storable(text[:_MAX_ERROR])
