import threading

import psutil
from playwright.sync_api import expect

from tests.frontend.browsing import sign_up
from tests.personas import order, proposal

expect.set_options(timeout=60_000)


def test_a_user_estimates_a_backtest_watches_it_grow_and_stops_it(page, stack):
    turns = threading.Semaphore(2)

    def when_allowed(system, prompt, schema):
        turns.acquire(timeout=60)
        return proposal(order(symbol="MSFT", reasoning="Worth a tenth"))

    stack.model.script = when_allowed
    sign_up(page, stack)
    page.goto(f"{stack.url}/broker-accounts/new")
    page.get_by_role("button", name="Open account").click()
    page.goto(f"{stack.url}/agent-studio/new/persona")
    page.get_by_label("Name").fill("Sage")
    page.get_by_role("checkbox", name="Paper").check()
    page.get_by_role("button", name="Create agent").click()

    page.locator("#backtests-tab").click()
    page.get_by_role("checkbox", name="IBM").check()
    page.get_by_role("checkbox", name="Microsoft").check()
    page.get_by_role("button", name="Estimate the cost").click()
    expect(page.locator("#estimate")).to_contain_text("$")
    page.get_by_role("button", name="Run backtest").click()
    expect(page.locator("#growing-chart")).to_have_attribute("data-points", "2")
    turns.release()
    expect(page.locator("#growing-chart")).to_have_attribute("data-points", "3")
    worker = psutil.Process(stack.pid_of("persona-backtests"))
    assert stack.model.port in [each.raddr.port for each in worker.net_connections() if each.raddr]

    page.get_by_role("button", name="Stop after this bar").click()
    expect(page.get_by_text("Stopping after this bar")).to_be_visible()
    turns.release()
    expect(page.locator("h1")).to_contain_text("Stopped early")
    page.get_by_label("Symbol of the price chart").select_option("MSFT")
    expect(page.locator("#charts")).to_have_attribute("data-symbol", "MSFT")
    expect(page.locator("#charts")).to_have_attribute("data-state", "drawn")
    expect(page.locator("#decisions")).to_contain_text("Worth a tenth")
