"""Chromium against the real `up`: web server, Celery workers, PostgreSQL and Valkey."""

import re

from playwright.sync_api import expect

from tests.frontend.browsing import colours_in, editor, new_agent, sign_up
from tests.stack import eventually

expect.set_options(timeout=30_000)

GREEN, RED, BLUE, AMBER = "11,118,80", "189,43,58", "31,86,201", "133,86,0"
SLOW = "import time\nclass Agent:\n    def on_bar(self, bar): time.sleep(0.02)\n"


def test_a_new_user_reads_a_backtest_of_ibm_four_clicks_after_signing_up(page, stack):
    sign_up(page, stack)
    new_agent(page, "Trend follower", "SMA Crossover")
    page.get_by_role("button", name="Run backtest").click()

    expect(page.locator("[data-charts]")).to_have_attribute("data-state", "drawn")
    expect(page.locator("h1")).to_contain_text("Trend follower on IBM daily Done")
    # IBM's first and last closes are 100.25 and 202.91.
    expect(page.locator(".headlines")).to_contain_text(f"{202.91 / 100.25 - 1:.2%}")
    price, equity, drawdown = page.locator("[data-chart]").all()
    eventually(lambda: {GREEN, RED, BLUE, AMBER} <= set(colours_in(price)), 10)
    assert BLUE in colours_in(equity)
    assert "252,235,237" in colours_in(drawdown)

    page.get_by_role("link", name="P&L").click()
    expect(page.locator("[aria-sort=ascending]")).to_have_text("P&L")
    cells = page.locator("#trades td:nth-child(10)").all_inner_texts()
    amounts = [float(cell.replace(",", "")) for cell in cells]
    assert amounts == sorted(amounts)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    trades = int(page.locator(".headlines dd").last.inner_text())
    assert len(download.value.path().read_text().splitlines()) == 1 + trades

    page.get_by_label("Your profile").click()
    page.get_by_role("button", name="Switch theme").click()
    eventually(lambda: "21,27,37" in colours_in(price), 10)

    page.set_viewport_size({"width": 360, "height": 740})
    agent = page.get_by_role("link", name="Open the agent").get_attribute("href")
    others = [stack.url + each for each in (agent, "/agent-studio", "/datasets", "/workspace")]
    for address in (page.url, *others):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_progress_arrives_over_a_socket_that_has_idled_and_cancel_stops_the_run(page, stack):
    sign_up(page, stack)
    new_agent(page, "Slow", "Blank")
    sockets = []
    watcher = page.context.new_page()
    watcher.on("websocket", lambda socket: sockets.append(socket))
    watcher.goto(f"{stack.url}/backtests")
    watcher.wait_for_timeout(6_000)

    editor(page).fill(SLOW)
    page.get_by_role("button", name="Run backtest").click()
    expect(watcher.locator(".badge")).to_have_text("Running")
    assert [socket.is_closed() for socket in sockets] == [False]
    bar = page.get_by_label("Progress")
    eventually(lambda: 0 < bar.evaluate("bar => bar.value") < 1, 10)

    page.get_by_role("button", name="Cancel backtest").click()
    expect(watcher.locator(".badge")).to_have_text("Cancelled")
    eventually(lambda: not stack.sandboxes(), 10)


def test_the_editor_saves_by_keyboard_and_a_failure_shows_its_line(page, stack):
    sign_up(page, stack)
    new_agent(page, "Broken", "Blank")
    expect(page.locator("h1")).to_contain_text("Draft")
    editor(page).fill("")
    page.keyboard.type("class Agent:\ndef on_bar(self, bar): bar['price']")
    page.keyboard.press("Control+s")
    expect(page.locator("h1")).to_contain_text("Ready")

    page.get_by_role("button", name="Run backtest").click()
    expect(page.get_by_role("alert")).to_contain_text("KeyError: 'price' (line 2)")
    page.get_by_role("link", name="Open the agent").click()
    expect(page.locator("h1")).to_contain_text("Error")


def test_a_new_user_runs_an_agent_on_paper_approves_an_order_and_kills_it(page, stack):
    sign_up(page, stack)
    new_agent(page, "Trend follower", "SMA Crossover")
    page.get_by_role("link", name="Trading", exact=True).click()
    page.get_by_role("link", name="Open a paper account").click()
    page.get_by_role("button", name="Open account").click()
    page.get_by_role("radio", name="Approval").check()
    page.get_by_label("Position size").fill("20000")
    page.get_by_label("Metric").select_option("max_drawdown")
    page.get_by_label("Threshold").fill("0.5")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_contain_text("Running")

    page.get_by_role("button", name="Approve").first.click()
    expect(page.get_by_role("region", name="Positions")).to_contain_text("Long IBM")
    eventually(lambda: BLUE in colours_in(page.locator("[data-book-chart]")), 10)
    page.get_by_role("link", name="Agents").first.click()
    expect(page.get_by_role("region", name="Agents")).to_contain_text("On track max_drawdown")
    expect(page.get_by_label("Start Trend follower")).to_be_disabled()
    page.get_by_label("Kill Trend follower").click()
    expect(page.get_by_role("region", name="Agents")).to_contain_text("Halted")

    page.get_by_role("link", name="Accounts").click()
    page.get_by_role("link", name="Paper", exact=True).click()
    page.get_by_role("button", name="Close", exact=True).click()
    expect(page.get_by_text("No open position.")).to_be_visible()


def test_code_survives_a_save_that_ends_at_an_expired_form(page, stack):
    sign_up(page, stack)
    new_agent(page, "Careful", "Blank")
    address = page.url
    editor(page).fill("precious = 1")
    page.context.clear_cookies(name="csrftoken")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_have_text("Not allowed")

    page.goto(address)
    page.get_by_role("button", name="Restore them").click()
    expect(editor(page)).to_have_text("precious = 1")


def test_reloading_after_creating_a_token_creates_no_other(page, stack):
    sign_up(page, stack)
    page.get_by_role("link", name="API tokens").click()
    page.fill("[name=name]", "notebook")
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#secret")).to_contain_text("th_")
    page.wait_for_load_state()
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#secret")).to_have_count(0)


def test_the_api_reference_is_browsable(page, stack):
    page.goto(f"{stack.url}/api/docs")
    expect(page.get_by_text(re.compile(r"/api\W*/agent-studio$")).first).to_be_visible()
