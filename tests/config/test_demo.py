import re

from playwright.sync_api import expect

from tests.remote import Remote
from tests.stack import Stack, eventually

expect.set_options(timeout=60_000)


def login_in(output):
    return re.search(r"Demo login: (\S+)\nPassword: (\S+)", output).groups()


def test_the_demo_has_results_and_agents_that_trade_and_is_made_once(page, tmp_path):
    stack = Stack(tmp_path).start("--demo")
    try:
        email, first_password = login_in(stack.output)
        remote = Remote(stack, email)
        assert [each["status"] for each in remote.get("/api/backtests")["results"]] == ["done"] * 3
        [account] = remote.get("/api/broker-accounts")["results"]
        orders = f"/api/broker-accounts/{account['id']}/orders"
        eventually(lambda: "filled" in {each["status"] for each in remote.get(orders)["results"]})
        logs = stack.home.folder("logs").iterdir()
        assert not any(first_password in each.read_text() for each in logs)

        _, password = login_in(stack.run("demo").stdout)
        assert password != first_password
        agents = remote.get("/api/agent-studio")["results"]
        assert [each["status"] for each in agents] == ["running"] * 3
        page.goto(f"{stack.url}/accounts/login/")
        page.fill("[name=login]", email)
        page.fill("[name=password]", password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="Crossover", exact=True)).to_be_visible()
    finally:
        stack.stop()
