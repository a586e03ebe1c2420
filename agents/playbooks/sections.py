"""The outline that a strategy's instructions must follow."""

import re

from accounts.errors import Invalid

BASIC = {
    "Objective": "What the loop is for, and what success looks like.",
    "Analysis": "What to read at each tick, and what to look for.",
    "Decision logic": "When to act, and when to do nothing.",
}
TRADING = {
    "Executor config": "Which executors or orders to use, with their schemas.",
    "Parameter inference": "How to derive prices and sizes from the market and trading context.",
    "Risk rules": "What never to do. Hard limits belong in risk_limits.",
    "Error recovery": "What to do when a tool refuses or fails.",
}
TRADING_TOOLS = ("place_order", "cancel_order", "manage_executors", "manage_controllers")

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TITLES = "|".join(title.replace(" ", "[ _-]") for title in BASIC | TRADING)
# As "## Objective", "**Objective**" or "Objective:", perhaps numbered.
_NUMBER = r"(?:\d{1,2}[.)] )?"
_TITLE = re.compile(
    rf" {{0,3}}(?:#{{1,6}} *\**{_NUMBER}({_TITLES})[^:]*:?"
    rf"|{_NUMBER}\*\*{_NUMBER}({_TITLES})[^*]*\*\*:?"
    rf"|{_NUMBER}({_TITLES})(?::|$))(.*)",
    re.IGNORECASE,
)


def outline(sections: dict[str, str]) -> str:
    return "\n".join(f"## {title}\n<!-- {hint} -->\n" for title, hint in sections.items())


def trades(instructions: str) -> bool:
    text = _COMMENT.sub("", instructions)
    return "executor config" in _written(text) or any(name in text for name in TRADING_TOOLS)


def require_sections(instructions: str) -> None:
    written, is_trading = _written(_COMMENT.sub("", instructions)), trades(instructions)
    needed = BASIC | TRADING if is_trading else BASIC
    if missing := [title for title in needed if not written.get(title.lower())]:
        why = (
            " A strategy trades when it has an Executor config section, or names a trading tool."
            if set(missing) & set(TRADING)
            else ""
        )
        cause = f"These sections are missing or empty: {', '.join(missing)}."
        raise Invalid("instructions", f'{cause} Head each one as in "## {missing[0]}".{why}')


def _written(text: str) -> dict[str, bool]:
    """Each section that is there, and whether it says anything."""
    written: dict[str, bool] = {}
    title, is_code = "", False
    for line in text.splitlines():
        is_code ^= line.lstrip().startswith("```")
        if not is_code and (heading := _TITLE.fullmatch(line.rstrip())):
            title = re.sub("[_-]", " ", heading[1] or heading[2] or heading[3]).lower()
            line = heading[4]
        written[title] = written.get(title, False) or bool(line.strip(" \t*"))
    return written
