import json
from dataclasses import asdict
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.views import WorkspaceView
from agents.llm import actions
from agents.llm.budgets import agent_budget, workspace_budget
from agents.llm.catalogue import fetch_model
from agents.llm.operator import allowance
from agents.llm.overview import listings
from agents.llm.serializers import (
    AgentMonthSerializer,
    BudgetSerializer,
    ListingSerializer,
    ModelChangeSerializer,
    TrialSerializer,
    WorkspaceMonthSerializer,
)
from agents.llm.spending import (
    AgentMonth,
    agent_spend,
    agents_this_month,
    month_start,
    workspace_spend,
)
from agents.models import Agent


class _ModelView(WorkspaceView):
    serializer_class = ListingSerializer
    permission_to_change = Permission.MODELS

    def listed(self, key: str, status: int = 200) -> Response:
        fetch_model(self.actor.workspace_id, key)
        return self.one(next(m for m in listings(self.actor.workspace_id) if m.key == key), status)


class Models(_ModelView):
    @extend_schema(operation_id="models_list", responses=ListingSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(listings(self.actor.workspace_id))

    @extend_schema(request=ModelChangeSerializer, responses={201: ListingSerializer})
    def post(self, request: Request) -> Response:
        model = actions.add_model(self.actor, **self.body(ModelChangeSerializer))
        return self.listed(model.key, 201)


class OneModel(_ModelView):
    def get(self, request: Request, model_key: str) -> Response:
        return self.listed(model_key)

    @extend_schema(request=ModelChangeSerializer)
    def patch(self, request: Request, model_key: str) -> Response:
        fetch_model(self.actor.workspace_id, model_key)
        changes = self.body(ModelChangeSerializer, partial=True)
        return self.listed(actions.update_model(self.actor, model_key, **changes).key)

    def delete(self, request: Request, model_key: str) -> Response:
        actions.delete_model(self.actor, model_key)
        return Response(status=204)


class DefaultModel(_ModelView):
    @extend_schema(request=None)
    def post(self, request: Request, model_key: str) -> Response:
        actions.set_default_model(self.actor, model_key)
        return self.listed(model_key)


class ModelTrial(_ModelView):
    @extend_schema(request=None, responses=TrialSerializer)
    def post(self, request: Request, model_key: str) -> HttpResponse:
        # Written after the request's transaction commits, which is before the response leaves.
        response = HttpResponse(content_type="application/json")
        actions.try_model(
            self.actor, model_key, lambda trial: response.write(json.dumps(asdict(trial)))
        )
        return response


class WorkspaceBudget(WorkspaceView):
    serializer_class = WorkspaceMonthSerializer
    permission_to_change = Permission.MODELS

    def get(self, request: Request) -> Response:
        workspace_id = self.actor.workspace_id
        return self.one(
            {
                "monthly_budget": workspace_budget(workspace_id),
                "operator_allowance": allowance(),
                "spend": workspace_spend(workspace_id, month_start()),
            }
        )

    @extend_schema(request=BudgetSerializer)
    def put(self, request: Request) -> Response:
        actions.set_workspace_budget(self.actor, **self.body(BudgetSerializer))
        return self.get(request)


class SpendByAgent(WorkspaceView):
    serializer_class = AgentMonthSerializer

    @extend_schema(responses=AgentMonthSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(agents_this_month(self.actor.workspace_id))


class OneAgentsBudget(WorkspaceView):
    serializer_class = AgentMonthSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        workspace_id = self.actor.workspace_id
        agent = Agent.objects.fetch(workspace_id, agent_id)
        spend = agent_spend(workspace_id, agent_id, month_start())
        return self.one(AgentMonth(agent, agent_budget(workspace_id, agent_id), spend))

    @extend_schema(request=BudgetSerializer)
    def put(self, request: Request, agent_id: UUID) -> Response:
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        actions.set_agent_budget(self.actor, agent_id, **self.body(BudgetSerializer))
        return self.get(request, agent_id)


urlpatterns = [
    path("models", Models.as_view()),
    path("models/<slug:model_key>", OneModel.as_view()),
    path("models/<slug:model_key>/default", DefaultModel.as_view()),
    path("models/<slug:model_key>/test", ModelTrial.as_view()),
    path("workspace/model-budget", WorkspaceBudget.as_view()),
    path("workspace/model-spend", SpendByAgent.as_view()),
    path("agent-studio/<uuid:agent_id>/model-budget", OneAgentsBudget.as_view()),
]
