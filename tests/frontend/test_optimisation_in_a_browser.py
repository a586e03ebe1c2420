from playwright.sync_api import expect

from tests.evolving import RIDER, waves
from tests.frontend.browsing import sign_up
from tests.remote import Remote
from tests.trading import as_csv

expect.set_options(timeout=60_000)


def test_an_optimisation_runs_on_the_workers_and_gives_its_verdict(page, stack):
    """Following the planted waves wins by construction, so the verdict must be robust."""
    remote = Remote(stack, sign_up(page, stack))
    dataset = remote.upload(as_csv(waves(600)))
    remote.create("/api/agent-studio", {"kind": "code", "name": "Rider", "code": RIDER})
    page.get_by_role("link", name="Rider", exact=True).click()
    page.get_by_role("link", name="Optimise").click()
    page.get_by_label("idle", exact=True).fill("6:1:1")
    page.get_by_label("Prices").select_option(dataset["id"])
    page.get_by_role("button", name="Optimise and validate").click()
    expect(page.get_by_role("alert")).to_contain_text("Write idle as FIRST:LAST:STEP")
    page.get_by_label("idle", exact=True).fill("1:6:1")
    page.get_by_label("follow", exact=True).fill("true, false")
    page.get_by_role("button", name="Optimise and validate").click()

    verdict = page.locator("#verdict")
    expect(verdict.get_by_role("heading")).to_have_text("Robust")
    expect(verdict).to_contain_text("Luck alone would give the best of 12 trials")
    expect(verdict).to_contain_text('"follow": true')
    expect(page.locator(".heat td")).to_have_count(12)
    expect(page.get_by_role("region", name="Folds").locator("tbody tr")).to_have_count(5)
    page.get_by_role("button", name="Use the best parameters").click()
    expect(page.get_by_text("Saved as the agent's parameters")).to_be_visible()

    page.locator(".crumb").click()
    page.get_by_role("link", name="Code and backtests").click()
    page.locator("[name=dataset]").select_option(dataset["id"])
    page.get_by_role("button", name="Run backtest").click()
    expect(page.locator("h1")).to_contain_text("Done")
    page.get_by_role("link", name="Open the agent").click()
    page.get_by_role("link", name="Evolution").click()
    page.get_by_label("Most hypotheses").fill("2")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Start a cycle").click()
    expect(page.get_by_role("list", name="Stages")).to_contain_text("Nothing earned a promotion")
    expect(page.locator("#candidate-2")).to_contain_text("Rejected")
