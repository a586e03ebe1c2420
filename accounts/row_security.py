"""Migration steps that protect tenant tables.

Released migrations call these, so what they produce must never change: add new ones instead.
"""

from django.db import migrations

_CURRENT_WORKSPACE = "NULLIF(current_setting('tradehelm.workspace', true), '')::uuid"


def isolate(table: str, column: str = "workspace_id") -> migrations.RunSQL:
    return migrations.RunSQL(
        f"""
        ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own_workspace ON {table} USING ({column} = {_CURRENT_WORKSPACE});
        CREATE POLICY named_crossing ON {table} FOR SELECT
            USING (current_setting('tradehelm.crossing', true) <> '');
        """,
        f"""
        DROP POLICY named_crossing ON {table};
        DROP POLICY own_workspace ON {table};
        ALTER TABLE {table} DISABLE ROW LEVEL SECURITY;
        """,
    )


def same_workspace(table: str, column: str, target: str) -> migrations.RunSQL:
    """A plain foreign key would accept another workspace's hidden row."""
    return migrations.RunSQL(
        f"""
        CREATE UNIQUE INDEX IF NOT EXISTS {target}_scoped_key ON {target} (workspace_id, id);
        ALTER TABLE {table} ADD CONSTRAINT {column}_in_workspace
            FOREIGN KEY (workspace_id, {column}) REFERENCES {target} (workspace_id, id)
            DEFERRABLE INITIALLY DEFERRED;
        """,
        f"ALTER TABLE {table} DROP CONSTRAINT {column}_in_workspace;",
    )


def never_rewritten(table: str) -> migrations.RunSQL:
    return migrations.RunSQL(
        f"REVOKE UPDATE, DELETE ON {table} FROM tradehelm_app;",
        f"GRANT UPDATE, DELETE ON {table} TO tradehelm_app;",
    )


def append_only(table: str) -> migrations.RunSQL:
    """It binds the table's owner too. A row trigger alone would not stop TRUNCATE."""
    return migrations.RunSQL(
        [
            f"""
            CREATE OR REPLACE FUNCTION refuse_rewriting() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN
                RAISE 'the table % only grows', TG_TABLE_NAME;
            END $$;
            CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}
                FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewriting();
            """
        ],
        f"DROP TRIGGER append_only ON {table};",
    )
