"""A workspace with a row in every tenant table. A test fails until a new table has one."""

import io
from decimal import Decimal

import pytest
from django.apps import apps
from django.utils import timezone

from accounts.actions.invitations import invite
from accounts.actions.workspaces import rename_workspace
from accounts.models import ApiToken
from accounts.notifications import notify, outbox
from agents.llm.actions import add_model, set_agent_budget
from agents.llm.budgets import Payer, reserve
from agents.llm.models import RecordedReply
from agents.memories.sweep import sweep as remember_decisions
from agents.models import Agent
from agents.playbooks import journal
from agents.playbooks.proposals import propose_going_live
from agents.remote.confirming import request_call
from agents.remote.models import RemoteServer
from backtests.turns.kinds import BACKTESTS
from backtests.turns.taking import take_turn
from brokers.core.instruments import Abilities, Instrument, Netting
from brokers.core.intents import Intent
from brokers.linked.linking import choose_accounts
from brokers.linked.vault import seal
from brokers.models import Health, Link, LinkAttempt
from brokers.venues.messages import Deal, Happening, Offer
from market.downloads.actions import start_download
from market.uploads.actions import start_upload
from risk.admission import propose
from risk.limits import set_envelope
from risk.linked.booking import book_deal, open_external_book
from risk.linked.happenings import book_happening
from risk.notifying import read_ledger
from risk.second_person import require_second_person
from tests.cast import BUYER, RISING
from tests.evolving import RIDER, evolve, optimise, waves
from tests.market.outside import furnish_market
from tests.model_server import ModelServer, call, steps
from tests.personas import by_schema, order, proposal
from tests.playbooks import LIMITED, TRADING, Player
from tests.signals import Listener
from tests.trading import Trader, as_csv, open_account

GLOBAL_MODELS = {
    "account.EmailAddress",
    "account.EmailConfirmation",
    "accounts.Plan",
    "accounts.PlanChange",
    "accounts.User",
    "accounts.User_groups",
    "accounts.User_user_permissions",
    "accounts.Duty",
    "accounts.Worker",
    "admin.LogEntry",
    "auth.Group",
    "auth.Group_permissions",
    "auth.Permission",
    "contenttypes.ContentType",
    "market.FinnhubDay",
    "market.Outage",
    "market.Stream",
    "market.StreamBar",
    "mfa.Authenticator",
    "risk.Disclaimer",
    "risk.PlatformHalt",
    "sessions.Session",
}
# In every text of the workspace. It is markup, so a page that fails to escape it shows too.
MARK = "<b>confidential</b>"


def tenant_models():
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.label not in GLOBAL_MODELS]


def furnish(owner):
    """Gives a value for each parameter that a route can have."""
    owner.do(rename_workspace, MARK)
    code = BUYER.replace('"saw"', repr(MARK)).replace('"alive"', repr(MARK))
    code = code.replace('"buy"}', f'"buy", "reason": {MARK!r}}}')
    marked = f"def confidential(prices):\n    {MARK!r}"
    body, key = {"name": "confidential", "code": marked}, {"Idempotency-Key": MARK}
    indicator = owner.api.post(
        "/api/custom-indicators", body, "application/json", headers=key
    ).json()
    code += "from custom_indicators import confidential"
    tested = owner.agent(code, MARK, description=MARK, params={MARK: MARK})
    dataset = owner.upload(name=MARK, symbol=MARK).json()
    backtest = owner.queue_backtest(tested, dataset)
    take_turn(BACKTESTS)
    owner.create(f"/api/backtests/{backtest['id']}/fork")
    signals = (
        {"action": "buy", "reason": MARK},
        {"action": "sell", "fraction": 0.5, "exit_reason": MARK},
    )
    account = open_account(owner, name=MARK)
    replay = {"datasets": [account["replay"]["dataset"], dataset["id"]]}
    owner.create("/api/broker-accounts", {"broker": "paper", "name": MARK, "replay": replay})
    trader = Trader(owner, *signals, account=account, name=MARK, description=MARK).start(3)
    executor = furnish_executor(owner)
    owner.patch(trader.path, {"autonomy": "approval"})
    pending = propose(trader.book, "X", Intent("sell", reason=MARK))
    position_id = trader.list("positions", "id")[0]
    owner.post(f"/api/positions/{position_id}/close", {"quantity": 1})
    owner.create(f"/api/agent-studio/{tested['id']}/kill")
    owner.do(set_envelope, None, {"allowed_symbols": [MARK, "X"]})
    owner.do(require_second_person, True)
    owner.patch(trader.path, {"envelope": {"max_leverage": 200}})
    persona = furnish_persona(owner)
    model = furnish_models(owner, trader.id)
    remember_decisions()
    invited = owner.do(invite, "confidential@example.com", "trader")
    with owner.scope():
        ApiToken.objects.update(name=MARK)
        token = ApiToken.objects.filter(membership=owner.actor.membership).first()
    return {
        "workspace_id": owner.workspace_id,
        "member_id": owner.actor.membership.id,
        "invitation_id": invited.invitation.id,
        "secret": invited.link.rpartition("/")[2],
        "token_id": token.id,
        "agent_id": trader.id,
        "change_id": owner.get("/api/limit-changes")["results"][0]["id"],
        "seq": pending.seq,
        "number": 1,
        "account_id": account["id"],
        "book_id": trader.book.id,
        "position_id": position_id,
        "executor_id": executor["id"],
        "order_id": trader.list("orders", "id")[0],
        **furnish_market(owner, MARK),
        "dataset_id": dataset["id"],
        "upload_id": furnish_upload(owner),
        "download_id": furnish_download(owner),
        "backtest_id": backtest["id"],
        "indicator_id": indicator["id"],
        "model_key": model.key,
        "persona": persona,
        **furnish_link(owner),
        **furnish_notifications(owner),
        "report_id": furnish_report(owner, trader),
        "signal": furnish_signal(owner),
        **furnish_integrations(owner, persona["agent_id"]),
        **furnish_validation(owner, trader),
    }


def furnish_validation(owner, trader):
    code = RIDER.replace('"idle"', repr(MARK))
    agent, dataset = owner.agent(code, MARK), owner.upload(as_csv(waves(150)), name=MARK).json()
    space = {MARK: "1,2", "follow": None, "n": [MARK, "b"]}
    optimisation = optimise(owner, agent, dataset, space=space, folds=1)
    owner.backtest(agent, dataset)
    path = f"/api/agent-studio/{agent['id']}"
    owner.patch(f"{path}/evolution", {"folds": 1, "auto_promote": True})
    cycle = evolve(owner, path)
    owner.patch(f"{trader.path}/drift-rule", {"drop_to_approval": True})
    owner.patch("/api/requirements", {"paper_days": 1})
    with owner.scope():
        traded, own = Agent.objects.get(pk=trader.id), {"workspace_id": owner.workspace_id}
        evidence = [{"text": MARK, "cycle": cycle["id"], "decisions": []}]
        traded.lessons.create(**own, text=MARK, evidence=evidence)
        lists = {name: [MARK] for name in ("observations", "errors", "opportunities")}
        traded.daily_notes.create(**own, day=timezone.now(), **lists)
        run = traded.runs.get()
        run.drift_alerts.create(**own, side="better")
    return {
        "optimisation_id": optimisation["id"],
        "cycle_id": cycle["id"],
        "promotion_id": cycle["promotion"]["id"],
        "run_id": run.id,
    }


def furnish_signal(owner):
    """With a reversal that waits for its exit."""
    listener = Listener(owner, name=MARK).start(1)
    listener.alert(action="buy", reason=MARK)
    listener.play(1).alert(action="sell", position="short", reason=MARK)
    listener.alert(action=MARK)
    return {"agent_id": listener.id}


def furnish_integrations(owner, agent_id):
    """No server is asked."""
    code = f"def run(bars, confidential={MARK!r}):\n    return {{}}"
    routine = owner.create("/api/routines", {"name": "a", "code": code, "description": MARK})
    schema = {"properties": {"query": {"type": "string"}}}
    tools = {MARK: {"description": MARK, "schema": schema, "claims_read_only": True}}
    with owner.scope():
        server = RemoteServer.objects.create(
            workspace_id=owner.workspace_id, name="confidential", host=MARK, tools=tools
        )
        request_call(Agent.objects.get(pk=agent_id), server, MARK, {MARK: MARK})
    [request] = owner.get("/api/tool-calls")["results"]
    return {"routine_id": routine["id"], "server_id": server.id, "request_id": request["id"]}


def furnish_notifications(owner):
    """Nothing is sent."""
    body = {"service": "webhook", "name": MARK, "address": "https://confidential.invalid"}
    read_ledger(owner.workspace_id)
    channel = owner.create("/api/channels", body)
    with owner.scope():
        notify(owner.workspace_id, "message", MARK, MARK, "/risk")
    outbox.route()
    delivery = owner.get(f"/api/channels/{channel['id']}/deliveries")["results"][0]
    told = delivery["notification"]["id"]
    owner.post(f"/api/notifications/{told}/read")
    return {"channel_id": channel["id"], "delivery_id": delivery["id"], "notification_id": told}


def furnish_report(owner, trader):
    owner.patch(f"{trader.account_path}/report-schedule", {"briefing": False})
    body = {"account": trader.account["id"], "kind": "end_of_day"}
    return owner.create("/api/reports", body)["id"]


def furnish_executor(owner):
    trader = Trader(owner, name=MARK).start(1)
    config = {"symbol": "X", "total_amount_quote": 100, "stop_loss": 1}
    plan = {"agent": trader.agent["id"], "kind": "position", "config": config, "reasoning": MARK}
    executor = owner.create("/api/executors", plan)
    trader.play(1)
    return executor


def furnish_upload(owner):
    header, *rows = RISING.splitlines()
    file = io.BytesIO(
        "\n".join([f"{header},symbol,{MARK}", *(f"{r},{MARK},{MARK}" for r in rows)]).encode()
    )
    file.name = MARK
    return owner.do(start_upload, file, name=MARK).id


def furnish_download(owner):
    asked = {"source": "binance", "symbol": "BTC/USDT", "start": timezone.now().date()}
    download = owner.do(start_download, **asked, name=MARK)
    with owner.scope():
        download.pages.create(workspace_id=owner.workspace_id, data=MARK.encode())
    return download.id


def furnish_link(owner):
    """A live account as a reconciliation would leave it. No broker is asked, and none is due."""
    own, now, one = {"workspace_id": owner.workspace_id}, timezone.now(), Decimal(1)
    grant = {**own, "broker": "alpaca", "user": owner.user, "created_at": now}
    offers = [Offer(f"{number}-{owner.workspace_id}", MARK, "USD", True) for number in (1, 2)]
    with owner.scope():
        LinkAttempt.objects.create(**grant, pending=seal({}))
        link = Link.objects.create(**grant, secrets=seal({"key": "confidential"}), offers=offers)
        [account] = choose_accounts(owner.actor, link.id, [f"live-{offers[0].id}"])
        account.health, account.trouble = Health.UNREACHABLE, MARK
        account.synced_at, account.sync_due_at = now, None
        account.stated_abilities = Abilities(Netting.NETTED, barred=MARK).to_json()
        account.save()
        open_external_book(account)
        rules = Instrument(MARK, "USD", one, one, lot_size=one, barred=MARK).to_json()
        account.listings.create(**own, symbol=MARK, rules=rules)
        book_deal(account, Deal("bought", now, MARK, "buy", one, one))
        book_happening(account, Happening("paid", now, "dividend", one, MARK), None)
        found = account.differences.create(**own, symbol=MARK, ours=1, theirs=2, confirmed=True)
    return {
        "broker": link.broker,
        "link_id": link.id,
        "difference_id": found.id,
        "linked": {"account_id": account.id},
    }


def furnish_persona(owner):
    """Gives the values for the routes that only a persona has."""
    view = {"summary": MARK, "outlooks": [{"symbol": MARK, "reasoning": MARK, "stance": "bullish"}]}
    reply = proposal(order(reasoning=MARK, evidence=[{"fact": MARK, "value": 1}]), reasoning=MARK)
    with ModelServer(by_schema(reply, view)) as server, pytest.MonkeyPatch.context() as patch:
        server.become_default(patch)
        persona = Player(owner, name=MARK, policy=MARK).start(1)
        debate, script = persona.debate(question=MARK), server.script
        server.script = steps(call("plot_series", title=MARK, values=[1, 2]), MARK)
        task, server.script = persona.ask(MARK), script
        first, second = (owner.upload(name=MARK, symbol=name).json() for name in (MARK, "X"))
        tested = owner.backtest(persona.agent, first, datasets=[second["id"]], decide_every=9)
    strategy = furnish_playbook(owner, persona)
    insight = persona.list("decisions", "evidence")[0][-1]["insight"]
    ids = {"agent_id": persona.id, "insight_id": insight, "debate_id": debate["id"]}
    return ids | strategy | {"backtest_id": tested["id"], "task_id": task["id"]}


def furnish_playbook(owner, persona):
    strategy = persona.write(
        TRADING + MARK, name=MARK, description=MARK, trading_context=MARK, **LIMITED
    )
    script = steps(call("place_order", symbol="X", action="buy", amount=9, reason=MARK), MARK)
    with ModelServer(script) as server, pytest.MonkeyPatch.context() as patch:
        server.become_default(patch)
        persona.dry_run(strategy)
    owner.do(propose_going_live, persona.id, strategy, MARK, {})
    with owner.scope():
        agent = Agent.objects.get(pk=persona.id)
        journal.write(agent, None, MARK, timezone.now(), is_learning=True)
    learning = persona.journal("learnings")["learnings"][0]["id"]
    return {"strategy_id": strategy, "learning_id": learning, "section": "experiment:1"}


def furnish_models(owner, agent_id):
    model = owner.do(add_model, provider="anthropic", name=MARK, api_key="confidential-key")
    owner.do(set_agent_budget, agent_id, 5)
    reserve(Payer(owner.workspace_id, agent_id, MARK), model, 1)
    with owner.scope():
        RecordedReply.objects.create(
            workspace_id=owner.workspace_id,
            text=MARK,
            cut_off=False,
            input_tokens=1,
            output_tokens=1,
            cost=1,
        )
    return model


def contents(database, workspace_id):
    """Every row of the workspace, as the database's owner sees it."""
    rows = {}
    for model in tenant_models():
        table = model._meta.db_table
        column = "id" if table == "accounts_workspace" else "workspace_id"
        query = (
            f"SELECT to_jsonb(t) - 'last_used_at' FROM {table} t WHERE {column} = %s ORDER BY id"
        )
        rows[table] = database.execute(query, [workspace_id]).fetchall()
    return rows
