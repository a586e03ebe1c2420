"""Runs a routine in the sandbox. What it returns is data, and is trusted no further."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from accounts.errors import Conflict, Invalid
from agents.parameters import BadParameter
from agents.routines.signature import parameters_of, takes_market
from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentSession
from market.core.series import Series

USUAL_BARS, MOST_BARS, MOST_SYMBOLS = 250, 5_000, 10
MAX_RESULT = 12_000
_KEPT_OUTPUT = 2_000
# After the routine's own code, so that its lines keep their numbers.
_CALLER = """
class Agent:
    def initialize(self, context):
        self.context = context

    def on_bar(self, bar):
        pass

    def get_state(self):
        return {"result": run(self.context["bars"], **self.context["params"])}
"""
_CALLERS_FRAME = re.compile(r".*in get_state\n(?:    .*\n)*")


class Ran(NamedTuple):
    result: dict[str, Any]
    output: str


def checked_params(code: str, given: Mapping[str, Any]) -> dict[str, Any]:
    parameters = parameters_of(code)
    if unknown := given.keys() - parameters.keys():
        known = ", ".join(parameters) or "none"
        raise Invalid("params", f"{min(unknown)!a:.60} is not one of its parameters: {known}.")
    try:
        return {name: p.checked(given.get(name, p.default)) for name, p in parameters.items()}
    except BadParameter as error:
        raise Invalid("params", error.message) from None


def run_routine(code: str, params: Mapping[str, Any], all_series: Sequence[Series]) -> Ran:
    """A routine that fails raises Conflict, with its line."""
    market = {each.symbol: [*map(each.bar, range(len(each)))] for each in all_series}
    arguments = checked_params(code, params) | ({"market": market} if takes_market(code) else {})
    context = {"symbols": [], "bars": market[all_series[0].symbol], "params": arguments}
    try:
        with AgentSession(Limits.from_environment()) as session:
            session.start(f"{code}\n{_CALLER}", context)
            answer = session.step([], snapshot=True)
            if answer.error:
                raise answer.error
    except AgentError as error:
        log = _CALLERS_FRAME.sub("", error.log).replace("The agent", "The routine", 1)
        raise Conflict(f"The routine failed. {log}") from None
    except SandboxUnavailable as error:
        raise Conflict(str(error)) from None
    result = (answer.state or {}).get("result")
    if answer.state_too_large or len(json.dumps(result)) > MAX_RESULT:
        raise Conflict(f"The routine returned over {MAX_RESULT:,} characters of JSON.")
    if not isinstance(result, dict):
        raise Conflict(f"run must return a dict, not {type(result).__name__}.")
    return Ran(result, session.output[-_KEPT_OUTPUT:])
