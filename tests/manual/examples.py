"""Every code block of the README and the docs.

Where no test can run one, a comment just before it says why: `<!-- not run: REASON -->`.
One that has a test elsewhere names it: `<!-- run by tests/FILE.py::TEST -->`.
"""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from config.environment import SOURCE_ROOT

PAGES = [SOURCE_ROOT / "README.md", *sorted((SOURCE_ROOT / "docs").rglob("*.md"))]
_MARK = re.compile(r"<!-- (not run: \S.{9,}|run by \S+) -->\s*", re.S)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str
    mark: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        """Its lines, as a shell would join them, and without comments."""
        lines = re.sub(r"\s*\\\n\s*", " ", self.text).splitlines()
        return [command for line in lines if (command := re.sub(r"(^|\s+)#.*", "", line))]


def examples_in(page, text):
    before = None
    for token in MarkdownIt().parse(text):
        if token.type in ("fence", "code_block"):
            mark = before and before.type == "html_block" and _MARK.fullmatch(before.content)
            yield Example(
                page, token.map[0] + 1, token.info, token.content, mark[1] if mark else ""
            )
        before = token


EXAMPLES = [
    each
    for path in PAGES
    for each in examples_in(str(path.relative_to(SOURCE_ROOT)), path.read_text())
]


def matching(pattern):
    return [each for each in EXAMPLES if not each.mark and re.match(pattern, each.text, re.S)]
