from playwright.sync_api import expect

from tests.frontend.browsing import sign_up
from tests.personas import by_schema, order, proposal

expect.set_options(timeout=60_000)


def test_a_new_user_links_ctrader_starts_an_agent_and_sees_the_fill(page, stack):
    """A persona, since it decides as soon as it starts and a code agent waits for a bar."""
    stack.model.script = by_schema(proposal(order(symbol="EURUSD", stop_loss_pct=2)))
    sign_up(page, stack)
    page.get_by_role("link", name="Accounts").click()
    page.get_by_role("link", name="Link account").click()
    page.get_by_role("link", name="Link cTrader").click()
    page.get_by_role("button", name="Connect to cTrader").click()
    page.get_by_role("button", name="Allow").click()
    page.get_by_role("checkbox", name="5001").check()
    page.get_by_role("button", name="Link accounts").click()
    expect(page.locator(".heading")).to_contain_text("Connected")

    page.goto(f"{stack.url}/agent-studio/new/persona")
    page.get_by_label("Name").fill("Sage")
    page.get_by_role("checkbox", name="5001 (Demo)").check()
    page.get_by_label("Symbols", exact=True).fill("EURUSD")
    page.get_by_role("radio", name="Approval").click()
    page.get_by_role("button", name="Create agent").click()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Approve").click()

    positions = page.get_by_role("region", name="Positions")
    expect(positions).to_contain_text("Long EURUSD")
    expect(positions).to_contain_text("The broker holds its stop")
    # A tenth of 100,000 buys 9,090 euros at 1.1, and the step is 1,000.
    expect(positions).to_contain_text("0.09 lots")
    assert stack.ctrader.floor.held["EURUSD"] == 9_000
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_role("link", name="5001").click()
    expect(page.get_by_role("row", name="Buy EURUSD")).to_contain_text("Filled")
