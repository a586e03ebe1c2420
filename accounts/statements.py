"""Single-table reads and writes for the order path, each prepared once on a connection.

Building a query costs the ORM, and planning it PostgreSQL, several times what running it does.
Row-level security binds these like any other. Elsewhere, use the ORM.
"""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.utils import CursorWrapper

Row = TypeVar("Row", bound=models.Model)

_prepared_on: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()


def prepared(cursor: CursorWrapper, text: str) -> str:
    """A statement with the same placeholders, which runs this one from its connection's plan."""
    known = _prepared_on.setdefault(cursor.db.connection, {})
    if text not in known:
        name, count = f"hot_{len(known)}", text.count("%s")
        cursor.execute(f"PREPARE {name} AS {text % tuple(f'${n + 1}' for n in range(count))}")
        known[text] = f"EXECUTE {name}({', '.join(['%s'] * count)})" if count else f"EXECUTE {name}"
    return known[text]


def run(text: str, *values: Any) -> list[tuple]:
    """`text` is a constant of ours. Whatever varies goes in the values."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(prepared(cursor, text), values)
        return cursor.fetchall() if cursor.description else []


def select(model: type[Row], condition: str, *values: Any) -> list[Row]:
    text, names, json_places = _reading(model)
    found = []
    for row in map(list, run(f"{text} WHERE {condition}", *values)):
        for place in json_places:
            row[place] = row[place] and json.loads(row[place])
        found.append(model.from_db(DEFAULT_DB_ALIAS, names, row))
    return found


def insert(row: Row) -> Row:
    meta = row._meta
    fields = [each for each in meta.concrete_fields if each is not meta.auto_field]
    marks = ", ".join(["%s"] * len(fields))
    text = f"INSERT INTO {meta.db_table} ({_columns(fields)}) VALUES ({marks}) RETURNING id"
    [(row.pk,)] = run(text, *_values(row, fields))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: models.Model, *names: str) -> None:
    fields = [each for each in row._meta.concrete_fields if each.name in names]
    assert len(fields) == len(names)
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    text = f"UPDATE {row._meta.db_table} SET {changes} WHERE id = %s RETURNING id"
    if not run(text, *_values(row, fields), row.pk):
        raise LookupError(f"{row._meta.label} {row.pk} is gone, or out of scope")


def save(row: models.Model, *names: str) -> None:
    """All of a new row, or these fields of one that is stored."""
    insert(row) if row._state.adding else update(row, *names)


@cache
def _reading(model: type[models.Model]) -> tuple[str, list[str], list[int]]:
    fields = model._meta.concrete_fields
    return (
        f"SELECT {_columns(fields)} FROM {model._meta.db_table}",
        [each.attname for each in fields],
        [place for place, each in enumerate(fields) if isinstance(each, models.JSONField)],
    )


def _columns(fields: Sequence[models.Field]) -> str:
    return ", ".join(f'"{each.column}"' for each in fields)


def _values(row: models.Model, fields: Sequence[models.Field]) -> list[Any]:
    database, adding = connections[DEFAULT_DB_ALIAS], row._state.adding
    return [each.get_db_prep_save(each.pre_save(row, adding), database) for each in fields]
