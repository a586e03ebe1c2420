"""A result's charts at a million bars, against a small backtest. See docs/benchmarks.md."""

import secrets
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from playwright.sync_api import Page, sync_playwright

from benchmarks.backtest_speed import CAPITAL, as_frame, race, synthetic_bars
from tests.remote import Remote
from tests.stack import Stack

SMALL, LARGE = 4_000, 1_000_000
ROUNDS = 5


def main() -> None:
    settings.configure()  # Django encodes the upload.
    command = [sys.executable, "-m", "config.cli"]
    with (
        tempfile.TemporaryDirectory() as home,
        Stack(home, command=command) as stack,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        remote = Remote(stack)
        remote.token = stack.token(sign_up(page, stack))
        small, large = (f"{stack.url}/backtests/{run(remote, bars)}" for bars in (SMALL, LARGE))
        measure(page, small, large)


def sign_up(page: Page, stack: Stack) -> str:
    email, password = f"{secrets.token_hex(4)}@example.com", secrets.token_urlsafe()
    page.goto(stack.url)
    page.get_by_role("link", name="Sign up").click()
    for name, value in (("email", email), ("password1", password), ("password2", password)):
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Sign Up").click()
    page.wait_for_url("**/agent-studio")
    return email


def run(remote: Remote, bars: int) -> str:
    dataset = remote.upload(as_frame(synthetic_bars(bars)).to_csv())
    agent = remote.create("/api/agent-studio", {"name": f"SMA {bars}", "template": "sma_crossover"})
    body = {"agent": agent["id"], "dataset": dataset["id"], "capital": CAPITAL}
    queued = remote.create("/api/backtests", body)
    return str(remote.wait_for(f"/api/backtests/{queued['id']}", "done", seconds=600)["id"])


def measure(page: Page, small: str, large: str) -> None:
    def get(address: str) -> None:
        assert page.request.get(address).ok

    print(f"{'Milliseconds':<32}{SMALL:>10,}{LARGE:>11,}  Ratio")
    for label, of_small, of_large in (
        ("Server: the page", "", ""),
        ("Server: the whole chart", "/chart", "/chart"),
        ("Server: a late trade", "/chart?trade=60", "/chart?trade=19000"),
        (
            "Server: a tenth of the run",
            "/chart?first=3000&stop=3400",
            "/chart?first=750000&stop=850000",
        ),
    ):
        times = race(ROUNDS, partial(get, small + of_small), partial(get, large + of_large))
        _print(label, *(seconds for seconds, _ in times))
    rounds = [[_in_the_browser(page, each) for each in (small, large)] for _ in range(3)]
    for i, label in enumerate(("load", "zoom in", "zoom to a trade")):
        medians = (statistics.median(each[size][i] for each in rounds) for size in (0, 1))
        _print(f"Chromium: {label}", *medians)


def _in_the_browser(page: Page, address: str) -> list[float]:
    def until_drawn(act: Callable[[], object]) -> float:
        start = time.perf_counter()
        act()
        page.evaluate(
            """async () => {
                do await new Promise(requestAnimationFrame);
                while (!document.querySelector("[data-state=drawn]"));
                await new Promise(requestAnimationFrame);
            }"""
        )
        return time.perf_counter() - start

    return [
        until_drawn(partial(page.goto, address)),
        until_drawn(partial(page.dispatch_event, "[data-zoom=in]", "click")),
        until_drawn(partial(page.dispatch_event, "[data-trade='20'] button", "click")),
    ]


def _print(label: str, small: float, large: float) -> None:
    print(f"{label:<32}{small * 1e3:>10.0f}{large * 1e3:>11.0f}{large / small:>7.1f}")


if __name__ == "__main__":
    main()
