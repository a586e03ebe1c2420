"""Personas' backtests, through the real provider clients and a scripted model."""

import io
import re
from datetime import timedelta
from random import Random
from uuid import UUID

import pytest
from django.db import connection
from django.db.models.functions import Now

from agents.llm.actions import set_agent_budget
from backtests.models import Backtest
from backtests.sweep import sweep
from backtests.turns import kinds
from backtests.turns.taking import take_turn
from memory import encoder
from memory.models import Memory
from tests import model_server as faults
from tests.furnished import MARK
from tests.model_server import in_turn
from tests.personas import PersonaTrader, by_schema, facts_in, order, proposal
from tests.prices import FREE, bars, random_walk
from tests.trading import WIDE, as_csv, open_account

RISING = bars(*range(100, 170, 10))


@pytest.fixture(autouse=True)
def _by_recency(monkeypatch, request):
    """Loading the embedding model is slow, and few of these tests depend on it."""

    def unavailable(text):
        raise encoder.ModelUnavailable

    if "by_meaning" not in request.fixturenames:
        monkeypatch.setattr(encoder, "embed", unavailable)


@pytest.fixture
def by_meaning():
    return encoder.loaded_model()


class Bench:
    def __init__(self, person, *all_series, agent=None, **persona):
        self.person = person
        self.agent = agent or PersonaTrader(person, **persona).agent
        uploads = [person.upload(as_csv(each), symbol=each.symbol) for each in all_series]
        self.body = {"agent": self.agent["id"], "datasets": [u.json()["id"] for u in uploads]}

    def queue(self, **choices):
        return self.follow(self.person.create("/api/backtests", self.body | FREE | choices))

    def follow(self, backtest):
        self.backtest, self.id = backtest, UUID(backtest["id"])
        self.path = f"/api/backtests/{self.id}"
        return self

    def work(self):
        return self.person.work_on(self.backtest)

    def run(self, **choices):
        return self.queue(**choices).work()

    def do(self, verb):
        return self.follow(self.person.create(f"{self.path}/{verb}"))

    def rows(self, name, *fields):
        rows = self.person.get(f"{self.path}/{name}?limit=1000")["results"]
        return [tuple(row[field] for field in fields) for row in rows] if fields else rows

    def moves(self, *fields):
        moves = (move for row in self.rows("decisions") for move in row["moves"])
        return [tuple(move[field] for field in fields) for move in moves]

    def page(self, suffix=""):
        response = self.person.web.get(f"/backtests/{self.id}{suffix}")
        assert response.status_code == 200
        return response

    def memories(self):
        with self.person.scope():
            own = Memory.objects.filter(owner=self.id).order_by("key")
            return list(own.values_list("key", "time", "text", "outcome", "outcome_time"))

    def record(self):
        decisions = self.rows("decisions", "number", "time", "equity", "moves", "context")
        return decisions, self.rows("trades"), self.memories(), self.page("/chart").json()


def whimsical(system, prompt, schema):
    """Any action, but always the same for the same bars."""
    facts = facts_in(prompt)
    symbol = facts["symbols"].split(", ")[0]
    chance = Random(facts[f"{symbol}.bar_0_ago"])
    side = facts[f"{symbol}.position"]
    fitting = {"none": ["buy", "short"], "long": ["buy", "sell"], "short": ["short", "cover"]}[side]
    action = chance.choice([*fitting, *fitting, "hold", "sell"])
    size = chance.choice([0.5, 1] if action in ("sell", "cover") else [0.1, 0.3, 0.45])
    levels = {name: chance.choice([None, 2, 4]) for name in ("stop_loss_pct", "take_profit_pct")}
    return proposal(order(action, size, symbol, **levels))


def during(model, number, interfere):
    """Something happens while the model works on that request from now."""
    script, due = model.script, len(model.requests) + number

    def interrupted(*request):
        if len(model.requests) == due:
            try:
                if fault := interfere():
                    return fault
            finally:
                connection.close()
        return script(*request)

    model.script = interrupted


def upload_news(owner, row):
    file = io.BytesIO(f"time,symbol,headline\n{row}".encode())
    file.name = "news.csv"
    assert owner.api.post("/api/news-files", {"file": file}).status_code == 201


@pytest.mark.parametrize("fill", ["next_open", "close"])
def test_it_trades_as_on_a_replay_account(owner, model, fill):
    model.script = whimsical
    series, costs = random_walk(3, 26), {"fee": 0.001, "slippage_bps": 5}
    limits = {"max_position_size": 5_000, "max_consecutive_losses": 4}
    account = open_account(owner, series, **costs)
    paper = PersonaTrader(owner, account=account, limits=limits, fill=fill)
    paper.start().play_to_the_end()
    asked = len(model.requests)

    bench = Bench(owner, series, agent=paper.agent)
    bench.run(envelope=WIDE | limits, **costs)
    names = ("side", "entry_time", "exit_time", "quantity", "entry_price", "pnl", "exit_reason")
    trades = [each for each in bench.rows("trades", *names) if each[-1] != "end_of_data"]
    assert trades == paper.list("trades", *names)
    assert bench.moves("verdict", "reason") == paper.list("decisions", "verdict", "reason")
    assert len(trades) > 4
    assert {"cleared", "refused", "held"} <= set(paper.list("decisions", "verdict"))
    # Every prompt was the paper run's to the byte, memories included, so its replies served.
    assert len(model.requests) == asked


def test_symbols_share_capital_and_limits_and_a_position_can_be_added_to(owner, model):
    model.script = in_turn(
        proposal(order(size=0.5), order(size=0.6, symbol="Y")),
        proposal(order(size=0.2), order(size=0.2, symbol="Y")),
        proposal(order(size=0.1), order("short", 0.1, "Y")),
        proposal(order(size=0.1)),
        proposal(),
    )
    x, y = bars(100, 100, 100, 100, 100, 110), bars(50, 50, 50, 50, 50, 50, symbol="Y")
    bench = Bench(owner, x, y)
    result = bench.run(envelope={"max_open_exposure": 8_500, "max_position_size": 8_200})
    moves = bench.moves("verdict", "reason")
    assert [verdict for verdict, _ in moves[:6]] == [
        *("cleared", "held"),
        *("cleared", "refused"),
        *("cleared", "refused"),
    ]
    assert "more than the free capital" in moves[1][1]
    assert "max_open_exposure (agent): this order would make it 9,000.00" in moves[3][1]
    assert "max_position_size (agent): this order would make it 9,000.00" in moves[7][1]
    assert bench.rows("trades", "symbol", "quantity", "pnl") == [("X", 80, 800)]
    # Five requests of 1,000 and 100 tokens, at $0.15 and $0.60 a million.
    usage = result["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (5_000, 500)
    assert usage["model_cost"] == usage["spent"] == pytest.approx(5 * 0.00021)
    assert usage["net_pnl"] == pytest.approx(800 - 5 * 0.00021, abs=1e-9)
    assert [each["close"][0] for each in bench.page("/chart?symbol=Y").json()["prices"]] == [50]
    dataset = bench.body["datasets"][1]
    assert owner.api.delete(f"/api/datasets/{dataset}").status_code == 409


def test_excursions_count_from_the_last_addition_and_a_late_symbol_is_charted(owner, model):
    model.script = in_turn(proposal(order(size=0.1)), proposal(order(size=0.3)), proposal())
    # Ten units at 100 and thirty more, also at 100. The swing between them was the ten's alone.
    x = bars(100, (100, 150, 50, 100), (100, 104, 98, 100), 100)
    bench = Bench(owner, x, bars(7, 8, symbol="Y", days=[2, 3]))
    assert bench.run()["monthly_returns"] == [{"month": "2024-01", "return": 0}]
    assert bench.rows("trades", "best_excursion", "worst_excursion") == [(0.04, -0.02)]
    assert bench.page("/chart?symbol=Y").json()["prices"][0]["high"] == [None, None, 7, 8]


def test_it_sees_earlier_bars_and_never_later_ones_whatever_the_calendars(owner, model):
    x = bars(*range(100, 110))
    y = bars(77, 78, 79, symbol="Y", days=[5, 8, 9])
    model.script = in_turn(proposal(order(symbol="Y")), proposal(order(symbol="Y")))
    bench = Bench(owner, x, y)
    upload_news(owner, "2024-01-07T12:00:00Z,X,Later news")
    result = bench.run(start="2024-01-04", end="2024-01-09", decide_every=2)
    seen = [facts_in(each.prompt) for each in model.requests]
    assert [(each["X.price"], each.get("Y.price")) for each in seen] == [
        ("103", None),
        ("105", "77"),
        ("107", "77"),
    ]
    assert "C 100" in seen[0]["X.bar_3_ago"]
    assert ["Later news" in each.prompt for each in model.requests] == [False, False, True]
    assert seen[2]["Y.unfilled_orders"] == "buy"
    assert bench.rows("trades", "symbol", "entry_price") == [("Y", 78)]
    assert result["bars"] == 8


def test_outcomes_are_recalled_once_known_and_memories_go_with_the_backtest(owner, model):
    script = (proposal(order()), proposal(), proposal(order("sell", 1)), proposal())
    model.script = in_turn(*script)
    bench = Bench(owner, RISING)
    bench.run()
    # Bought for 1,000 at 110, and sold at 130.
    outcome = "Closed with a profit of 181.82 (18.18%) after fees. Exit: signal."
    assert [outcome in each.prompt for each in model.requests] == [False] * 3 + [True] * 3
    assert "not known yet" in model.requests[2].prompt
    assert len(bench.memories()) == 6
    first = bench.path
    bench.do("repeat").work()
    assert owner.api.delete(first).status_code == 204
    with owner.scope():
        assert set(Memory.objects.values_list("owner", flat=True)) == {bench.id}
    assert owner.api.delete(f"/api/agent-studio/{bench.agent['id']}").status_code == 204
    assert bench.memories() == []


def test_a_rerun_is_identical_and_free(owner, model, by_meaning, monkeypatch):
    model.script = whimsical
    bench = Bench(owner, random_walk(5, 12))
    first, record, asked = bench.run(), bench.record(), len(model.requests)
    assert first["metrics"]["trade_count"] > 1
    model.script = in_turn(faults.PROSE)

    def check(again):
        assert (bench.record(), again["metrics"]) == (record, first["metrics"])
        assert len(model.requests) == asked
        assert again["usage"] == first["usage"] | {"requests": 0, "spent": 0}

    check(bench.run())
    # What it would be told has changed, and so a new backtest asks again. A rerun does not.
    upload_news(owner, "2024-01-02T12:00:00Z,X,News that was missing")
    monkeypatch.setattr(encoder, "_model", None)
    monkeypatch.setattr(encoder, "_load", lambda: 1 / 0)
    monkeypatch.setattr(encoder, "_failed_at", encoder._failed_at)
    check(bench.do("repeat").work())
    assert any("by recency" in each for each in bench.run()["warnings"])
    assert "News that was missing" in model.requests[asked].prompt


@pytest.mark.parametrize("verb", ["resume", "restart"])
def test_an_interrupted_run_ends_as_one_that_was_not(owner, model, verb):
    model.script = whimsical
    during(model, 6, lambda: faults.BAD_KEY)
    bench = Bench(owner, random_walk(5, 11))
    broken = bench.run()
    assert (broken["status"], broken["interrupted"]) == ("failed", True)
    assert len(bench.page("/equity").json()["points"]) == 5
    assert b"Start afresh" in bench.page().content
    assert owner.post(f"{bench.path}/repeat").status_code == 409
    assert owner.web.post(f"/backtests/{bench.id}/{verb}").status_code == 302
    assert len(bench.rows("decisions")) == (5 if verb == "resume" else 0)
    assert bench.work()["status"] == "done"
    assert owner.post(f"{bench.path}/{verb}").status_code == 409
    record = bench.record()
    bench.run()
    assert (bench.record(), len(model.requests)) == (record, 11)


def test_a_worker_that_was_given_up_writes_nothing_after_a_resume(owner, model):
    bench = Bench(owner, RISING).queue()

    def give_up_and_resume():
        with owner.scope():
            Backtest.objects.update(heartbeat_at=Now() - timedelta(minutes=1))
            # In one transaction, so that no heartbeat comes between.
            sweep()
        assert "worker stopped" in owner.get(bench.path)["error"]
        bench.do("resume").work()

    during(model, 3, give_up_and_resume)
    assert bench.work()["status"] == "done"
    assert bench.rows("decisions", "number") == [(n,) for n in range(1, 7)]
    assert len(bench.memories()) == 6


def test_a_spent_budget_and_a_changed_model_interrupt_it(owner, model, monkeypatch):
    bench = Bench(owner, RISING)
    owner.do(set_agent_budget, bench.agent["id"], 0.004)
    assert "model budget" in bench.run()["error"]
    assert 0 < len(bench.rows("decisions")) < 6
    owner.do(set_agent_budget, bench.agent["id"], 1)
    model.become_default(monkeypatch, "openai", "gpt-4.1-mini")
    assert "openai:gpt-4o-mini, is no longer" in bench.do("resume").work()["error"]
    result = bench.do("restart").work()
    assert (result["status"], result["persona"]["model"]) == ("done", "openai:gpt-4.1-mini")


def test_stopping_keeps_the_result_so_far(owner, model):
    model.script = in_turn(proposal(order()), proposal())
    bench = Bench(owner, RISING).queue()
    during(model, 3, lambda: not bench.do("stop"))
    result = bench.work()
    assert (result["status"], result["bars"], len(model.requests)) == ("done", 4, 3)
    assert result["persona"]["stopped_at"] == "2024-01-04T00:00:00+00:00"
    assert bench.rows("trades", "exit_price", "exit_reason") == [(130, "stopped")]
    assert result["metrics"]["final_equity"] == pytest.approx(10_000 + 1_000 * (130 / 110 - 1))
    assert b"Stopped early" in owner.web.get("/agent-studio").content
    record = bench.record()
    bench.do("repeat").work()
    assert (bench.record(), len(model.requests)) == (record, 3)
    unstarted = bench.queue().do("stop").work()
    assert unstarted["persona"]["why_no_trades"] == ["It was stopped before its first decision."]
    assert bench.page("/chart").json()["equity"] == [10_000]


def test_cancelling_ends_a_chain_half_way(owner, model):
    bench = Bench(owner, RISING, reasoning="chain").queue()
    during(model, 6, lambda: not bench.do("cancel"))
    result = bench.work()
    assert (result["status"], result["metrics"], len(model.requests)) == ("cancelled", None, 6)
    assert len(bench.rows("decisions")) == 1
    assert b"was cancelled" in bench.page().content


def test_blind_mode_sends_no_symbol_date_or_price(owner, model):
    model.script = whimsical
    walk = random_walk(5, 12, "ZQX", volatility=0.01)
    series = bars(*zip(*(73 * c for c in walk.columns[1:5]), strict=True), symbol="ZQX")
    bench = Bench(owner, series, name="ZQX fan", policy="Like ZQX.", summarise_news=True)
    upload_news(owner, "2024-01-02T12:00:00Z,ZQX,Zanzibar Quarries soars")
    result = bench.run(blind=True, capital=100, envelope={"max_quantity": {"ZQX": 0.005}})
    sent = "\n".join(each.system + each.prompt for each in model.requests)
    assert result["metrics"]["trade_count"] > 0
    assert all(each in sent for each in ("Closed with", "refused it: max_quantity", "entry_price"))
    assert not re.search("ZQX|Zanzibar|2024|Monday|would make it", sent)
    # The real prices are above 6,000, and all else is far below.
    assert max(map(float, re.findall(r"\d+(?:\.\d+)?", sent.replace(",", "")))) < 1_000
    assert {symbol for (symbol,) in bench.rows("trades", "symbol")} == {"ZQX"}


def test_a_run_with_no_trades_explains_why(owner, model, monkeypatch):
    bench = Bench(owner, bars(100, 100, 100))
    cases = [
        (proposal(), {}, "chose to hold at all 2 decisions"),
        (faults.PROSE, {}, "malformed, and placed no order: 2. The first: The model replied in"),
        (proposal(order(evidence=[])), {}, "evidence was not in the context: 2"),
        (proposal(order(symbol="MOON")), {}, "invented symbol: 2"),
        (proposal(order()), {"envelope": {"max_position_size": 1}}, "max_position_size"),
        (proposal(order("sell")), {}, "an exit came while flat"),
        (proposal(order()), {"quantity_step": 1_000}, "cleared but did not fill: 2"),
        (proposal(order()), {"start": "2024-01-03"}, "too few bars"),
    ]
    for capital, (reply, choices, cause) in enumerate(cases, 1_000):
        model.script = in_turn(reply)
        (why,) = bench.run(capital=capital, **choices)["persona"]["why_no_trades"]
        assert cause in why
    monkeypatch.delenv("TRADEHELM_MODEL")
    assert bench.run()["status"] == "done"
    assert b"No model is configured" in bench.page().content


def test_a_result_that_the_model_may_remember_is_marked_everywhere(owner, model, monkeypatch):
    model.script = by_schema(proposal(order(reasoning=MARK), order(symbol=MARK)))
    bench = Bench(owner, bars(100, 100), bars(1, 1, symbol=MARK), name=MARK)
    tab = f"/agent-studio/{bench.agent['id']}/persona/backtests"
    for cutoff, hindsight, label in (
        ("2023-12-31", "", None),
        ("", "unknown_cutoff", "Cut-off unknown"),
        ("2024-01-01", "before_cutoff", "Before cut-off"),
    ):
        monkeypatch.setenv("TRADEHELM_MODEL_CUTOFF", cutoff)
        run = bench.run()["persona"]
        assert (run["hindsight"], run["training_cutoff"]) == (hindsight, cutoff or None)
        for path in (f"/backtests/{bench.id}", "/backtests", "/agent-studio", tab):
            page = owner.web.get(path).content.decode()
            assert label in page if label else "may remember" not in page
            assert MARK not in page


def test_the_estimate_comes_first_and_spends_nothing(owner, model, monkeypatch):
    bench = Bench(owner, RISING, reasoning="chain")
    estimate = owner.create("/api/backtests/estimate", bench.body | {"decide_every": 2})
    assert (estimate["decisions"], estimate["requests"]) == (3, 12)
    assert "X.price = 130" in estimate["sample_prompt"]
    cost = (estimate["input_tokens"] * 0.15 + estimate["output_tokens"] * 0.6) / 1e6
    assert estimate["highest_cost"] > estimate["cost"] == pytest.approx(cost)

    tab = f"/agent-studio/{bench.agent['id']}/persona/backtests"
    form = {"datasets": bench.body["datasets"], "decide_every": 2, "fill": "next_open"}
    form |= {"capital": 10_000, "risk_free": 2, **FREE}
    shown = re.search(r'name="run" value="(\w+)"', owner.web.post(tab, form).content.decode())[1]
    assert b"nothing was started" in owner.web.post(tab, form | {"run": shown, "blind": 1}).content
    assert (owner.get("/api/backtests")["results"], model.requests) == ([], [])
    assert owner.web.post(tab, form | {"run": shown}).status_code == 302
    bench.follow(owner.get("/api/backtests")["results"][0]).work()
    sent = sum(len(each.system + each.prompt + str(each.schema)) for each in model.requests) / 3
    assert len(model.requests) == 12
    assert sent < estimate["input_tokens"] < 3 * sent

    model.become_default(monkeypatch, "openai", "unlisted")
    assert owner.create("/api/backtests/estimate", bench.body)["cost"] is None
    assert bench.run(decide_every=9)["usage"]["net_pnl"] is None


def test_bad_choices_are_refused_by_name(owner, model):
    bench = Bench(owner, RISING)
    (x,) = bench.body["datasets"]
    upload = lambda series: owner.upload(as_csv(series), symbol=series.symbol).json()["id"]  # noqa: E731
    weekly, gapped = (bars(1, 1, 1, 1, symbol="Y", days=d) for d in ([0, 7, 14, 21], [0, 1, 2, 5]))
    noon = bars(1, 1, 1, symbol="Z")
    noon.time[:] += 12 * 3_600 * 10**6
    code = owner.agent()["id"]
    for field, body in (
        ("dataset", {"datasets": []}),
        ("datasets", {"datasets": [x, upload(RISING)]}),
        ("datasets", {"datasets": [x, upload(weekly)]}),
        ("datasets", {"datasets": [x, upload(noon)]}),
        ("start", {"datasets": [x, upload(gapped)], "start": "2024-01-04", "end": "2024-01-05"}),
        ("decide_every", {"decide_every": 0}),
        ("params", {"params": {"a": 1}}),
        ("blind", {"agent": code, "blind": True}),
        ("datasets", {"agent": code, "datasets": [x, upload(weekly)]}),
    ):
        response = owner.post("/api/backtests", bench.body | body)
        assert (response.status_code, list(response.json())) == (400, [field]), body
    assert owner.post(f"/api/backtests/{owner.queue_backtest()['id']}/stop").status_code == 409


def test_a_workspace_runs_only_so_many_at_once(owner, model, monkeypatch):
    monkeypatch.setattr(kinds, "PERSONAS_AT_ONCE", 1)
    bench = Bench(owner, bars(100, 100))
    first, second, meanwhile = bench.queue().backtest, bench.queue().backtest, []
    during(model, 1, lambda: meanwhile.append(take_turn(kinds.PERSONAS)))
    assert [str(take_turn(kinds.PERSONAS).job) for _ in "12"] == [first["id"], second["id"]]
    assert meanwhile == [None]
