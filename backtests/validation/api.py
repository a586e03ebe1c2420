from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, NumberField, Reply, stating
from accounts.api.views import WorkspaceView
from agents.models import Agent
from agents.serializers import SettingsFields, take_settings
from backtests.engine.validation.plan import BOUNDS
from backtests.engine.validation.search import point_at
from backtests.validation import actions
from backtests.validation.heat import heat_map
from backtests.validation.models import Optimisation, Trial
from market.portfolios import MAX_DATASETS


def _range(name: str) -> dict[str, float]:
    return dict(zip(("minimum", "maximum"), BOUNDS[name], strict=True))


class NewOptimisationSerializer(SettingsFields, Body):
    agent = serializers.UUIDField()
    dataset = serializers.UUIDField(required=False)
    datasets = serializers.ListField(
        child=serializers.UUIDField(), required=False, max_length=MAX_DATASETS
    )
    space = serializers.DictField(
        required=False,
        help_text='For each parameter "FIRST:LAST:STEP", a list, or null for its declared range.',
    )
    params = serializers.DictField(required=False, help_text="Overrides the agent's own.")
    start = serializers.DateField(required=False, allow_null=True)
    end = serializers.DateField(required=False, allow_null=True)
    method = serializers.CharField(required=False, help_text="grid, random or optuna.")
    trials = stating(
        serializers.IntegerField(required=False, help_text="Of a random or Optuna search."),
        **_range("trials"),
    )
    folds = stating(serializers.IntegerField(required=False), **_range("folds"))
    anchored = serializers.BooleanField(required=False)
    train_share = stating(NumberField(required=False), **_range("train_share"))
    embargo = stating(NumberField(required=False), **_range("embargo"))
    warmup_bars = stating(serializers.IntegerField(required=False), **_range("warmup_bars"))
    seed = stating(serializers.IntegerField(required=False), **_range("seed"))
    workers = stating(
        serializers.IntegerField(required=False, help_text="The most trials at once."),
        minimum=1,
        maximum=actions.MOST_WORKERS,
    )


class OptimisationSummarySerializer(Reply):
    agent = serializers.UUIDField(source="version.agent_id")
    agent_version = serializers.IntegerField(source="version.number")
    progress = serializers.FloatField()
    verdict = serializers.CharField(allow_null=True)

    class Meta:
        model = Optimisation
        fields = [
            *("id", "status", "progress", "verdict", "error", "agent", "agent_version", "prices"),
            *("synthetic", "first_day", "last_day", "created_at", "finished_at"),
        ]


class OptimisationSerializer(OptimisationSummarySerializer):
    plan = serializers.DictField(source="choices")

    class Meta(OptimisationSummarySerializer.Meta):
        fields = [
            *OptimisationSummarySerializer.Meta.fields,
            *("settings", "params", "plan", "workers", "report"),
        ]


class SearchTrialSerializer(Reply):
    params = serializers.SerializerMethodField()

    class Meta:
        model = Trial
        fields = ["number", "params", "metrics", "error"]

    def get_params(self, trial: Trial) -> dict[str, Any]:
        return point_at(trial.optimisation.plan, trial.place)


class HeatMapSerializer(serializers.Serializer):
    parameters = serializers.ListField(child=serializers.CharField())
    x = serializers.CharField()
    y = serializers.CharField()
    columns = serializers.JSONField()
    rows = serializers.JSONField()
    cells = serializers.JSONField()


class _OfOne(WorkspaceView):
    serializer_class: type[serializers.Serializer] = OptimisationSerializer

    def fetch(self, optimisation_id: UUID) -> Optimisation:
        rows = actions.optimisations_of(self.actor)
        optimisation: Optimisation = rows.fetch(self.actor.workspace_id, optimisation_id)
        return optimisation


class Optimisations(WorkspaceView):
    serializer_class = OptimisationSummarySerializer

    @extend_schema(
        operation_id="optimisations_list",
        parameters=[OpenApiParameter("agent", UUID, description="Only this agent's.")],
        responses=OptimisationSummarySerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        rows = actions.optimisations_of(self.actor)
        if agent_id := request.query_params.get("agent"):
            agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
            rows = rows.filter(version__agent=agent)
        return self.many(rows)

    @extend_schema(
        request=NewOptimisationSerializer, responses={201: OptimisationSummarySerializer}
    )
    def post(self, request: Request) -> Response:
        body = self.body(NewOptimisationSerializer)
        dataset_ids = [*filter(None, [body.pop("dataset", None)]), *body.pop("datasets", [])]
        agent_id, settings = body.pop("agent"), take_settings(body)
        started = actions.start_optimisation(
            self.actor, agent_id, *dataset_ids, settings=settings, **body
        )
        return self.one(started, 201)


class OneOptimisation(_OfOne):
    def get(self, request: Request, optimisation_id: UUID) -> Response:
        return self.one(self.fetch(optimisation_id))

    def delete(self, request: Request, optimisation_id: UUID) -> Response:
        """Its trials still count as tried."""
        actions.delete_optimisation(self.actor, optimisation_id)
        return Response(status=204)


class Cancel(_OfOne):
    @extend_schema(request=None)
    def post(self, request: Request, optimisation_id: UUID) -> Response:
        return self.one(actions.cancel_optimisation(self.actor, optimisation_id))


class Resume(_OfOne):
    @extend_schema(request=None)
    def post(self, request: Request, optimisation_id: UUID) -> Response:
        return self.one(actions.resume_optimisation(self.actor, optimisation_id))


class Adopt(_OfOne):
    @extend_schema(request=None)
    def post(self, request: Request, optimisation_id: UUID) -> Response:
        """Saves the best trial's parameters as the agent's."""
        actions.adopt_best(self.actor, optimisation_id)
        return self.one(self.fetch(optimisation_id))


class Trials(_OfOne):
    serializer_class = SearchTrialSerializer

    @extend_schema(responses=SearchTrialSerializer(many=True))
    def get(self, request: Request, optimisation_id: UUID) -> Response:
        trials = self.fetch(optimisation_id).trials.filter(fold=None, is_done=True)
        return self.many(trials.defer("returns").order_by("number"))


class HeatMap(_OfOne):
    serializer_class = HeatMapSerializer

    @extend_schema(parameters=[OpenApiParameter("x", str), OpenApiParameter("y", str)])
    def get(self, request: Request, optimisation_id: UUID) -> Response:
        """The median Sharpe ratio of the trials, over two of the parameters."""
        x, y = (request.query_params.get(name, "") for name in "xy")
        return self.one(heat_map(self.fetch(optimisation_id), x, y))


urlpatterns = [
    path("optimisations", Optimisations.as_view()),
    path("optimisations/<uuid:optimisation_id>", OneOptimisation.as_view()),
    path("optimisations/<uuid:optimisation_id>/cancel", Cancel.as_view()),
    path("optimisations/<uuid:optimisation_id>/resume", Resume.as_view()),
    path("optimisations/<uuid:optimisation_id>/adopt", Adopt.as_view()),
    path("optimisations/<uuid:optimisation_id>/trials", Trials.as_view()),
    path("optimisations/<uuid:optimisation_id>/heat-map", HeatMap.as_view()),
]
