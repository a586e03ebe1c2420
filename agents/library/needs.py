"""Reads from code, without running it, which indicators and agents it loads."""

import ast
import warnings
from dataclasses import dataclass, field

from agents.sandbox.guest.wire import AGENTS_MODULE, INDICATORS_MODULE

EVERY_INDICATOR = "*"


@dataclass
class Needs:
    """Each name has the line that first asks for it."""

    indicators: dict[str, int] = field(default_factory=dict)
    agents: dict[str, int] = field(default_factory=dict)


def parsed(code: str) -> ast.Module:
    """Empty if it does not parse, which the sandbox then reports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def needs_of(code: str) -> Needs | None:
    """None if it imports neither module."""
    if INDICATORS_MODULE not in code and AGENTS_MODULE not in code:
        return None
    needs, nodes = Needs(), list(ast.walk(parsed(code)))
    loaders = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            for each in node.names:
                if each.name == INDICATORS_MODULE:
                    needs.indicators.setdefault(EVERY_INDICATOR, node.lineno)
                elif each.name == AGENTS_MODULE:
                    loaders.add("load_agent")
        elif isinstance(node, ast.ImportFrom) and node.module == INDICATORS_MODULE:
            for each in node.names:
                needs.indicators.setdefault(each.name, node.lineno)
        elif isinstance(node, ast.ImportFrom) and node.module == AGENTS_MODULE:
            loaders |= {each.asname or "load_agent" for each in node.names}
    for node in nodes:
        match node:
            case ast.Call(
                ast.Name(called) | ast.Attribute(attr=called), [ast.Constant(str(name)), *_]
            ) if called in loaders:
                needs.agents.setdefault(name, node.lineno)
    return needs
