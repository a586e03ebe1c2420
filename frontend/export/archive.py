"""Writes the zip, a few rows at a time. Call it in the workspace's scope."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any
from uuid import UUID

from django.db import connection, models
from django.utils import timezone

from accounts.models import Record, TenantModel, User, Workspace
from accounts.tables import secret_fields, tenant_tables
from market.exporting import csv_blocks, parts_of
from market.models import Dataset, DatasetChunk
from risk.models import LedgerEntry

FORMAT = 1
_ROWS_A_READ = 100
_AS_JSON = {
    "numeric": "{}::text",
    "bytea": "replace(encode({}, 'base64'), chr(10), '')",
    "vector": "{}::text::json",
}


def write_archive(workspace_id: UUID, file: IO[bytes]) -> None:
    """No file is named after anything that a user wrote."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def add(name: str, blocks: Iterable[bytes]) -> int:
            entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
            entry.compress_type, entry.external_attr, lines = zipfile.ZIP_DEFLATED, 0o644 << 16, 0
            with archive.open(entry, "w", force_zip64=True) as member:
                for block in blocks:
                    member.write(block)
                    lines += block.count(b"\n")
            return lines

        tables = {}
        # The chunks are the datasets' bars, which go as CSV instead.
        for model in (each for each in tenant_tables() if each is not DatasetChunk):
            name = f"tables/{model._meta.label_lower}.jsonl"
            rows = add(name, _rows(workspace_id, model))
            tables[name] = {"rows": rows, "secrets_left_out": sorted(secret_fields(model))}
        for dataset in Dataset.objects.within(workspace_id).order_by("created_at").iterator(100):
            add(f"datasets/{dataset.id}.csv", csv_blocks(parts_of(dataset)))
        manifest = _manifest(workspace_id) | {"tables": tables}
        add("manifest.json", [json.dumps(manifest, indent=2, default=str).encode()])


def _rows(workspace_id: UUID, model: type[TenantModel]) -> Iterator[bytes]:
    fields = [f for f in model._meta.concrete_fields if f.name not in secret_fields(model)]
    order = "created_at, id" if issubclass(model, Record) else "id"
    columns = ", ".join(map(_shown, fields))
    query = f"""
        SELECT (SELECT row_to_json(shown) FROM (SELECT {columns}) shown)::text
        FROM {model._meta.db_table} WHERE workspace_id = %s
        ORDER BY {"number" if model is LedgerEntry else order}
    """
    is_bulky = any(isinstance(field, models.BinaryField) for field in fields)
    with connection.chunked_cursor() as cursor:
        cursor.execute(query, [workspace_id])
        while rows := cursor.fetchmany(1 if is_bulky else _ROWS_A_READ):
            yield "".join(f"{text}\n" for (text,) in rows).encode()


def _shown(field: Any) -> str:
    column, kind = f'"{field.column}"', field.db_type(connection).partition("(")[0]
    return f"{_AS_JSON.get(kind, '{}').format(column)} AS {column}"


def _manifest(workspace_id: UUID) -> dict[str, Any]:
    workspace = Workspace.objects.get(pk=workspace_id)
    last = LedgerEntry.objects.within(workspace_id).order_by("number").last()
    return {
        "format": FORMAT,
        "exported_at": timezone.now().isoformat(),
        "workspace": {"id": workspace.id, "name": workspace.name},
        "ledger": {"entries": last.number if last else 0, "head": last.hash if last else ""},
        "users": list(_users_named(workspace_id).order_by("id").values("id", "email")),
    }


def _users_named(workspace_id: UUID) -> models.QuerySet[User]:
    named: set[int] = set()
    for model in tenant_tables():
        for field in model._meta.concrete_fields:
            if field.related_model is User:
                rows = model.objects.within(workspace_id).order_by()
                named.update(filter(None, rows.values_list(field.name, flat=True).distinct()))
    return User.objects.filter(pk__in=named)
