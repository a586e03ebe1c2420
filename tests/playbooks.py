"""Personas that run strategies, played by a scripted model."""

import json
from uuid import UUID

from agents.conversations.work import work_on
from agents.playbooks.dry_runs import hold_dry_run
from agents.playbooks.models import Session
from tests.model_server import steps
from tests.personas import FeedPersona, PersonaTrader

WATCHING = """## Objective
Say when the price moves.
## Analysis
Read the last bars.
## Decision logic
Report a move of 2%.
"""
TRADING = f"""{WATCHING}## Executor config
Plain orders.
## Parameter inference
Use the last close.
## Risk rules
One position.
## Error recovery
Wait for the next tick.
"""
LIMITED = {"risk_limits": {"max_position_size_quote": 2_000}}
# The tables that any request to a model writes.
BILLING = ("agents_modelcharge", "agents_modelpolicy")


def calls_of(tick):
    return [each for step in tick["steps"] for each in step["calls"]]


def results_of(tick):
    """JSON where a call was done, and otherwise its words."""
    return [
        json.loads(each["result"]) if each["outcome"] == "done" else each["result"]
        for each in calls_of(tick)
    ]


class _Playing:
    def write(self, instructions=TRADING, name="Grid", description="", **config):
        body = {"name": name, "description": description, "instructions": instructions}
        return self.do("strategies", body | {"config": config})["id"]

    def launch(self, strategy, **config):
        return self.person.post(f"{self.path}/start", {"strategy": strategy, "config": config})

    def hold_dry_run(self):
        with self.person.scope():
            session = Session.objects.filter(agent=self.id).latest("created_at")
        hold_dry_run(session.workspace_id, session.id)
        return session.section

    def dry_run(self, strategy, **config):
        """As the person reads it afterwards."""
        self.do("start", {"strategy": strategy, "config": {"execution_mode": "dry_run", **config}})
        return self.journal(self.hold_dry_run())

    def go_live(self, strategy, **config):
        assert self.dry_run(strategy)["status"] == "done"
        self.do("start", {"strategy": strategy, "config": config})
        return self

    def ask(self, text="Go.", kind="chat"):
        """As it is once a worker has had it."""
        body = {"text": text} if kind == "chat" else {"text": text, "kind": kind}
        return self.work_on(self.do("chat" if kind == "chat" else "tasks", body)["id"])

    def work_on(self, task_id):
        work_on(self.person.workspace_id, UUID(task_id))
        return self.person.get(f"{self.path}/tasks/{task_id}")

    def uses(self, model, *calls, kind="chat"):
        """What these calls give in a chat or a task."""
        model.script = steps(list(calls), "Done.")
        return results_of(self.ask(kind=kind)["transcript"])

    def ticks_with(self, model, *calls):
        """What they give in the next tick."""
        model.script = steps(list(calls), "Done.")
        return results_of(self.play(1).last_tick)

    def journal(self, section):
        return self.person.get(f"{self.path}/journal?section={section}")

    @property
    def last_tick(self):
        return self.journal(self.journal("summary")["latest"]["section"])["ticks"][-1]


class Player(_Playing, PersonaTrader):
    pass


class FeedPlayer(_Playing, FeedPersona):
    pass
