import re

from playwright.sync_api import expect

from tests.frontend.browsing import new_agent, sign_up

expect.set_options(timeout=60_000)


def test_an_optimisation_runs_on_the_workers_and_gives_its_verdict(page, stack):
    sign_up(page, stack)
    new_agent(page, "Crosser", "SMA crossover")
    page.get_by_role("link", name="Optimise").click()
    page.get_by_label("fast", exact=True).fill("20:5:5")
    page.get_by_role("button", name="Optimise and validate").click()
    expect(page.get_by_role("alert")).to_contain_text("Write fast as FIRST:LAST:STEP")
    page.get_by_label("fast", exact=True).fill("5:20:5")
    page.get_by_label("slow", exact=True).fill("30, 60, 90")
    page.get_by_role("button", name="Optimise and validate").click()

    verdict = page.locator("#verdict")
    expect(verdict.get_by_role("heading")).to_have_text(re.compile("Overfit|Inconclusive"))
    expect(verdict).to_contain_text("Luck alone would give the best of 12 trials")
    expect(page.locator(".heat td")).to_have_count(12)
    expect(page.get_by_role("region", name="Folds").locator("tbody tr")).to_have_count(5)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Use the best parameters").click()
    expect(page.get_by_text("Saved as the agent's parameters")).to_be_visible()

    page.get_by_role("link", name="Crosser").click()
    page.get_by_role("link", name="Code and backtests").click()
    page.get_by_role("button", name="Run backtest").click()
    expect(page.locator("h1")).to_contain_text("Done")
    page.get_by_role("link", name="Open the agent").click()
    page.get_by_role("link", name="Evolution").click()
    page.get_by_label("Most hypotheses").fill("2")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Start a cycle").click()
    expect(page.get_by_role("list", name="Stages")).to_contain_text("Nothing earned a promotion")
    expect(page.locator("#candidate-2")).to_contain_text("Rejected")
