"""With the real embedding model."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib import import_module
from uuid import uuid4

import numpy as np
import psycopg
import pytest

from accounts.errors import Invalid
from config.home import OWNER_ROLE, Home
from config.launcher.database_roles import SUPERUSER, connect
from memory import encoder, tasks
from memory.recall import FALLBACK, recall, search
from memory.store import (
    Episode,
    Outcome,
    add_lesson,
    add_outcome,
    forget,
    memories_of,
    remember,
)

SITUATIONS = {
    "crash": "Shares plunged in a panic sell-off",
    "rates": "The central bank raised interest rates",
    "profits": "Quarterly earnings beat the forecasts",
    "oil": "Crude supply was cut by the producers",
}
INSTANT = timedelta(microseconds=1)


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


def keys(memories):
    return [each.key for each in memories]


def stocked(person):
    """One situation a day, from day 0."""
    whose = (person.workspace_id, uuid4())
    for number, (key, text) in enumerate(SITUATIONS.items()):
        remember(*whose, Episode(key, text, day(number), "X", "buy"))
    return whose


def test_recall_and_search_go_by_meaning_with_no_word_in_common(owner):
    whose = stocked(owner)
    add_lesson(*whose, "calm", "Do not dump holdings while prices are collapsing", day(0))
    add_lesson(*whose, "fed", "Banks gain when borrowing gets dearer", day(1))
    found = recall(*whose, "stock market crash", day(5), recent=1, episodes=1, lessons=1)
    assert [keys(found.recent), keys(found.episodes), keys(found.lessons)] == [
        ["oil"],
        ["crash"],
        ["calm"],
    ]
    assert (found.fell_back, found.notice) == (False, "")
    tasks.embed()
    with owner.scope():
        assert search(*whose, "petroleum shortage").memories[0].key == "oil"
        ranked = list(search(*whose, "company profits").memories)
    query = encoder.embed("company profits")
    vectors = np.array([encoder.embed(each.text) for each in ranked])
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)
    assert [each.similarity for each in ranked] == pytest.approx(sorted(cosines)[::-1], abs=1e-5)
    assert ranked[0].key == "profits"


def test_nothing_is_recalled_before_it_was_known(owner):
    whose = stocked(owner)
    lost = Outcome("Lost", day(2), Decimal("-1.5"))
    add_outcome(*whose, "crash", lost)
    add_lesson(*whose, "late", "Wait for calm", day(2))
    for layer, sizes in (("recent", {"recent": 9}), ("episodes", {"recent": 0})):
        before = recall(*whose, "crash", day(2) - INSTANT, **sizes)
        assert {m.key: m.outcome for m in getattr(before, layer)} == {"crash": None, "rates": None}
        assert before.lessons == []
        then = recall(*whose, "crash", day(2), **sizes)
        outcomes = {m.key: m.outcome for m in getattr(then, layer)}
        assert outcomes == {"crash": lost, "rates": None, "profits": None}
        assert keys(then.lessons) == ["late"]


def test_episodes_last_30_days_and_trades_and_lessons_longer(owner):
    whose = stocked(owner)
    remember(*whose, Episode("wait", "Nothing moved", day(4), "X", "hold"))
    add_lesson(*whose, "old", "Wait for calm", day(-900))
    found = recall(*whose, "crash", day(31), recent=1)
    assert keys(found.recent) == ["oil"]
    assert set(keys(found.episodes)) == {"rates", "profits", "wait"}
    found = recall(*whose, "crash", day(400), recent=2)
    assert keys(found.recent + found.episodes + found.lessons) == ["oil", "profits", "old"]


def test_the_same_memories_give_the_same_recall_however_far_the_sweep_came(owner):
    def with_twins():
        whose = stocked(owner)
        remember(*whose, *(Episode(k, SITUATIONS["crash"], day(0), "X", "hold") for k in "ab"))
        return whose

    swept = with_twins()
    tasks.embed()
    first, second = (recall(*each, "crash", day(5), recent=0) for each in (swept, with_twins()))
    assert first == second
    assert keys(first.episodes)[:3] == ["b", "a", "crash"]


def test_the_first_write_stands_and_forgetting_touches_one_owner(owner, outsider):
    whose, other = stocked(owner), stocked(owner)
    remember(*whose, Episode("crash", "Changed", day(0), "X", "sell"))
    assert add_outcome(*whose, "crash", Outcome("Kept", day(-5)))
    assert not add_outcome(*whose, "crash", Outcome("Second", day(1)))
    assert not add_outcome(*whose, "absent", Outcome("None", day(1)))
    add_outcome(*whose, "rates", Outcome("Later", day(2), Decimal(1)))
    forget(outsider.workspace_id, whose[1])
    assert recall(outsider.workspace_id, whose[1], "crash", day(9)).recent == []
    assert [(m.text, m.outcome) for m in recall(*whose, "", day(9)).recent][-2:] == [
        (SITUATIONS["rates"], Outcome("Later", day(2), Decimal(1))),
        (SITUATIONS["crash"], Outcome("Kept", day(0))),
    ]
    forget(*whose)
    with owner.scope():
        assert (memories_of(*whose).count(), memories_of(*other).count()) == (0, 4)


def test_bad_input_is_named_and_stores_nothing(owner):
    whose, good = (owner.workspace_id, uuid4()), Episode("k", "Text", day(0), "X", "buy")
    for field, value in [
        ("situation", " "),
        ("situation", "a\0"),
        ("situation", "a" * 20_001),
        ("key", ""),
        ("time", day(0).replace(tzinfo=None)),
    ]:
        with pytest.raises(Invalid) as refusal:
            remember(*whose, good, good._replace(**{field: value}))
        assert refusal.value.field == field
    assert recall(*whose, "", day(1)).recent == []


def test_without_the_model_recall_goes_by_recency_and_catches_up(
    owner, no_model, settings, monkeypatch, caplog
):
    whose = stocked(owner)
    tasks.embed()
    found = recall(*whose, "stock market crash", day(5), recent=1)
    assert keys(found.episodes) == ["profits", "rates", "crash"]
    assert (found.fell_back, found.notice) == (True, FALLBACK)
    assert caplog.text.count("Cannot load the embedding model") == 1
    assert encoder.failed_lately()

    settings.EMBEDDING_FOLDER = ""
    monkeypatch.setattr(encoder, "RETRY_SECONDS", 0)
    tasks.embed()
    with owner.scope():
        assert not memories_of(*whose).filter(embedding=None).exists()
    assert keys(recall(*whose, "stock market crash", day(5), recent=1).episodes)[0] == "crash"
    assert not encoder.failed_lately()


def test_an_operators_folder_needs_no_download(database, unloaded, settings, tmp_path):
    usual = encoder.embed("crash")
    folder = next(settings.MODEL_CACHE.glob("*all-MiniLM-L6-v2/snapshots/*"))
    settings.EMBEDDING_FOLDER, settings.MODEL_CACHE = str(folder), tmp_path
    encoder._model = None
    assert encoder.embed("crash") == usual
    assert list(tmp_path.iterdir()) == []


def test_the_model_is_not_loaded_until_it_is_needed(owner, unloaded):
    tasks.embed()
    whose = stocked(owner)
    assert len(recall(*whose, "crash", day(9)).recent) == 4
    with owner.scope():
        assert keys(search(*whose).memories) == list(SITUATIONS)[::-1]
    assert encoder._model is None


def test_an_owner_who_may_not_create_the_extension_is_told_what_to_run(servers):
    step, home = import_module("memory.migrations.0001_initial").EXTENSION, Home.current()
    with connect(home, SUPERUSER, "postgres") as cluster:
        cluster.execute(f"CREATE DATABASE theirs OWNER {OWNER_ROLE}")
        with connect(home, OWNER_ROLE, "theirs") as own, connect(home, SUPERUSER, "theirs") as root:
            with pytest.raises(
                psycopg.Error, match="database theirs, run: CREATE EXTENSION vector"
            ):
                own.execute(step)
            root.execute(step)
            own.execute(step)
            assert own.execute("SELECT vector_dims('[1,2]'::vector)").fetchone() == (2,)
        cluster.execute("DROP DATABASE theirs")
