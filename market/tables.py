"""Reads a small uploaded table, from CSV or JSON, and names the rows that are wrong."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO, TypeVar

from accounts.errors import Invalid

MAX_BYTES = 20_000_000
MAX_ROWS = 50_000
_PROBLEMS_SHOWN = 5

Row = TypeVar("Row")


def read_table(
    file: BinaryIO,
    read_row: Callable[[dict[str, str]], Row],
    required: tuple[str, ...],
    other_names: Mapping[str, str],
) -> list[Row]:
    """`read_row` refuses a row by raising Invalid. One such row refuses the whole file."""

    def column(heading: str) -> str:
        name = heading.strip().lower()
        return other_names.get(name, name)

    text = _text_of(file)
    is_json = text.lstrip().startswith(("[", "{"))
    records = _json_records(text, column) if is_json else _csv_records(text, column, required)
    rows: list[Row] = []
    problems: list[str] = []
    for place, record in records:
        if len(rows) + len(problems) == MAX_ROWS:
            raise Invalid("file", f"The file has more than {MAX_ROWS:,} rows. Split it.")
        if isinstance(record, str):
            problems.append(f"{place}: {record}")
            continue
        try:
            rows.append(read_row(_Cells(record)))
        except Invalid as problem:
            problems.append(f"{place}, {problem.field}: {problem}")
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        ending = [f"There are errors in {more:,} more."] if more > 0 else []
        raise Invalid("file", " ".join(problems[:_PROBLEMS_SHOWN] + ending))
    if not rows:
        raise Invalid("file", "The file has no rows.")
    return rows


class _Cells(dict[str, Any]):
    """Gives each cell as text, and an absent one as empty."""

    def __getitem__(self, name: str) -> str:
        value = self.get(name)
        if isinstance(value, dict | list | bool):
            raise Invalid(name, "Give text or a number.")
        return "" if value is None else str(value).strip()


# A row's place in the file, and its cells or else what is wrong with its shape.
_Records = Iterator[tuple[str, dict[str, Any] | str]]


def _text_of(file: BinaryIO) -> str:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Invalid("file", f"The file is over {MAX_BYTES // 1_000_000} MB. Split it.")
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(
            "file", f"Line {line} is not UTF-8 text. Save the file as CSV or JSON, in UTF-8."
        ) from None


def _json_records(text: str, column: Callable[[str], str]) -> _Records:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid("file", f"The JSON cannot be read: {error}.") from None
    if not isinstance(items, list):
        raise Invalid("file", "Give a JSON list, with an object for each row.")
    for number, item in enumerate(items, 1):
        if isinstance(item, dict):
            yield f"Item {number}", {column(name): value for name, value in item.items()}
        else:
            yield f"Item {number}", "It is not an object."


def _csv_records(text: str, column: Callable[[str], str], required: tuple[str, ...]) -> _Records:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    line = 1
    try:
        names = [column(heading) for heading in next(reader, [])]
        for name in required:
            if names.count(name) != 1:
                raise Invalid(
                    "file",
                    f'Line 1 must name one "{name}" column, and it names {names.count(name)}.',
                )
        line = reader.line_num + 1
        for cells in reader:
            if len(cells) > len(names):
                yield f"Line {line}", "It has more cells than headings. Put its text in quotes."
            elif any(cell.strip() for cell in cells):
                yield f"Line {line}", dict(zip(names, cells, strict=False))
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid("file", f"Line {line} is not valid CSV: {error}. Check its quotes.") from None
