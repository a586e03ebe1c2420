"""The editor in Chromium, against the real `up`."""

from playwright.sync_api import expect

from tests.frontend.browsing import editor, new_agent, sign_up

expect.set_options(timeout=30_000)

TYPED = """from augy_indicators import donchian_channels
class Agent:
    params = {"units": 2}
    def initialize(self, context):
        print(context["params"], donchian_channels([], []))
    def on_bar(self, bar):
        if bar["close"] == 202.91: return {"action": "buy"}"""


def code_in(page):
    return page.locator("textarea[name=code]")


def complete(page, start, word):
    page.keyboard.type(start)
    expect(page.get_by_role("option", selected=True).filter(has_text=word)).to_be_visible()
    page.wait_for_timeout(100)  # CodeMirror ignores Enter for 75 ms after the list opens.
    page.keyboard.press("Enter")


def append(page, text):
    editor(page).click()
    page.keyboard.press("Control+End")
    page.keyboard.type(text)


def test_an_agent_is_written_tried_saved_from_two_tabs_restored_and_forked(page, stack):
    sign_up(page, stack)
    new_agent(page, "Mine", "Blank")
    keys, address = page.keyboard, page.url

    editor(page).fill("")
    keys.press("Tab")
    expect(code_in(page)).to_have_value("    ")
    keys.press("Shift+Tab")
    keys.type('class Agent:\nparams = {"units": 2}\n')
    complete(page, "def init", "initialize")
    complete(page, '\nprint(context["par', "params")
    complete(page, '"], donch', "donchian_channels")
    keys.type("([], []))\n")
    keys.press("Backspace")
    keys.type('def on_bar(self, bar):\nif bar["close"] == 202.91: return {"action": "buy"} +')
    expect(page.locator(".cm-line:nth-child(7) .cm-lintRange-error")).to_be_visible()
    expect(page.locator(".editor-problem")).to_contain_text("Line 7: SyntaxError")
    keys.press("Backspace")
    keys.press("Backspace")
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)
    expect(page.locator(".tok-keyword").first).to_have_text("from")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == TYPED

    page.get_by_role("button", name="Dry run").click()
    page.get_by_label("units").fill("7")
    keys.press("Control+Enter")
    output = page.get_by_role("region", name="Output")
    expect(output).to_have_text("{'units': 7} (None, None, None)")
    # 202.91 is IBM's last close.
    expect(page.get_by_role("region", name="Signals")).to_contain_text("Buy IBM")

    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Versions").click(no_wait_after=True)
    page.wait_for_timeout(200)
    assert (warnings, page.url) == (["beforeunload"], address)
    keys.press("Control+s")
    expect(page.get_by_text("Saved as version 2.")).to_be_visible()

    other = page.context.new_page()
    other.goto(address)
    append(other, "  # theirs")
    other.keyboard.press("Meta+s")
    expect(other.get_by_text("Saved as version 3.")).to_be_visible()
    append(page, "  # ours")
    keys.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Version 3 was saved while you edited")
    expect(editor(page)).to_contain_text("# ours")
    keys.press("Control+s")
    expect(page.get_by_text("Saved as version 4.")).to_be_visible()

    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".diff .removed")).to_contain_text("# theirs")
    expect(page.locator(".diff .added")).to_contain_text("# ours")
    page.get_by_role("link", name="Version 3").click()
    page.get_by_role("button", name="Restore").click()
    expect(code_in(page)).to_have_value(f"{TYPED}  # theirs")

    append(page, ", forked")
    page.get_by_role("button", name="Fork").click()
    expect(page.locator("h1")).to_contain_text("Mine (fork)")
    expect(editor(page)).to_contain_text("# theirs, forked")
    expect(code_in(page)).to_have_value(f"{TYPED}  # theirs, forked")
    expect(page.get_by_label("units")).to_have_value("7")
    page.get_by_role("link", name="Mine, version 5").click()
    expect(page.locator("#lineage li")).to_have_text(["Mine, version 5", "Mine (fork)"])
    page.goto(address)
    expect(editor(page)).to_contain_text("# theirs")
    expect(page.get_by_text("never saved")).to_have_count(0)
    assert (warnings, code_in(page).input_value()) == (["beforeunload"], f"{TYPED}  # theirs")
