"""Synthetic prices that rise and fall in turns, and agents that can learn to ride them."""

from uuid import UUID

import numpy as np

from backtests.evolution.cycle import run_cycle
from backtests.validation.lanes import take_turn
from tests.personas import facts_in, order, proposal
from tests.prices import bars

FLAWED = "Buy after a fall. Sell after a rise."
SOUND = "Buy after a rise. Sell after a fall."
USELESS = FLAWED + " Stay calm."
FINDING = "It bought while the price was still falling."
RIDER = """class Agent:
    params = {"follow": False, "idle": {"default": 4, "min": 1, "max": 9}}

    def initialize(self, context):
        self.follow = context["params"]["follow"]

    def on_bar(self, bar):
        return {"action": "buy" if (bar["close"] > bar["open"]) == self.follow else "sell"}
"""


def waves(count, false_dawns=()):
    """Four days up and four days down, each by about 2%."""
    moves = np.resize([0.02] * 4 + [-0.02] * 4, count) * np.random.default_rng(1).uniform(
        0.9, 1.1, count
    )
    moves[list(false_dawns)] *= -1
    closes = (100 * np.exp(moves.cumsum())).tolist()
    return bars(
        *((o, max(o, c), min(o, c), c) for o, c in zip([100, *closes], closes, strict=False))
    )


class Scholar:
    """A model's script. Its trades follow the policy in the system prompt."""

    def __init__(self, *policies):
        self.policies, self.finding, self.contradicted = policies, FINDING, []
        self.repeats = None
        self.merged = SOUND + " Do nothing else."

    def __call__(self, system, prompt, schema):
        wanted = schema["properties"]
        if "orders" in wanted:
            return self.decide(system, facts_in(prompt))
        if "hypotheses" in wanted:
            return {"hypotheses": [{"idea": f"Try: {p}", "policy": p} for p in self.policies]}
        if "merged_policy" in wanted:
            return {"merged_policy": self.merged}
        if "observations" in wanted:
            return {"observations": [self.finding], "errors": [" "], "opportunities": []}
        buys = [name for name, text in facts_in(prompt).items() if "Chose: buy" in text]
        return {
            "errors": [{"text": self.finding, "decisions": buys, "repeats": self.repeats}],
            "missed_opportunities": [{"text": "Made up.", "decisions": ["D999"], "repeats": None}],
            "contradicted_lessons": [
                {"lesson": name, "text": "It paid.", "decisions": buys}
                for name in self.contradicted
            ],
        }

    def decide(self, system, facts):
        symbol = facts["symbols"]
        words = facts[f"{symbol}.bar_0_ago"].split()
        move = "rise" if float(words[-1]) > float(words[-7]) else "fall"
        if facts[f"{symbol}.position"] == "none" and f"Buy after a {move}" in system:
            return proposal(order("buy", 0.9, symbol))
        if facts[f"{symbol}.position"] == "long" and f"Sell after a {move}" in system:
            return proposal(order("sell", 1, symbol))
        return proposal()


def work_on_cycle(person, cycle):
    run_cycle(person.workspace_id, UUID(cycle["id"]))
    return person.get(f"/api/cycles/{cycle['id']}")


def evolve(person, path, **body):
    return work_on_cycle(person, person.create(f"{path}/cycles", body))


def work_on_optimisation(person, optimisation):
    path = f"/api/optimisations/{optimisation['id']}"
    for _ in range(50):
        take_turn(person.workspace_id, UUID(optimisation["id"]))
        if (reply := person.get(path))["status"] != "running":
            break
    return reply


def optimise(person, agent, dataset, **body):
    body |= {"agent": agent["id"], "dataset": dataset["id"]}
    return work_on_optimisation(person, person.create("/api/optimisations", body))
