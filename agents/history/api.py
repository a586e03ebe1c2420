from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME
from agents.checks import MAX_CODE_LENGTH
from agents.history.forks import fork_agent
from agents.history.versions import difference, restore_version, version_of
from agents.models import Agent, AgentVersion
from agents.serializers import AgentSerializer


class VersionSerializer(Reply):
    author = serializers.EmailField(source="author.email", allow_null=True)

    class Meta:
        model = AgentVersion
        fields = ("number", "created_at", "author", "code", "prompt", "choices")


class VersionDiffSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    against = serializers.IntegerField()
    diff = serializers.CharField(help_text="Unified, from `against` to `version`.")


class ForkNameSerializer(Body):
    name = serializers.CharField(required=False, max_length=MAX_NAME)


class ForkSerializer(ForkNameSerializer):
    version = serializers.IntegerField(required=False, help_text="The latest by default.")
    code = serializers.CharField(
        required=False, trim_whitespace=False, help_text="In its place.", max_length=MAX_CODE_LENGTH
    )
    params = serializers.DictField(required=False, help_text="In place of the agent's own.")


class Versions(WorkspaceView):
    serializer_class = VersionSerializer

    @extend_schema(operation_id="versions_list", responses=VersionSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return self.many(agent.versions.select_related("author").order_by("number"))


class OneVersion(WorkspaceView):
    serializer_class = VersionSerializer

    def get(self, request: Request, agent_id: UUID, number: int) -> Response:
        return self.one(version_of(Agent.objects.fetch(self.actor.workspace_id, agent_id), number))


class Diff(WorkspaceView):
    serializer_class = VersionDiffSerializer

    @extend_schema(parameters=[OpenApiParameter("against", int, description="The one before.")])
    def get(self, request: Request, agent_id: UUID, number: int) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        new = version_of(agent, number)
        old = version_of(agent, request.query_params.get("against", max(number - 1, 1)))
        diff = "\n".join(difference(old, new))
        return self.one({"version": new.number, "against": old.number, "diff": diff})


class Restore(WorkspaceView):
    serializer_class = AgentSerializer

    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID, number: int) -> Response:
        """Saves that version again, as the latest."""
        return self.one(restore_version(self.actor, agent_id, number))


class Fork(WorkspaceView):
    serializer_class = AgentSerializer

    @extend_schema(request=ForkSerializer, responses={201: AgentSerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return self.one(fork_agent(self.actor, agent_id, **self.body(ForkSerializer)), 201)


urlpatterns = [
    path(f"agent-studio/<uuid:agent_id>/{route}", view.as_view())
    for route, view in {
        "versions": Versions,
        "versions/<int:number>": OneVersion,
        "versions/<int:number>/diff": Diff,
        "versions/<int:number>/restore": Restore,
        "fork": Fork,
    }.items()
]
