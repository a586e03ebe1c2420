"""The roster and the decision feed cost the same, however many agents and decisions there are."""

import random
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from risk.decision_feed import OldestFirst, SettledNewestFirst
from tests.feeds import FeedTrader, scripted
from tests.trading import Trader


def statements(person, path):
    client = person.api if path.startswith("/api/") else person.web
    client.get(path)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return [each["sql"] for each in queries]


def test_the_roster_takes_as_many_queries_for_many_agents_as_for_few(owner, exchange, clock):
    def add_agents():
        Trader(owner, "buy", "sell", "buy", goals=goals).start(4)
        FeedTrader(owner, clock, "buy").start(2)

    def counts():
        return [len(statements(owner, path)) for path in ("/agent-studio", "/api/agent-studio")]

    exchange.minutes["BTC"] = scripted(*[(100, 100, 100, 100)] * 10)
    goals = [{"metric": "max_drawdown", "at_most": 0.5}]
    add_agents()
    few = counts()
    add_agents()
    add_agents()
    assert counts() == few


def test_the_feed_takes_as_many_queries_for_many_decisions_and_counts_none(owner):
    def both():
        paths = (f"/agent-studio/{trader.id}/trading", f"{trader.path}/decisions")
        return [statements(owner, path) for path in paths]

    trader = Trader(owner, *["buy", "sell"] * 14).start(2)
    few = both()
    trader.play(26)
    many = both()
    assert len(owner.get(f"{trader.path}/decisions")["results"]) == 28
    assert list(map(len, many)) == list(map(len, few))
    # Executors count their own, in a subquery, where the table has an alias.
    of_decisions = [
        sql for each in many for sql in each if re.search('FROM "risk_decision" [^U]', sql)
    ]
    assert of_decisions
    assert [sql for sql in of_decisions if "COUNT(" in sql or "OFFSET" in sql] == []


def test_a_slice_of_the_feed_is_that_of_the_whole_list(database, owner):
    trader, chance = Trader(owner, *["buy"] * 12, autonomy="advisory").start(12), random.Random(1)
    every = list(range(1, 13))
    for count in (0, 1, 3, 6, 9, 12):
        pending = sorted(chance.sample(every, count))
        database.execute(
            "UPDATE risk_decision SET verdict = CASE WHEN seq = ANY(%s) THEN 'pending' ELSE '' END",
            [pending],
        )
        with owner.scope():
            oldest, newest = (
                kind(owner.actor, trader.id) for kind in (OldestFirst, SettledNewestFirst)
            )
            assert [each.seq for each in newest.pending(4)] == pending[:4]
            settled = [seq for seq in reversed(every) if seq not in pending]
            for feed, whole in ((oldest, every), (newest, settled)):
                assert len(feed) == len(whole)
                for start in range(14):
                    places = slice(start, start + chance.randint(1, 5))
                    assert [each.seq for each in feed[places]] == whole[places]
