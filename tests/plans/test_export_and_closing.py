import io
import json
import re
import threading
import zipfile
from datetime import timedelta

import pytest
import time_machine
from celery import current_app
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.utils import timezone

from accounts.models import Workspace
from accounts.notifications import notify
from accounts.retention import expire
from accounts.tables import secret_fields, tenant_tables
from backtests.evolution.models import Cycle
from backtests.models import BacktestDetail
from backtests.turns.kinds import BACKTESTS
from backtests.turns.taking import take_turn
from brokers.models import BrokerAccount, Order
from config.environment import SOURCE_ROOT
from frontend.export import download
from risk import erasure
from risk.linked.actions import unlink_account
from risk.models import LedgerEntry
from tests.furnished import MARK, contents, furnish, furnish_link, tenant_models
from tests.personas import PersonaTrader, by_schema, order, proposal
from tests.trading import Trader

# They sound like secrets, and are none.
HARMLESS = {
    *("accounts.KeptReply.key", "accounts.Notification.key", "agents.Alert.fingerprint"),
    *("agents.RecordedReply.digest", "agents.Strategy.key", "agents.Session.strategy_key"),
    *("agents.ModelCharge.model_key", "backtests.PersonaRun.model_key", "memory.Memory.key"),
}


def exported(response):
    assert response.status_code == 200, response.content
    return zipfile.ZipFile(io.BytesIO(response.getvalue()))


def rows_in(archive, label):
    return [json.loads(line) for line in archive.open(f"tables/{label}.jsonl")]


def close(person, name=None):
    with person.scope():
        name = Workspace.objects.get().name if name is None else name
    return person.web.post("/workspace/close", {"confirmation": name}, follow=True)


def erase_after(**delay):
    with time_machine.travel(timezone.now() + timedelta(**delay)):
        erasure.erase_closed()


def check_ledger(archive):
    """With the program in the manual."""
    manual = (SOURCE_ROOT / "docs/workspaces.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {})
    return names["verify"](archive)


def test_every_field_that_sounds_like_a_secret_is_one_or_is_listed():
    unlisted = {
        f"{model._meta.label}.{field.name}"
        for model in tenant_tables()
        for field in model._meta.concrete_fields
        if re.search("(secret|key|token|password|digest|fingerprint)$", field.name)
        and field.name not in secret_fields(model)
    }
    assert unlisted == HARMLESS


def test_an_export_has_every_row_of_every_table_and_no_secret(database, owner, outsider):
    furnish(owner)
    outsider.agent(name="Theirs")
    stored = contents(database, owner.workspace_id)
    archive = exported(owner.post("/api/workspace/export"))
    manifest = json.load(archive.open("manifest.json"))
    everything = b"".join(map(archive.read, archive.namelist()))

    for model in tenant_models():
        if (label := model._meta.label_lower) in ("accounts.workspace", "market.datasetchunk"):
            continue
        theirs, ours = [row for (row,) in stored[model._meta.db_table]], rows_in(archive, label)
        assert theirs, label
        assert sorted(row["id"] for row in ours) == sorted(row["id"] for row in theirs), label
        assert manifest["tables"][f"tables/{label}.jsonl"]["rows"] == len(theirs)
        assert theirs[0].keys() - ours[0].keys() == secret_fields(model), label
        secrets = {row[name] for row in theirs for name in secret_fields(model)} - {""}
        assert [each for each in secrets if each.encode() in everything] == [], label
    assert [
        word
        for word in (b"Theirs", b"outsider@", b"confidential-key", b'"gAAAAA')
        if word in everything
    ] == []
    assert all(re.fullmatch(r"[a-z0-9./-]+", name) for name in archive.namelist())
    assert manifest["workspace"]["name"] == MARK
    assert manifest["users"] == [{"id": owner.user.id, "email": owner.user.email}]
    assert "10000" in [book["capital"] for book in rows_in(archive, "brokers.book")]

    for dataset in rows_in(archive, "market.dataset"):
        prices = archive.read(f"datasets/{dataset['id']}.csv").decode()
        assert prices.count("\n") == dataset["bars"] + 1
    again = outsider.upload(prices, symbol=dataset["symbol"]).json()
    assert again["sha256"] == dataset["sha256"]

    assert check_ledger(archive) == len(stored["risk_ledgerentry"])
    with zipfile.ZipFile(forged := io.BytesIO(), "w") as copy:
        for name in ("manifest.json", "tables/risk.ledgerentry.jsonl"):
            copy.writestr(name, archive.read(name).replace(b"10000", b"90000"))
    with pytest.raises(AssertionError):
        check_ledger(zipfile.ZipFile(forged))


def test_only_an_owner_exports_or_closes_and_it_is_audited(owner):
    for role in ("trader", "risk_officer"):
        member = owner.invite(f"{role}@example.com", role)
        for response in (
            member.post("/api/workspace/export"),
            member.web.post("/workspace/export"),
            close(member),
        ):
            assert response.status_code == 403
    for scope in ("read", "trade"):
        assert owner.api_with([scope]).post("/api/workspace/export").status_code == 403
    assert exported(owner.web.post("/workspace/export")).testzip() is None
    assert "Exported the workspace" in owner.web.get("/workspace/activity").text


def test_an_export_is_of_one_moment_and_one_at_a_time(owner, monkeypatch):
    go_on, write = threading.Event(), download.write_archive
    monkeypatch.setattr(download, "write_archive", lambda *to: go_on.wait(60) and write(*to))
    owner.agent(name="Before")
    first = owner.post("/api/workspace/export")
    owner.agent(name="After")
    assert owner.post("/api/workspace/export").status_code == 409
    go_on.set()
    assert [agent["name"] for agent in rows_in(exported(first), "agents.agent")] == ["Before"]


def test_an_export_that_fails_breaks_off(owner, monkeypatch):
    monkeypatch.setattr(download, "write_archive", lambda _, file: file.write(b"PK") / 0)
    with pytest.raises(ZeroDivisionError):
        owner.post("/api/workspace/export").getvalue()


def test_closing_ends_all_access_and_then_leaves_only_the_record(
    database, owner, viewer, outsider, monkeypatch, caplog
):
    monkeypatch.setattr(erasure, "BATCH", 3)
    ids = furnish(owner)
    neighbour = Trader(outsider, "buy", "hold", "sell").start(2)
    owner.queue_backtest()
    owner.do(unlink_account, ids["linked"]["account_id"])
    tokens, others = (owner.api, viewer.api), contents(database, outsider.workspace_id)
    assert viewer.web
    assert "Type the workspace" in close(owner, "confidential").text
    before = contents(database, owner.workspace_id)

    landing = close(owner)
    assert (landing.status_code, "You closed" in landing.text) == (200, True)
    assert [each.get("/api/usage").status_code for each in tokens] == [401, 401]
    assert "confidential" not in viewer.web.get("/agent-studio").text
    assert take_turn(BACKTESTS) is None
    closed = contents(database, owner.workspace_id)
    assert [m for m in filter(secret_fields, tenant_tables()) if closed[m._meta.db_table]] == []
    assert all(run["ended_at"] for (run,) in closed["agents_run"])

    erase_after(minutes=2)
    with owner.scope():
        notify(owner.workspace_id, "message", "A straggler", "", "/risk")
    erase_after(hours=2)
    left = {table: rows for table, rows in contents(database, owner.workspace_id).items() if rows}
    kept = ("accounts_auditentry", "risk_ledgerentry", "risk_consent")
    assert left.keys() == {"accounts_workspace", *kept}
    assert all(left[table][: len(before[table])] == before[table] for table in kept)
    assert contents(database, outsider.workspace_id) == others
    call_command("verify_ledger", stdout=(verdict := io.StringIO()))
    assert f"{owner.workspace_id}: {len(left['risk_ledgerentry'])} entries" in verdict.getvalue()

    current_app.loader.import_default_modules()
    for entry in settings.CELERY_BEAT_SCHEDULE.values():
        current_app.tasks[entry["task"]].run()
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []
    assert {t: r for t, r in contents(database, owner.workspace_id).items() if r} == left
    assert len(neighbour.play(2).list("trades")) == 1


def test_retention_spares_the_ledger_and_a_promotions_evidence(database, owner):
    furnish(owner)
    with owner.scope():
        key = Cycle.objects.get(promotion__isnull=False).backtest_id
        BacktestDetail.objects.filter(backtest=key).update(output="Seen", snapshots=[{"time": ""}])
    cited = f"/api/backtests/{key}"
    evidence, before = owner.get(cited), contents(database, owner.workspace_id)
    with time_machine.travel(timezone.now() + timedelta(days=400)):
        expire()
    after = contents(database, owner.workspace_id)
    assert owner.get(cited) == evidence
    assert {table for table in before if before[table] != after[table]} == {
        *("agents_agenttask", "agents_debate", "agents_insight", "agents_recordedreply"),
        *("agents_tick", "backtests_backtestdecision", "backtests_backtestdetail"),
        *("market_articledigest", "market_snapshot"),
    }


def test_closing_is_refused_while_real_money_is_at_stake(owner):
    trader = Trader(owner, "buy", name="Holder").start(2)
    with owner.scope():
        account, orders = BrokerAccount.objects.all(), Order.objects.all()
        account.update(is_live=True)
    assert "Paper has a real-money position in X" in close(owner).text
    with owner.scope():
        trader.book.positions.all().delete()
    for status, cause in (
        ("working", "an open order in X"),
        ("unknown", "of unknown outcome in X"),
    ):
        with owner.scope():
            orders.update(status=status)
        assert cause in close(owner).text
    assert trader.status == "running"


def test_a_manual_position_holds_the_closing_up_only_while_its_account_is_linked(owner):
    account_id = furnish_link(owner)["linked"]["account_id"]
    assert "unlink the account to keep it" in close(owner).text
    owner.do(unlink_account, account_id)
    assert "You closed" in close(owner).text


def test_the_fills_of_an_open_workspace_cannot_be_erased(owner):
    with owner.scope():
        Workspace.objects.update(closed_at=timezone.now())
    with pytest.raises(DatabaseError, match="not closed"), owner.scope():
        connection.cursor().execute("SELECT erase_trading_records(%s)", [owner.workspace_id])


def test_the_ledger_keeps_what_a_persona_was_told_and_the_closing_page_says_so(owner, model):
    model.script = by_schema(proposal(order()))
    context = PersonaTrader(owner).start(1).insight()["context"]
    assert "the prompt, context and reasoning" in owner.web.get("/workspace/close").text
    close(owner)
    erase_after(minutes=2)
    with owner.scope():
        assert json.loads(LedgerEntry.objects.get(kind="insight").body)["context"] == context
