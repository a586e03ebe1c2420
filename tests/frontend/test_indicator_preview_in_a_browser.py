from playwright.sync_api import expect

from market.samples import SAMPLES
from tests.frontend.browsing import colours_in, new_agent, sign_up
from tests.stack import eventually

BLUE = "31,86,201"


def test_indicators_are_chosen_drawn_and_remembered(page, stack):
    sign_up(page, stack)
    new_agent(page, "Previewer", "SMA Crossover")
    preview = page.locator("#indicator-preview")
    average = preview.get_by_role("listitem").first
    preview.get_by_text("Indicator preview").click()

    average.get_by_label("period").fill("0")
    expect(preview.get_by_role("alert")).to_have_text("sma: period must be at least 1, not 0.")
    average.get_by_label("period").fill("7")
    mean = f"sma {SAMPLES['ibm'].load().close[-7:].mean():.2f}"
    expect(average).to_contain_text(mean)
    eventually(lambda: BLUE in colours_in(preview), 10)

    add = preview.get_by_role("button", name="Add an indicator")
    for _ in range(3):
        add.click()
    expect(add).to_be_disabled()
    expect(preview).to_have_attribute("data-state", "drawn")
    page.reload()
    expect(average).to_contain_text(mean)
    # The prices, RSI, MACD and the time axis.
    expect(preview.locator("tr:has(canvas)")).to_have_count(4)
