from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from agents.models import Agent
from backtests.evolution import actions, promotion
from backtests.evolution.config import Config
from backtests.evolution.models import Candidate, Cycle, DailyNote, Lesson, Promotion


class NewCycleSerializer(Body):
    backtest = serializers.UUIDField(
        required=False, allow_null=True, help_text="Reflect on this, and not on its own trading."
    )


class CandidateSerializer(Reply):
    class Meta:
        model = Candidate
        fields = ["number", "kind", "idea", "value", "metrics", "gates", "passed", "is_winner"]


class PromotionSerializer(Reply):
    diff = serializers.SerializerMethodField()

    class Meta:
        model = Promotion
        fields = [
            *("id", "agent", "cycle", "parent", "version", "before", "after", "diff"),
            *("confirmed_by", "created_at", "rolled_back_at"),
        ]

    def get_diff(self, row: Promotion) -> list[str]:
        return promotion.difference(row.before, row.after)


class CycleSummarySerializer(Reply):
    agent_version = serializers.IntegerField(source="version.number")
    backtest = serializers.UUIDField(source="backtest_id", allow_null=True)
    stages = serializers.ListField(child=serializers.DictField())

    class Meta:
        model = Cycle
        fields = [
            *("id", "agent", "agent_version", "status", "error", "trigger", "stages", "backtest"),
            *("seen_from", "seen_to", "prices", "synthetic", "tested_from", "tested_to"),
            *("created_at", "finished_at"),
        ]


class CycleSerializer(CycleSummarySerializer):
    config = serializers.DictField(source="choices")
    settings = serializers.DictField(source="terms.settings")
    cost = serializers.FloatField()
    candidates = CandidateSerializer(many=True)
    promotion = PromotionSerializer(allow_null=True)

    class Meta(CycleSummarySerializer.Meta):
        fields = [
            *CycleSummarySerializer.Meta.fields,
            *("config", "settings", "cost", "findings", "candidates", "promotion"),
        ]


class LessonSerializer(Reply):
    class Meta:
        model = Lesson
        fields = ["id", "kind", "text", "evidence", "retirement", "created_at"]


class DailyNoteSerializer(Reply):
    class Meta:
        model = DailyNote
        fields = ["day", "observations", "errors", "opportunities"]


class _OfAgent(WorkspaceView):
    def agent(self, agent_id: UUID) -> Agent:
        agent: Agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return agent


class Settings(_OfAgent):
    @extend_schema(responses=Config)
    def get(self, request: Request, agent_id: UUID) -> Response:
        return Response(actions.config_of(self.agent(agent_id)).model_dump())

    @extend_schema(request=Config, responses=Config)
    def patch(self, request: Request, agent_id: UUID) -> Response:
        changes: Any = request.data
        return Response(actions.configure_evolution(self.actor, agent_id, changes).model_dump())


class Cycles(_OfAgent):
    serializer_class = CycleSummarySerializer

    @extend_schema(responses=CycleSummarySerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.many(self.agent(agent_id).cycles.order_by("-created_at"))

    @extend_schema(request=NewCycleSerializer, responses={201: CycleSummarySerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        backtest_id = self.body(NewCycleSerializer).get("backtest")
        return self.one(actions.start_cycle(self.actor, agent_id, backtest_id), 201)


class Promotions(_OfAgent):
    serializer_class = PromotionSerializer

    @extend_schema(responses=PromotionSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Oldest first. Their `parent`s make a tree."""
        return self.many(self.agent(agent_id).promotions.order_by("created_at"))


class Lessons(_OfAgent):
    serializer_class = LessonSerializer

    @extend_schema(responses=LessonSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.many(self.agent(agent_id).lessons.order_by("-created_at"))


class DailyNotes(_OfAgent):
    serializer_class = DailyNoteSerializer

    @extend_schema(responses=DailyNoteSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.many(self.agent(agent_id).daily_notes.order_by("-day"))


class OneCycle(WorkspaceView):
    serializer_class = CycleSerializer

    def get(self, request: Request, cycle_id: UUID) -> Response:
        return self.one(actions.fetch_cycle(self.actor, cycle_id))


class Cancel(WorkspaceView):
    serializer_class = CycleSerializer

    @extend_schema(request=None)
    def post(self, request: Request, cycle_id: UUID) -> Response:
        return self.one(actions.cancel_cycle(self.actor, cycle_id))


class Resume(WorkspaceView):
    serializer_class = CycleSerializer

    @extend_schema(request=None)
    def post(self, request: Request, cycle_id: UUID) -> Response:
        return self.one(actions.resume_cycle(self.actor, cycle_id))


class Promote(WorkspaceView):
    serializer_class = CycleSerializer

    @extend_schema(request=None)
    def post(self, request: Request, cycle_id: UUID) -> Response:
        """For an agent with real money, it also needs the approve scope."""
        promotion.promote(self.actor, cycle_id)
        return self.one(actions.fetch_cycle(self.actor, cycle_id))


class RollBack(WorkspaceView):
    serializer_class = PromotionSerializer

    @extend_schema(request=None)
    def post(self, request: Request, promotion_id: UUID) -> Response:
        promotion.roll_back(self.actor, promotion_id)
        return self.one(Promotion.objects.fetch(self.actor.workspace_id, promotion_id))


_AGENT = "agent-studio/<uuid:agent_id>"
urlpatterns = [
    path(f"{_AGENT}/evolution", Settings.as_view()),
    path(f"{_AGENT}/cycles", Cycles.as_view()),
    path(f"{_AGENT}/promotions", Promotions.as_view()),
    path(f"{_AGENT}/lessons", Lessons.as_view()),
    path(f"{_AGENT}/daily-journal", DailyNotes.as_view()),
    path("cycles/<uuid:cycle_id>", OneCycle.as_view()),
    path("cycles/<uuid:cycle_id>/cancel", Cancel.as_view()),
    path("cycles/<uuid:cycle_id>/resume", Resume.as_view()),
    path("cycles/<uuid:cycle_id>/promote", Promote.as_view()),
    path("promotions/<uuid:promotion_id>/rollback", RollBack.as_view()),
]
