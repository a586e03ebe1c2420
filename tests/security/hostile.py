"""Text that would act if it were taken for anything but text, and the checks that it was not."""

import csv
import io
import json
import re
import zipfile

import psycopg
from django.db import models
from lxml import html
from psycopg.sql import SQL, Identifier

from accounts.encryption import Ciphertext
from config.home import Home
from config.launcher.database_roles import SUPERUSER, connect
from tests.furnished import MARK, tenant_models

# It fits in a symbol: a formula, ways out of any attribute, an element and a mention.
SHORT = "=1+1\"' onx=1 ><x-s>@here"
LONG = f"{SHORT}</title></textarea></script><x-s>\r\nX-S: 1\r\n=2+2 ```<!channel> [a](b)"
# Python, and paths that only Tradehelm makes.
_NOT_WORDS = ("code", "link")
# Rows are joined by their symbols, and an outcome comes only with its time.
_KEPT_SHORT = ("symbol", "outcome")


def plant():
    """Past every check on input, in each text that has the mark, is prose or is empty.

    Gives the columns that took it.
    """
    planted = set()
    with connect(Home.current(), SUPERUSER) as superuser:
        superuser.execute("SET session_replication_role = replica")
        for model in tenant_models():
            for field in model._meta.concrete_fields:
                names = {"t": Identifier(model._meta.db_table), "c": Identifier(field.column)}
                for change, values in _changes(field):
                    try:
                        statement = SQL("UPDATE {t} SET {c} = " + change).format(**names)
                        if superuser.execute(statement, values).rowcount:
                            planted.add(f"{model.__name__}.{field.name}")
                    except (psycopg.DataError, psycopg.IntegrityError):
                        continue  # It is too narrow, or may hold only certain values.
    return planted


def _changes(field):
    in_json = [MARK, json.dumps(SHORT)[1:-1], MARK]
    if isinstance(field, models.JSONField):
        yield "replace({c}::text, %s, %s)::jsonb WHERE strpos({c}::text, %s) > 0", in_json
    is_text = isinstance(field, models.CharField | models.TextField)
    if not is_text or isinstance(field, Ciphertext) or field.choices or field.name in _NOT_WORDS:
        return
    marked = "replace({c}, %s, %s) WHERE strpos({c}, %s) > 0"
    yield marked + " AND {c} IS JSON", in_json
    yield marked, [MARK, SHORT, MARK]
    if field.name not in _KEPT_SHORT and (field.max_length or 100) >= 100:
        prose = "({c} = '' OR {c} ~ ' ') AND {c} IS NOT JSON"
        yield "left({c} || %s, %s) WHERE " + prose, [LONG, field.max_length or 10**6]


def faults_of_markup(text):
    """Planted markup that became part of the page, and any script that is not a file of ours."""
    for element in html.fromstring(text).iter("*"):
        if element.tag == "x-s":
            yield f"an element inside <{element.getparent().tag} {element.getparent().attrib}>"
        runs = element.tag == "script" and element.get("type") != "application/json"
        if runs and not re.match("/[^/]", element.get("src", "")):
            yield f"a script: {element.attrib}"
        for name, value in element.items():
            if name.startswith(("on", "hx-on")) or value.strip().lower().startswith("javascript:"):
                yield f"{name} on <{element.tag}>"


def faults_of_spreadsheet(text):
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
            yield from (f"the formula {cell!r}" for cell in row if cell.lstrip().startswith("="))


def faults_of_file(kind, content):
    """`kind` is a content type, or the ending of a file's name."""
    if "zip" in kind:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                if not re.fullmatch(r"([\w-][\w.-]*/?)+", name):
                    yield f"the file name {name!r}"
                yield from faults_of_file(name.rpartition(".")[2], archive.read(name))
    elif "html" in kind and content.strip():
        yield from faults_of_markup(content.decode())
    elif "csv" in kind:
        yield from faults_of_spreadsheet(content.decode())
    elif "jsonl" in kind:
        for line in content.splitlines():
            json.loads(line)
    elif "json" in kind:
        json.loads(content)
