"""What runs every few seconds must not read more as the ledgers grow."""

from django.db import connection, transaction

from accounts.locks import trading_lock
from config.celery import app
from config.home import OWNER_ROLE, Home
from config.launcher.database_roles import connect
from config.settings.tasks import CELERY_BEAT_SCHEDULE
from risk import ledger, notifying

ENTRIES = 2_000
ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relname = 'risk_ledgerentry'
    OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'risk_ledgerentry'::regclass)
"""


def rows_read_by(work):
    with transaction.atomic(), connection.cursor() as cursor:
        [(before,)] = cursor.execute(ROWS_READ)
        work()
        [(after,)] = cursor.execute(ROWS_READ)
    return after - before


def test_no_sweep_reads_through_a_ledger(owner, outsider):
    for each in (owner, outsider):
        with trading_lock(each.workspace_id):
            for _ in range(ENTRIES):
                ledger.append(each.workspace_id, "note")
    notifying.read_ledger(owner.workspace_id)
    assert notifying.workspaces_with_news() == [outsider.workspace_id]
    notifying.read_ledger(outsider.workspace_id)
    with connect(Home.current(), OWNER_ROLE) as database:
        database.execute("ANALYZE risk_ledgerentry")

    app.loader.import_default_modules()
    sweeps = [each["task"] for each in CELERY_BEAT_SCHEDULE.values()]
    read = {name: rows_read_by(app.tasks[name].run) for name in sweeps}
    assert read["risk.notify"] > 0
    assert {name: rows for name, rows in read.items() if rows > 20} == {}
