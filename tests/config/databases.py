"""A database at the first schema, and ways to compare two databases.

`first_schema.sql.gz` is a data-only pg_dump of what `tests/furnished.py` made at that schema: a
synthetic row in every tenant table. It stands for data in the field, so never regenerate it.
"""

import gzip
import os
import subprocess
import sys
from pathlib import Path

from psycopg.sql import SQL, Identifier

from config.environment import SOURCE_ROOT
from config.home import DATABASE_NAME
from config.launcher.binaries import Binaries
from config.launcher.database_roles import SUPERUSER
from tests.stack import Stack

ENCRYPTION_KEY = "first-schema-key"
_TO_THE_FIRST_SCHEMA = """
import django
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

django.setup()
apps = ["accounts", "agents", "backtests", "brokers", "market", "risk"]
targets = [("memory", "0001_initial"), *((app, "0002_row_security") for app in apps)]
MigrationExecutor(connection).migrate(targets)
"""
_PROTECTIONS = [
    """SELECT relname, relrowsecurity, relforcerowsecurity, relowner = current_user::regrole,
        ARRAY(SELECT grantee::regrole || ' ' || privilege_type FROM aclexplode(relacl)
            WHERE grantee <> relowner ORDER BY 1)
        FROM pg_class WHERE relnamespace = 'public'::regnamespace""",
    "SELECT tablename, policyname, cmd, qual, with_check FROM pg_policies",
    "SELECT tgrelid::regclass::text, tgname, tgenabled FROM pg_trigger WHERE NOT tgisinternal",
    """SELECT conrelid::regclass::text, conname, convalidated FROM pg_constraint
        WHERE connamespace = 'public'::regnamespace AND contype <> 'n'""",
    """SELECT defaclobjtype::text, grantee::regrole::text, privilege_type
        FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclrole = current_user::regrole AND grantee <> defaclrole""",
    """SELECT proname, prosecdef, proconfig, has_function_privilege('public', oid, 'EXECUTE'),
        has_function_privilege('tradehelm_app', oid, 'EXECUTE')
        FROM pg_proc WHERE proowner = current_user::regrole""",
    "SELECT sequencename, last_value FROM pg_sequences",
]


def fill_at_the_first_schema(home):
    """Its servers are running."""
    home.keep_key("encryption_keys", ENCRYPTION_KEY)
    as_owner = {"DJANGO_SETTINGS_MODULE": "config.settings", "TRADEHELM_DATABASE_ROLE": "owner"}
    command = [sys.executable, "-c", _TO_THE_FIRST_SCHEMA]
    subprocess.run(command, env=Stack(home, as_owner).env, cwd=SOURCE_ROOT, check=True)
    rows = gzip.decompress(Path(__file__).with_name("first_schema.sql.gz").read_bytes())
    subprocess.run(
        [
            *(Binaries.current().bin / "psql", "-X1", "-vON_ERROR_STOP=1", "-o", os.devnull),
            *("-h", home.postgres_socket.parent, "-U", SUPERUSER, "-f-", DATABASE_NAME),
        ],
        input=b"SET session_replication_role = replica;\n" + rows,
        check=True,
    )


def all_rows(database):
    tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    query = SQL("SELECT to_jsonb(t) FROM {} t ORDER BY to_jsonb(t)::text")
    return {
        table: [row for (row,) in database.execute(query.format(Identifier(table)))]
        for (table,) in tables.fetchall()
    }


def losses(before, after):
    """`table` where a row has gone, and `table.column` where a value has. Additions are free."""
    lost = set()
    for table, rows in before.items():
        by_id = {row.get("id"): row for row in after.get(table, [])}
        for row in rows:
            if "id" not in row:
                if not any(row.items() <= other.items() for other in after.get(table, [])):
                    lost.add(table)
            elif (now := by_id.get(row["id"])) is None:
                lost.add(table)
            else:
                lost |= {f"{table}.{name}" for name in row if now.get(name, ...) != row[name]}
    return lost


def protections(database):
    """As the database's owner: its policies, rights, triggers, keys and counters."""
    return [sorted(database.execute(query).fetchall(), key=repr) for query in _PROTECTIONS]
