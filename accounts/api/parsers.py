import sys
from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from accounts.limits import MAX_ITEMS, MAX_OBJECT_CHARACTERS, MAX_TEXT
from accounts.text import check_json, checked_text, field_name


class JSONObjectParser(JSONParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            body = super().parse(*args, **kwargs)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        if not isinstance(body, dict):
            raise ParseError("The body must be a JSON object.")
        if len(body) > MAX_ITEMS:
            raise ParseError(f"The body has over {MAX_ITEMS:,} fields.")
        for name, value in body.items():
            field = field_name(name)
            checked_text(field, name, MAX_TEXT)
            # Text has the limit of its own field.
            check_json(
                field, value, sys.maxsize if isinstance(value, str) else MAX_OBJECT_CHARACTERS
            )
        return body
