import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

# Some spreadsheets take the full-width signs too.
_SIGN = r"[-=+@\uff0d\uff1d\uff0b\uff20]"
# Where semicolons or tabs separate cells, one of them or a line break starts a cell, quoted or not.
_BEFORE_A_FORMULA = re.compile(rf'^(?=[\s\x00-\x1f]*{_SIGN})|(?<=[;\t\r\n])(?="*{_SIGN})')


def csv_download(name: str, rows: Iterable[Iterable[Any]]) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    disposition = content_disposition_header(True, f"{slugify(name)}.csv")
    response["Content-Disposition"] = disposition or "attachment"
    response.write(csv_text(rows))
    return response


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    return _BEFORE_A_FORMULA.sub("'", value) if isinstance(value, str) else value
