import re

from playwright.sync_api import expect

from tests.frontend.browsing import sign_up
from tests.model_server import call, steps

expect.set_options(timeout=60_000)

RANGE = {"start_price": 60, "end_price": 130, "levels": 14, "stop_loss_pct": 10}
CONFIG = {"symbol": "IBM", "total_amount_quote": 5_000, **RANGE}
GRID = call("manage_controllers", action="create", kind="grid_strike", config=CONFIG)


def test_a_grid_playbook_is_written_dry_run_read_started_reported_on_and_killed(page, stack):
    stack.model.script = steps([call("plot_series"), GRID], "The grid is laid.")
    sign_up(page, stack)
    page.goto(f"{stack.url}/agent-studio/new/persona")
    page.get_by_role("link", name="Open a paper account").click()
    page.get_by_label("Bars per second").fill("2")
    page.get_by_role("button", name="Open account").click()
    page.get_by_label("Name").fill("Sage")
    page.get_by_role("radio", name="Approval").click()
    page.get_by_role("checkbox", name="Paper").check()
    page.get_by_role("button", name="Create agent").click()

    page.get_by_role("link", name="Strategies").click()
    page.get_by_role("link", name="New strategy").click()
    page.get_by_label("Name").fill("Grid")
    page.get_by_role("button", name="Grid strike").click()
    page.get_by_label("Position size").fill("6000")
    page.get_by_label("Seconds between ticks").fill(str(365 * 86_400))
    page.get_by_role("button", name="Save strategy").click()
    expect(page.get_by_role("alert")).to_contain_text("missing or empty: Objective, Analysis")
    instructions = page.get_by_label("Instructions")
    instructions.fill(re.sub("<!--.*-->", "Keep one grid going.", instructions.input_value()))
    page.get_by_role("button", name="Save strategy").click()
    expect(page.locator(".heading")).to_contain_text("sage.grid")

    page.get_by_role("button", name="Start the loop").click()
    expect(page.get_by_role("alert")).to_contain_text("a person has read a dry run")
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("h1")).to_have_text("Experiment 1 Done")
    expect(page.get_by_role("region", name="What it would have done")).to_contain_text(
        "grid_strike"
    )
    expect(page.get_by_role("img", name=re.compile("^close"))).to_be_visible()
    page.get_by_text("Prompt · ").click()
    expect(page.get_by_text('"title": "grid_strike"')).to_be_visible()

    page.get_by_role("link", name="sage.grid").click()
    page.get_by_role("button", name="Start the loop").click()
    page.get_by_role("link", name="Approve or reject it").click()
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("link", name="Executors").click()
    page.get_by_role("link", name="Grid strike 1 in IBM").click()
    expect(page.get_by_role("region", name="Fills")).to_contain_text("Buy")
    executor = page.url

    page.get_by_role("link", name="Reports").click()
    page.get_by_role("link", name="End of day for").first.click()
    expect(page.locator("#report")).to_contain_text("Sage")
    page.get_by_role("link", name="Agents").click()
    page.get_by_role("button", name="Kill Sage").click()
    expect(page.locator("#roster")).to_contain_text("Halted")
    page.goto(executor)
    expect(page.locator("h1")).to_contain_text("Stopped")
