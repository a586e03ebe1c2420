import re

import pytest

from agents.playbooks.config import merged
from agents.playbooks.files import parsed
from agents.playbooks.sections import require_sections
from agents.routines.running import run_routine
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from config.environment import SOURCE_ROOT
from market.samples import SAMPLES
from tests.prices import bars

PAGES = [SOURCE_ROOT / "README.md", *(SOURCE_ROOT / "docs").rglob("*.md")]


@pytest.mark.parametrize("page", ["docs/agents.md", "docs/indicators.md"])
def test_the_example_agent_trades(page):
    code = re.search(r"```python\n(.*?)```", (SOURCE_ROOT / page).read_text(), re.S)[1]
    result = run_backtest(code, [SAMPLES["ibm"].load()], Terms())
    assert result.trades
    assert result.warnings == []


def test_the_example_playbook_imports_and_the_example_routine_runs():
    def example(page, language):
        return re.search(f"```{language}\n(.*?)```", (SOURCE_ROOT / page).read_text(), re.S)[1]

    playbook = parsed(example("docs/playbooks.md", "markdown").encode())
    require_sections(playbook["instructions"])
    assert merged({}, playbook["config"])["frequency_sec"] == 3_600
    ran = run_routine(example("docs/tools.md", "python"), {"back": 2}, [bars(1, 3, 2)])
    assert ran.result == {"low": 2, "high": 3}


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
