"""Finds the table in a JSON document: rows, records or columns, at any depth."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from typing import Any, TextIO

from market.importing import limits
from market.importing.corrections import Corrections
from market.importing.date_formats import is_time
from market.importing.errors import PriceFileError, listed, quoted, too_many_rows
from market.importing.formats.source import Source, write_table
from market.importing.headings import HEADINGS, count_price_headings, plain_name

_SAMPLE_RECORDS = 200
_MAX_DEPTH = 8
_CHUNK_CHARACTERS = 2**20
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_NAME_KEYS = ("columns", "column_names", "column", "fields", "header", "headers")
_ROW_KEYS = ("data", "rows", "items", "item", "values")
_ZONE_KEYS = ("timezone", "exchangetimezone")
_SYMBOL = re.compile(r"(?=.*[A-Z])[A-Z0-9^][A-Z0-9./:=_-]{0,31}")

Rows = Iterable[list[Any]]
# The key that a table was found under, and its rows or records.
_Table = tuple[str, Iterable[Any]]


def open_json(
    text: TextIO, corrections: Corrections, warnings: list[str], stack: ExitStack
) -> Source:
    facts: dict[str, str] = {}
    try:
        records = _records(text, facts, warnings)
        sample = list(islice(records, _SAMPLE_RECORDS))
        has_header = bool(sample) and isinstance(sample[0], dict)
        source = write_table(_rows(sample, records), corrections.decimal_mark, stack)
    except RecursionError:
        raise PriceFileError("The JSON is nested too deeply to be a table of prices.") from None
    source.first_line = 0 if has_header else 1
    source.points_are_decimal = True
    # A "code" outside the table is the answer's status.
    symbols = (facts[key] for key in HEADINGS["symbol"] if key in facts and key != "code")
    source.symbol = next(symbols, None)
    source.timezone = next((facts[key] for key in _ZONE_KEYS if key in facts), None)
    return source


def _records(text: TextIO, facts: dict[str, str], warnings: list[str]) -> Iterator[Any]:
    if not _fits_in_memory(text):
        return _streamed(text)
    try:
        document = json.loads(text.read().lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise PriceFileError(
                f"The JSON is damaged or cut short at character {error.pos + 1:,}: {error.msg}."
            ) from error
        return _streamed(text)
    except ValueError as error:
        raise PriceFileError("The JSON holds a number of thousands of digits.") from error
    tables = list(_tables(document, "", facts, 0))
    if not tables:
        raise PriceFileError(
            f"The JSON holds no table of prices. It starts {quoted(json.dumps(document)[:200])}."
        )
    if len(tables) == 1:
        key, records = tables[0]
        if _SYMBOL.fullmatch(key):
            facts.setdefault("symbol", key)
        return iter(records)
    keys = [key for key, _ in tables]
    if len(set(keys)) < len(keys) or not all(keys):
        raise PriceFileError(f"The JSON holds several tables, under {listed(keys)}. Keep one.")
    warnings.append(f"The JSON holds several tables, read as the symbols {listed(keys)}.")
    return (_with_symbol(record, key) for key, records in tables for record in records)


def _fits_in_memory(text: TextIO) -> bool:
    size = containers = 0
    while chunk := text.read(_CHUNK_CHARACTERS):
        size += len(chunk)
        containers += chunk.count("[") + chunk.count("{")
        if containers > limits.MAX_BARS + limits.MAX_TITLE_LINES:
            raise too_many_rows()
    text.seek(0)
    return size <= limits.MAX_WHOLE_BYTES and containers <= limits.MAX_WHOLE_CONTAINERS


def _streamed(text: TextIO) -> Iterator[Any]:
    """The items of a top-level list, or the lines of JSON Lines, one at a time."""
    text.seek(0)
    decoder, buffer = json.JSONDecoder(), text.read(_CHUNK_CHARACTERS).lstrip("\ufeff \t\r\n")
    in_list = bool(re.match(r"\[\s*[\[{]", buffer))
    at, count = int(in_list), 0
    while True:
        if len(buffer) - at < limits.MAX_LINE_LENGTH and (more := text.read(_CHUNK_CHARACTERS)):
            buffer, at = buffer[at:] + more, 0
        at = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        ending = "]" if in_list else ""
        if buffer[at : at + 1] == ending and buffer[at:].strip() == ending and not text.read(1):
            return
        count += 1
        try:
            record, at = decoder.raw_decode(buffer, at)
        except ValueError as error:
            raise PriceFileError(
                f"Row {count} of the JSON is damaged, cut short or too large. Above "
                f"{limits.MAX_WHOLE_BYTES // 2**20} MB or {limits.MAX_WHOLE_CONTAINERS:,} rows, "
                "the JSON must be a plain list of bars, or JSON Lines."
            ) from error
        yield record


def _tables(node: Any, key: str, facts: dict[str, str], depth: int) -> Iterator[_Table]:
    """Notes in `facts` the texts that it passes on the way."""
    if depth > _MAX_DEPTH or not isinstance(node, dict | list) or not node:
        return
    if isinstance(node, list):
        if any(map(_is_bar, node[:_SAMPLE_RECORDS])):
            yield key, node
        else:
            for item in node[: limits.MAX_SYMBOLS + 1]:
                yield from _tables(item, key, facts, depth + 1)
        return
    for name, value in node.items():
        if isinstance(value, str):
            facts.setdefault(plain_name(name), value)
    key = next((str(node[name]) for name in ("symbol", "ticker") if name in node), key)
    if (records := _table_in(node, facts)) is not None:
        yield key, records
        return
    for name, value in node.items():
        inner = key if _SYMBOL.fullmatch(key) and not _SYMBOL.fullmatch(name) else name
        yield from _tables(value, inner, facts, depth + 1)


def _is_bar(item: Any) -> bool:
    if isinstance(item, dict):
        cells = _flat(item)
        is_plain = not any(isinstance(value, list) for value in item.values())
        return count_price_headings(list(cells)) >= 4 or (is_plain and _is_bar([*cells.values()]))
    return (
        isinstance(item, list)
        and len(item) >= 2
        and not any(isinstance(cell, list | dict) for cell in item)
        and any(is_time(str(cell)) for cell in item[:20])
        and sum(not isinstance(cell, str) or cell[:1].isdigit() for cell in item) >= 5
    )


def _table_in(node: dict[str, Any], facts: dict[str, str]) -> Iterable[Any] | None:
    names, data = (
        next(filter(None, map(node.get, keys)), None) for keys in (_NAME_KEYS, _ROW_KEYS)
    )
    if isinstance(names, list) and isinstance(data, list) and not isinstance(data[0], dict):
        return _named_rows(names, data, node.get("index"))
    first_key, first = next(iter(node.items()))
    if isinstance(first, dict) and is_time(first_key) and count_price_headings([*_flat(first)]):
        return ({"": time, **_as_record(bar)} for time, bar in node.items())
    columns = {name: value for name, value in node.items() if isinstance(value, list | dict)}
    if isinstance(indicators := node.get("indicators"), dict):
        # Yahoo keeps the prices apart from their times.
        quote = indicators.get("quote")
        columns = {"timestamp": node.get("timestamp") or []}
        columns |= _as_record(quote[0]) if isinstance(quote, list) and quote else {}
        if symbol := _as_record(node.get("meta")).get("symbol"):
            facts["symbol"] = str(symbol)
    if count_price_headings(list(columns)) < 4:
        return None
    if all(isinstance(column, dict) for column in columns.values()):
        index = dict.fromkeys(chain.from_iterable(columns.values()))
        return ({"": at} | {n: c.get(at) for n, c in columns.items()} for at in index)  # type: ignore[union-attr]
    lists = {
        name: column for name, column in columns.items() if isinstance(column, list) and column
    }
    if len({len(column) for column in lists.values()}) > 1:
        lengths = ", ".join(f"{quoted(n)} {len(c):,}" for n, c in islice(lists.items(), 10))
        raise PriceFileError(f"The JSON's columns differ in length: {lengths}.")
    return (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))


def _named_rows(names: list[Any], rows: list[Any], index: Any) -> Iterator[dict[str, Any]]:
    names = [name.get("name", "") if isinstance(name, dict) else name for name in names]
    headings = [" ".join(map(str, name)) if isinstance(name, list) else str(name) for name in names]
    labels = index if isinstance(index, list) else []
    for number, (label, row) in enumerate(zip_longest(labels, rows), 1):
        if not isinstance(row, list) or len(row) != len(headings):
            raise PriceFileError(f"Row {number} does not have a value for each column.")
        yield ({"": label} if labels else {}) | dict(zip(headings, row, strict=True))


def _as_record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _with_symbol(record: Any, symbol: str) -> Any:
    if isinstance(record, dict):
        return {"symbol": symbol} | record
    return [symbol, *record] if isinstance(record, list) else record


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"mid": {"o": 1}} becomes {"mid o": 1}."""
    cells: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            cells |= {f"{name} {inner}": cell for inner, cell in value.items()}
        elif not isinstance(value, list):
            cells[name] = value
    return cells


def _rows(sample: list[Any], rest: Iterator[Any]) -> Rows:
    kind = dict if sample and isinstance(sample[0], dict) else list
    names = [*dict.fromkeys(n for each in sample if isinstance(each, dict) for n in _flat(each))]
    if kind is dict:
        yield names
    for number, record in enumerate(chain(sample, rest), 1):
        if record is None:
            yield []
        elif not isinstance(record, kind):
            raise PriceFileError(f"Row {number}: {quoted(record)} is not a bar like the first.")
        else:
            yield [*map(_flat(record).get, names)] if isinstance(record, dict) else record
