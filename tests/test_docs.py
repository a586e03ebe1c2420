import re

from config.environment import SOURCE_ROOT
from tests.manual.examples import PAGES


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
