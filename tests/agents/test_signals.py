import pytest

from accounts.errors import Invalid
from agents.signals import receiving
from agents.signals.alerts import symbol_among
from tests.feeds import scripted
from tests.furnished import contents
from tests.prices import bars
from tests.signals import FeedListener, Listener


def verdicts(response):
    assert response.status_code == 200, response.content
    return [each["verdict"] for each in response.json()["decisions"]]


def test_an_alert_fills_at_the_next_open_with_its_stop_and_the_gate_refuses_too_much(owner):
    ear = Listener(owner, series=bars(100, 110, 120, 130, 130), limits={"max_position_size": 2_000})
    ear.start(1)
    assert verdicts(ear.alert(action="buy", quantity=21)) == ["refused"]
    assert "max_position_size" in ear.list("decisions", "reason")[0]
    assert verdicts(ear.alert(action="BUY", ticker="NYSE:X", contracts="10", stop_loss="90")) == [
        "cleared"
    ]
    assert ear.play(1).list("positions", "quantity", "entry_price", "stop_loss") == [(10, 110, 90)]
    ear.alert(action="close", comment="Enough")
    assert ear.play(1).list("trades", "pnl") == [100]
    assert ear.list("decisions", "evidence")[-1] == [{"alert": ear.alerts[0]["id"]}]
    ear.verify()


def test_a_strategys_alerts_turn_a_position_round_and_never_short_by_accident(owner):
    ear = Listener(owner, size=0.1).start(1)
    held = []
    for action, position in [("sell", "flat"), ("buy", "long"), ("sell", "short"), ("buy", "flat")]:
        ear.alert(action=action, position=position)
        held.append(ear.play(2).list("positions", "side", "quantity"))
    assert held == [[], [("long", 10)], [("short", 10)], []]


def test_on_a_feed_it_gets_the_next_minutes_open_and_a_reversal_follows_its_exit(
    owner, exchange, clock
):
    exchange.minutes["BTC"] = scripted(*range(100, 110))
    ear = FeedListener(owner, clock, size=0.1).start(1)
    ear.alert(action="buy", position="long", ticker="BTCUSDT")
    assert ear.work().play(2).list("positions", "side", "entry_price") == [("long", 102)]
    ear.alert(action="sell", position="short", ticker="BINANCE:BTCUSDT")
    assert ear.work().play(3).list("positions", "side") == ["short"]
    ear.verify()


@pytest.mark.parametrize(
    ("before", "burst", "held"),
    [
        (None, [("sell", "short"), ("buy", "flat")], []),
        (None, [("short", None), ("close", None)], []),
        (None, [("buy", "long"), ("sell", "short")], ["short"]),
        ("buy", [("sell", "short"), ("buy", "long")], ["long"]),
    ],
)
def test_alerts_that_overtake_a_fill_end_where_their_sender_does(owner, before, burst, held):
    ear = Listener(owner).start(1)
    if before:
        ear.alert(action=before)
        ear.play(1)
    for action, position in burst:
        ear.alert(action=action, position=position)
    assert ear.play(3).list("positions", "side") == held


def test_duplicates_are_dropped(owner, clock):
    ear = Listener(owner, autonomy="advisory").start(1)

    def is_duplicate(**body):
        clock.shift(1)  # Or no alert would be the latest.
        return ear.alert(**body).json()["duplicate"]

    assert [is_duplicate(action=a) for a in ("buy", "buy", "sell", "buy")] == [0, 1, 0, 0]
    assert not is_duplicate(action="buy", id="7")
    clock.shift(3_600)
    assert (is_duplicate(action="buy"), is_duplicate(id="7", action="buy")) == (False, True)
    assert len(ear.list("decisions")) == 5
    assert sum(each["duplicates"] for each in ear.alerts) == 2


def test_a_flood_is_cut_off_for_a_minute(owner, clock, monkeypatch):
    monkeypatch.setattr(receiving, "MOST_A_MINUTE", 3)
    ear = Listener(owner, autonomy="advisory").start(1)
    replies = [ear.alert(action="buy", id=n) for n in range(5)]
    assert [each.status_code for each in replies] == [200, 200, 200, 429, 429]
    assert (replies[-1]["Retry-After"], len(ear.list("decisions"))) == ("60", 3)
    clock.shift(61)
    assert verdicts(ear.alert(action="buy", id=4)) == ["proposed"]


def test_a_bad_alert_is_refused_by_name_and_kept_for_its_owner(owner):
    ear = Listener(owner).start(1)
    for field, text in [
        ("body", "buy now"),
        ("body", '{"action": "buy", "quantitty": 1}'),
        ("body", '{"action": "buy", "reason": "\\u0000"}'),
        ("body", '{"action": "buy", "quantity": NaN}'),
        ("body", '{"action": "buy", "reason": "%s"}' % ("x" * 5_000)),
        ("action", '{"action": ["buy"]}'),
        ("action", '{"action": "{{strategy.order.action}}"}'),
        ("quantity", '{"action": "buy", "quantity": "nan"}'),
        ("quantity", '{"action": "buy", "quantity": -1}'),
        ("position", '{"action": "short", "position": "long"}'),
        ("symbol", '{"action": "buy", "symbol": "Y"}'),
    ]:
        response = ear.post(text)
        assert (response.status_code, list(response.json())) == (400, [field]), text
        assert ear.alerts[0]["cause"] == response.json()[field][0]
    assert ear.list("decisions") == []


def test_only_the_current_address_of_a_running_agent_trades(database, owner):
    ear = Listener(owner)
    assert ear.alert(action="buy").status_code == 409
    ear.start(1)
    address = ear.do("alerts/address")["signal_address"]
    assert address.rpartition("/")[2] not in str(contents(database, owner.workspace_id))
    assert ear.alert(action="buy").status_code == 404
    ear.do("kill")
    assert ear.post('{"action": "buy"}', address).status_code == 409
    assert ear.list("decisions") == []


def test_it_has_no_code_to_test_or_fork(owner):
    ear = Listener(owner)
    body = {"agent": ear.agent["id"], "dataset": ear.account["replay"]["dataset"]}
    assert owner.post("/api/backtests", body).status_code == 409
    assert [owner.post(f"{ear.path}/{v}").status_code for v in ("fork", "dry-run")] == [409, 409]
    assert owner.patch(ear.path, {"code": "x = 1"}).status_code == 400


@pytest.mark.parametrize(
    ("ticker", "symbol"),
    [("BINANCE:BTCUSDT.P", "BTC/USDT:USDT"), ("NYSE:BRK.B", "BRK-B"), ("FX:EURUSD", "EURUSD=X")],
)
def test_a_ticker_is_matched_to_the_agents_own_spelling(ticker, symbol):
    assert symbol_among(ticker, ["IBM", symbol]) == symbol
    with pytest.raises(Invalid):
        symbol_among("", ["IBM", symbol])
