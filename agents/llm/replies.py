"""From a model's text to a validated value. Nothing is repaired or guessed."""

import json
import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError

Value = TypeVar("Value", bound=BaseModel)

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_ERRORS_SHOWN = 3


class Unreadable(Exception):
    pass


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def read(text: str, cut_off: bool, schema: type[Value]) -> Value:
    if cut_off:
        raise Unreadable("The model's reply was cut off at its limit of output tokens.")
    text = text.strip()
    if not text:
        raise Unreadable("The model's reply was empty.")
    fenced = _FENCED.fullmatch(text)
    try:
        value = schema.model_validate_json(fenced[1] if fenced else text)
    except ValidationError as error:
        raise Unreadable(storable(_problem(error, text))) from None
    try:
        written = json.dumps(value.model_dump(), allow_nan=False, default=str)
    except ValueError:
        raise Unreadable("The model's reply holds a number that is not finite.") from None
    if "\\u0000" in written.replace("\\\\", ""):
        raise Unreadable("The model's reply holds a NUL character.")
    return value


def _problem(error: ValidationError, text: str) -> str:
    errors = error.errors()
    if errors[0]["type"] == "json_invalid":
        if text.startswith(("{", "```")):
            return "The model's reply was incomplete or broken JSON."
        return "The model replied in prose, not in the JSON that was asked for."
    causes = (
        f"{'.'.join(map(str, each['loc'])) or 'reply'}: {each['msg']}"[:200]
        for each in errors[:_ERRORS_SHOWN]
    )
    return f"The model's reply does not fit the schema. {'; '.join(causes)}."
