"""The words that the editor completes, in the shape that CodeMirror takes."""

from typing import Any

from accounts.access import Actor
from agents.library.actions import indicators_of
from augy_indicators.catalogue import CATALOGUE
from brokers.core.intents import ACTIONS, SIGNAL_KEYS

_METHODS = {
    "initialize": ("(self, context)", "Called once, before the first bar."),
    "on_bar": ("(self, bar)", "Called for each closed bar. Returns a signal, or None to hold."),
    "on_fill": ("(self, fill)", "Called after an order, a stop or a target has filled."),
    "on_refusal": ("(self, refusal)", "Called after an order was refused."),
    "get_state": ("(self)", "Returns a dict to show with the results."),
}
_LOAD_AGENT = {
    "label": "load_agent",
    "detail": "(name, **params)",
    "info": "Another code agent of this workspace, as a member of an ensemble.",
}
_KEYS = {
    "context": "mode symbol symbols initial_capital fee_rate params",
    "bar": "timestamp open high low close volume symbol",
    "fill": "timestamp symbol action side quantity price fee position cash exit_reason pnl",
    "refusal": "timestamp symbol action reason message",
}


def vocabulary(actor: Actor) -> dict[str, Any]:
    return {
        "methods": [
            {"label": name, "detail": arguments, "info": info, "apply": f"{name}{arguments}:"}
            for name, (arguments, info) in _METHODS.items()
        ],
        "keys": {argument: keys.split() for argument, keys in _KEYS.items()},
        "actions": ACTIONS,
        "signalKeys": sorted(SIGNAL_KEYS),
        "modules": {
            "augy_indicators": [
                {"label": name, "detail": each.signature.removeprefix(name), "info": each.help}
                for name, each in CATALOGUE.items()
            ],
            "custom_indicators": [
                {"label": name, "detail": "custom"}
                for name in indicators_of(actor).values_list("name", flat=True)
            ],
            "workspace_agents": [_LOAD_AGENT],
        },
    }
