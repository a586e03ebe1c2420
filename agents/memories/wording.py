"""A decision in words."""

import re

from brokers.models import Origin
from memory.store import MAX_TEXT, Episode, Outcome
from risk.models import Decision

KEY_PREFIX = "decision-"
_EMAIL = re.compile(r"[^\s@]{1,64}@\S+")
_SIGNALS = {"short": "Sell short", "cover": "Cover the short in"}
_LEVELS = {"stop_loss": "Stop", "take_profit": "Target"}


def key_of(seq: int) -> str:
    """Padded, so that an agent's greatest key tells how far it has been remembered."""
    return f"{KEY_PREFIX}{seq:010}"


def seq_of(key: str) -> int:
    return int(key.removeprefix(KEY_PREFIX))


def episode_of(decision: Decision, outcome: Outcome | None) -> Episode:
    given = (item.get("text") for item in decision.evidence if item.get("id") == "situation")
    situation = next((text for text in given if isinstance(text, str) and text.strip()), "")
    return Episode(
        key_of(decision.seq),
        (situation or _described(decision))[:MAX_TEXT],
        decision.time,
        decision.symbol,
        decision.action,
        decision.reasoning[:MAX_TEXT] if situation else "",
        outcome,
    )


def anonymous(text: str) -> str:
    """Memories go into prompts, and a model's provider has no need of members' addresses."""
    return _EMAIL.sub("a person", text)


def _described(decision: Decision) -> str:
    signal = _SIGNALS.get(decision.action, decision.action.capitalize())
    reason = decision.reasoning.strip().rstrip(".")
    if decision.origin != Origin.AGENT:
        reason = f"{anonymous(reason)}, not by the agent"
    sentences = [f"{signal} {decision.symbol}" + (f": {reason}." if reason else ".")]
    for name, label in _LEVELS.items():
        if name in decision.intent:
            sentences.append(f"{label} at {float(decision.intent[name]):.6g}.")
    bar = next((item["bar"] for item in decision.evidence if "bar" in item), None)
    if bar and bar["open"] > 0:
        change = bar["close"] / bar["open"] - 1
        move = f"{'rose' if change > 0 else 'fell'} {abs(change):.2%}" if change else "was flat"
        sentences.append(f"The bar {move}, closing at {bar['close']:.6g}.")
    return " ".join(sentences)
