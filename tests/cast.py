"""People for tests, who act through the same pages, REST routes and actions as anyone."""

import io
from functools import cached_property
from uuid import UUID

from django.test import Client

from accounts.access import Actor
from accounts.actions.invitations import accept_invitation, invite
from accounts.actions.tokens import create_token, grantable_scopes
from accounts.actions.workspaces import create_own_workspace
from accounts.models import User
from accounts.tenancy import workspace_scope
from backtests.execution import execute

PASSWORD = "correct horse battery"
# Opens 100, 110, 120, 130, 140; each closes 5 higher.
RISING = "date,open,high,low,close,volume\n" + "".join(
    f"2024-01-0{day + 1},{price},{price + 6},{price - 1},{price + 5},1000\n"
    for day, price in enumerate(range(100, 150, 10))
)
BUYER = """class Agent:
    def on_bar(self, bar):
        print("saw", bar["close"])
        return {"action": "buy"} if bar["close"] == 105 else None

    def get_state(self):
        return {"alive": True}
"""


class Person:
    def __init__(self, membership):
        self.actor = Actor(membership)
        self.user = membership.user
        self.workspace_id = membership.workspace_id

    @classmethod
    def sign_up(cls, email):
        return cls(create_own_workspace(User.objects.create_user(email, PASSWORD)))

    def invite(self, email, role):
        """The new member, working in this workspace."""
        guest = Person.sign_up(email)
        link = self.do(invite, email, role).link
        return Person(accept_invitation(guest.user, link.rpartition("/")[2]))

    def scope(self):
        return workspace_scope(self.workspace_id)

    def do(self, action, *arguments, **options):
        with self.scope():
            return action(self.actor, *arguments, **options)

    @cached_property
    def web(self):
        client = Client()
        client.force_login(self.user)
        client.post(f"/workspace/switch/{self.workspace_id}")
        return client

    @cached_property
    def api(self):
        return self.api_with(grantable_scopes(self.actor))

    def api_with(self, scopes):
        return Client(headers={"Authorization": f"Bearer {self.do(create_token, 'test', scopes)}"})

    def get(self, path):
        response = self.api.get(path)
        assert response.status_code == 200, response.content
        return response.json()

    def post(self, path, body=None):
        return self.api.post(path, body or {}, "application/json")

    def patch(self, path, body):
        return self.api.patch(path, body, "application/json")

    def create(self, path, body=None):
        response = self.post(path, body)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def upload(self, text=RISING, **fields):
        file = io.BytesIO(text.encode())
        file.name = "prices.csv"
        return self.api.post("/api/datasets", {"file": file, "symbol": "XYZ", **fields})

    def agent(self, code=BUYER, name="Buyer", **fields):
        return self.create(
            "/api/agent-studio", {"kind": "code", "name": name, "code": code, **fields}
        )

    def queue_backtest(self, agent=None, dataset=None, **settings):
        agent, dataset = agent or self.agent(), dataset or self.upload().json()
        body = {"agent": agent["id"], "dataset": dataset["id"], **settings}
        return self.create("/api/backtests", body)

    def work_on(self, backtest):
        """Does here what a worker would."""
        execute(self.workspace_id, UUID(backtest["id"]))
        return self.get(f"/api/backtests/{backtest['id']}")

    def tested_trades(self, backtest):
        """With the fields that a paper trade has too."""
        trades = self.get(f"/api/backtests/{backtest['id']}/trades?limit=1000")["results"]
        return [{k: v for k, v in each.items() if not k.endswith("_excursion")} for each in trades]

    def backtest(self, *arguments, **settings):
        return self.work_on(self.queue_backtest(*arguments, **settings))
