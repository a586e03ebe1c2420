import csv
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_download(name: str, rows: Iterable[Iterable[Any]]) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    disposition = content_disposition_header(True, f"{slugify(name)}.csv")
    response["Content-Disposition"] = disposition or "attachment"
    csv.writer(response).writerows(map(_cell, row) for row in rows)
    return response


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return "'" + value
    return value
