"""Search by meaning among 100,000 memories in 100 workspaces, beside an approximate index.

Run `python -m benchmarks.memory_recall` with the development environment's Python. It starts
servers of its own, and searches as the serving role, under row-level security.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from uuid import UUID, uuid4

import django
import numpy as np
import psycopg
from pgvector.psycopg import register_vector

from benchmarks.situations import situations
from config.home import APP_ROLE, OWNER_ROLE, Home
from config.launcher.database_roles import connect
from config.launcher.servers import migrate, running_servers

WORKSPACES = 100
MEMORIES = 100_000
QUERIES = 200
TOP = 10
EF_SEARCHES = (40, 200, 1_000)
START = datetime(2024, 1, 1, tzinfo=UTC)

# Given a workspace, an owner and a vector, it gives keys.
Search = Callable[[UUID, UUID, list[float]], list[str]]


def embeddings(texts: list[str], kept: Path | None) -> np.ndarray:
    from memory.encoder import loaded_model

    if kept and kept.exists():
        return np.load(kept)
    print(f"Embedding {len(texts):,} texts, which takes about a quarter of an hour")
    vectors = np.array(list(loaded_model().embed(texts, batch_size=32)))
    if kept:
        np.save(kept, vectors)
    return vectors


def load(database: psycopg.Connection, texts: list[str], vectors: np.ndarray) -> list[tuple]:
    """Workspaces take turns, so each one's rows lie scattered, as they would in use."""
    owners = [(uuid4(), uuid4()) for _ in range(WORKSPACES)]
    for workspace_id, _ in owners:
        database.execute(
            "INSERT INTO accounts_workspace (id, name) VALUES (%s, '')", [workspace_id]
        )
    register_vector(database)
    columns = "workspace_id, owner, time, embedding, key, text, kind, symbol, action, reasoning"
    statement = f"COPY memory_memory ({columns}, outcome) FROM STDIN (FORMAT BINARY)"
    with database.cursor().copy(statement) as copy:
        copy.set_types(["uuid", "uuid", "timestamptz", "vector", *["text"] * 7])
        for n in range(MEMORIES):
            facts = (START + timedelta(seconds=n), vectors[n], str(n), texts[n])
            copy.write_row((*owners[n % WORKSPACES], *facts, "decision", "X", "buy", "", ""))
    database.execute("VACUUM ANALYZE memory_memory")
    return owners


def exact(workspace_id: UUID, owner: UUID, vector: list[float]) -> list[str]:
    """The product's own query."""
    from accounts.tenancy import workspace_scope
    from memory.recall import nearest_first
    from memory.store import memories_of

    with workspace_scope(workspace_id):
        return [each.key for each in nearest_first(memories_of(workspace_id, owner), vector)[:TOP]]


def approximate(
    workspace_id: UUID, owner: UUID, vector: list[float], *, ef_search: int, explain: bool = False
) -> list[str]:
    from django.db import connection
    from pgvector.django import MaxInnerProduct

    from accounts.tenancy import workspace_scope
    from memory.store import memories_of

    nearest = memories_of(workspace_id, owner).order_by(MaxInnerProduct("embedding", vector))[:TOP]
    with workspace_scope(workspace_id), connection.cursor() as cursor:
        # Without a sort to fall back on, the planner must use the index.
        cursor.execute(
            "SET LOCAL enable_sort = off; SET LOCAL hnsw.iterative_scan = relaxed_order; "
            f"SET LOCAL hnsw.ef_search = {ef_search}"
        )
        return [nearest.explain()] if explain else [each.key for each in nearest]


def compare(searches: dict[str, Search], owners: list[tuple], vectors: np.ndarray) -> None:
    """The true top ten come from numpy. The searches take turns, so that noise hits all alike."""
    seconds, hits, shuffler = {name: [] for name in searches}, defaultdict(int), random.Random(0)
    for number, query in enumerate(vectors[MEMORIES:]):
        place = number % WORKSPACES
        own = np.arange(place, MEMORIES, WORKSPACES)
        truth = set(map(str, own[np.argsort(-vectors[own] @ query)[:TOP]]))
        # Whichever index search goes first warms the cache for the others.
        for name, search in shuffler.sample(list(searches.items()), len(searches)):
            start = time.perf_counter()
            found = search(*owners[place], query.tolist())
            seconds[name].append(time.perf_counter() - start)
            hits[name] += len(truth.intersection(found))
    baseline = statistics.median(seconds["Exact"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(
            f"{name:<22}{hits[name] / (TOP * QUERIES):7.1%} of the top ten"
            f"{median * 1e3:7.1f} ms{median / baseline:6.2f} times exact search"
        )


def measure(home: Home, kept: Path | None) -> None:
    from django.db import connection

    texts = situations(MEMORIES + QUERIES, seed=0)
    vectors = embeddings(texts, kept)
    assert len(vectors) == len(texts), f"{kept} is of other texts. Delete it."
    with connect(home, OWNER_ROLE) as database:
        owners = load(database, texts, vectors)
        start = time.perf_counter()
        database.execute("SET maintenance_work_mem = '1GB'")
        database.execute("CREATE INDEX trial ON memory_memory USING hnsw (embedding vector_ip_ops)")
        (size,) = database.execute("SELECT pg_size_pretty(pg_relation_size('trial'))").fetchone()
        print(f"The HNSW index took {time.perf_counter() - start:.0f} s to build, and holds {size}")
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_user, row_security_active('memory_memory')")
        assert cursor.fetchone() == (APP_ROLE, True)
    (plan,) = approximate(*owners[0], vectors[0].tolist(), ef_search=40, explain=True)
    assert "using trial" in plan, plan
    indexed = {f"HNSW, ef_search {ef}": partial(approximate, ef_search=ef) for ef in EF_SEARCHES}
    compare({"Exact": exact, **indexed}, owners, vectors)
    connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=Path, help="a .npy file that keeps them for the next run")
    kept = parser.parse_args().vectors
    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "DATABASE_OWNER_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            TRADEHELM_HOME=folder,
            TRADEHELM_ENV_FILE=os.devnull,
        )
        django.setup()
        with running_servers(Home(folder), durable=False):
            migrate()
            measure(Home(folder), kept)


if __name__ == "__main__":
    main()
