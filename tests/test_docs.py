import re

import pytest

from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from config.environment import SOURCE_ROOT
from market.samples import SAMPLES

PAGES = [SOURCE_ROOT / "README.md", *(SOURCE_ROOT / "docs").rglob("*.md")]


@pytest.mark.parametrize("page", ["docs/agents.md", "docs/indicators.md"])
def test_the_example_agent_trades(page):
    code = re.search(r"```python\n(.*?)```", (SOURCE_ROOT / page).read_text(), re.S)[1]
    result = run_backtest(code, [SAMPLES["ibm"].load()], Terms())
    assert result.trades
    assert result.warnings == []


def test_every_link_leads_to_a_file():
    links = [
        (p, link) for p in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", p.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_example_environment_lists_every_variable():
    sources = [SOURCE_ROOT / "manage.py", *SOURCE_ROOT.glob("[a-z]*/**/*.py")]
    used = {
        name
        for source in sources
        if "tests" not in source.relative_to(SOURCE_ROOT).parts
        for name in re.findall(r'"(TRADEHELM_[A-Z_]+|[A-Z_]+_URL)"', source.read_text())
    }
    listed = set(re.findall(r"^#(\w+)=", (SOURCE_ROOT / ".env.example").read_text(), re.M))
    assert used - listed == set()
