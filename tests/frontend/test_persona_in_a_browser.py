from playwright.sync_api import expect

from tests.frontend.browsing import sign_up
from tests.personas import by_schema, order, proposal

expect.set_options(timeout=60_000)


def test_a_new_user_creates_a_persona_approves_its_order_and_reads_its_memory(page, stack):
    buy = order(symbol="IBM", reasoning="The dip looks overdone")
    stack.model.script = by_schema(proposal(buy))
    sign_up(page, stack)
    page.get_by_role("link", name="New agent").click()
    page.get_by_role("link", name="Persona, with no code").click()
    expect(page.locator("#save")).to_be_disabled()
    page.get_by_role("link", name="Open a paper account").click()
    page.get_by_label("Bars per second").fill("0.01")
    page.get_by_role("button", name="Open account").click()

    page.get_by_label("Name").fill("Sage")
    page.get_by_role("radio", name="Contrarian").click()
    page.get_by_label("Patience").fill("0.9")
    page.get_by_role("radio", name="Approval").click()
    expect(page.locator("#save")).to_be_disabled()
    page.get_by_role("checkbox", name="Paper").check()
    page.get_by_role("button", name="Create agent").click()

    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("region", name="Positions")).to_contain_text("Long IBM")
    assert "Patience: 90 of 100" in stack.model.requests[-1].system

    page.get_by_role("link", name="Memory").click()
    expect(page.locator("#recent")).to_contain_text("The dip looks overdone")
    page.get_by_role("link", name="Research desk").click()
    page.get_by_role("button", name="Start a debate").click()
    expect(page.get_by_role("button", name="Send through the gate")).to_be_enabled()
