"""A dry run over REST, under `up`, alone and beside an agent that hangs. See docs/benchmarks.md."""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from tests.remote import Remote
from tests.stack import Stack

ROUNDS = 9
HANGING = "class Agent:\n    def on_bar(self, bar):\n        while True: pass\n"
WITH_PANDAS = "import pandas\n"


def main() -> None:
    command = [sys.executable, "-m", "config.cli"]
    with tempfile.TemporaryDirectory() as home, Stack(home, command=command) as stack:
        measure(Remote(stack))


def measure(remote: Remote) -> None:
    agent = remote.create("/api/agent-studio", {"name": "Trend", "template": "sma_crossover"})
    path = f"/api/agent-studio/{agent['id']}/dry-run"

    def seconds(code: str) -> float:
        started = time.perf_counter()
        run = remote.create(path, {"code": code})
        assert (run["bars"], run["error"]) == (500, None), run["error"]
        return time.perf_counter() - started

    for label, start in (("SMA Crossover", ""), ("With pandas imported", WITH_PANDAS)):
        times = [seconds(start + agent["code"]) for _ in range(ROUNDS)]
        print(f"{label}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")
    with ThreadPoolExecutor(1) as thread:
        hanging, times = thread.submit(remote.create, path, {"code": HANGING}), []
        while not hanging.done():
            times.append(seconds(agent["code"]))
    print(f"Beside one that hangs: median {statistics.median(times):.2f} s")
    print(f"That one ended after {hanging.result()['seconds']:.1f} s")


if __name__ == "__main__":
    main()
