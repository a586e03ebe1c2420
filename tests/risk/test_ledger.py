import csv
import hashlib
import io
import json

import psycopg
import pytest
from django.core.management import CommandError, call_command

from risk.ledger import link
from tests.trading import Trader


@pytest.fixture
def trader(owner):
    return Trader(owner, "buy", "sell", "buy", limits={"max_position_size": 9_500}).start(4)


def tamper(database, statement, values=None):
    with database.transaction():
        database.execute("ALTER TABLE risk_ledgerentry DISABLE TRIGGER append_only")
        database.execute(statement, values)
        database.execute("SET CONSTRAINTS ALL IMMEDIATE")
        database.execute("ALTER TABLE risk_ledgerentry ENABLE TRIGGER append_only")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE risk_ledgerentry SET kind = 'x'",
        "DELETE FROM risk_ledgerentry",
        "TRUNCATE risk_ledgerentry",
        "TRUNCATE accounts_workspace CASCADE",
    ],
)
def test_even_its_owner_cannot_rewrite_it(database, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="only grows"):
        database.execute(statement)


@pytest.mark.parametrize("block", [2, 5_000])
def test_it_verifies_and_its_export_can_be_checked_without_us(owner, trader, monkeypatch, block):
    monkeypatch.setattr("frontend.ledger_download.BLOCK_ENTRIES", block)
    printed = io.StringIO()
    call_command("verify_ledger", stdout=printed)

    def download(kind):
        response = owner.web.get("/risk/ledger", {"as": kind})
        assert response.streaming == (block == 2)
        return response.getvalue().decode()

    exported = json.loads(download("json"))["entries"]
    assert [each["number"] for each in exported] == [*range(1, len(exported) + 1)]
    head = ""
    for row in csv.DictReader(io.StringIO(download("csv"))):
        text = "|".join([head, str(owner.workspace_id), row["number"], row["kind"], row["body"]])
        head = hashlib.sha256(text.encode()).hexdigest()
    assert head == exported[-1]["hash"]
    assert head in printed.getvalue()


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("UPDATE risk_ledgerentry SET body = body || ' ' WHERE number = 4", "Entry 4 was altered"),
        ("DELETE FROM risk_ledgerentry WHERE number = 4", "Entry 5 was altered, or one before"),
        ("UPDATE brokers_book SET cash = cash + 1", "differs from its fills"),
        ("UPDATE brokers_order SET status = 'cancelled'", "is cancelled, but not in the ledger"),
    ],
)
def test_tampering_is_found(database, trader, statement, complaint):
    tamper(database, statement)
    with pytest.raises(CommandError, match=complaint):
        call_command("verify_ledger", stdout=io.StringIO())


def test_a_verdict_that_its_inputs_do_not_give_is_found_though_the_chain_is_whole(
    database, owner, trader
):
    head = ""
    for entry in owner.get("/api/ledger")["results"]:
        body = entry["body"].replace('"notional": "9500', '"notional": "9501')
        head = link(head, owner.workspace_id, entry["number"], entry["kind"], body)
        rewrite = "UPDATE risk_ledgerentry SET body = %s, hash = %s WHERE number = %s"
        tamper(database, rewrite, [body, head, entry["number"]])
    with pytest.raises(CommandError, match="its inputs give another verdict") as failure:
        call_command("verify_ledger", stdout=io.StringIO())
    assert "altered" not in str(failure.value)
