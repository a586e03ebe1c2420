"""What a person does on a slow connection, while a page's scripts are still on their way."""

from playwright.sync_api import expect

from tests.frontend.browsing import before_its_scripts, editor, new_agent, sign_up

expect.set_options(timeout=30_000)


def test_early_typing_and_an_opened_preview_are_taken_up(page, stack):
    sign_up(page, stack)
    new_agent(page, "Early", "Blank")
    preview = page.locator("#indicator-preview")

    with before_its_scripts(page, page.url):
        page.locator("textarea#code").fill("early = 1")
        preview.get_by_text("Indicator preview").click()
        expect(preview).to_have_attribute("open", "")

    expect(editor(page)).to_have_text("early = 1")
    expect(preview).to_have_attribute("data-state", "drawn")


def test_an_early_click_on_delete_still_asks(page, stack):
    sign_up(page, stack)
    new_agent(page, "Kept", "Blank")
    address, questions = page.url, []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))

    with before_its_scripts(page, f"{address}/edit"):
        page.get_by_role("button", name="Delete").click()
        assert questions == ["Delete Kept with all its versions and backtests?"]

    assert page.goto(address).status == 200
