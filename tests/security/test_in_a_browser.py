from playwright.sync_api import expect

from tests.cast import PASSWORD
from tests.frontend.browsing import sign_up
from tests.security.signing_in import code_of


def test_two_factor_login_from_the_menu_to_the_console(page, stack):
    """The `page` fixture fails it if the content security policy blocks anything."""
    email = sign_up(page, stack)
    page.get_by_label("Your profile").click()
    page.get_by_role("link", name="Two-factor login").click()
    page.get_by_role("link", name="Set up").click()
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Confirm").click()
    key = page.locator("#secret").inner_text()
    expect(page.get_by_alt_text("A QR code")).not_to_have_js_property("naturalWidth", 0)
    page.fill("[name=code]", code_of(key))
    page.get_by_role("button", name="Turn on").click()
    assert len(page.locator("#codes").inner_text().split()) == 10
    page.get_by_role("link", name="Done").click()

    assert stack.run("staff", email).returncode == 0
    page.context.clear_cookies()
    page.goto(f"{stack.url}/admin/")
    page.fill("[name=login]", email)
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Sign In").click()
    page.wait_for_selector("[name=code]")
    page.fill("[name=code]", code_of(key))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="All workspaces")).to_be_visible()
    page.goto(f"{stack.url}/api/docs")
    expect(page.get_by_role("button", name="Authorize").first).to_be_visible(timeout=120_000)

    reset = stack.run("reset-two-factor", email, "--reason", "Seen in person")
    assert reset.returncode == 0, reset.stderr
    page.goto(f"{stack.url}/admin/")
    page.wait_for_url("**/accounts/login/**")
