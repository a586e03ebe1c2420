"""Every tool that there is, and those that an agent may call."""

from collections.abc import Callable, Iterable
from uuid import UUID

from accounts.tenancy import workspace_scope
from agents.models import Agent
from agents.tools.tool import Tool, ToolContext

_registered: dict[str, Tool] = {}
# Each gives the tools that one workspace has added. It is called in that workspace's scope.
sources: list[Callable[[UUID], Iterable[Tool]]] = []


def register(*tools: Tool) -> None:
    """Call it from `AppConfig.ready`."""
    for tool in tools:
        if _registered.setdefault(tool.name, tool) is not tool:
            raise RuntimeError(f"two tools are named {tool.name}")


def catalogue_of(workspace_id: UUID) -> list[Tool]:
    """A workspace's own tool never takes the place of a built-in one."""
    with workspace_scope(workspace_id):
        added = {tool.name: tool for source in sources for tool in source(workspace_id)}
    return [tool for _, tool in sorted((added | _registered).items())]


def is_allowed(tool: Tool, chosen: list[str] | None) -> bool:
    return tool.by_default if chosen is None else tool.name in chosen


def tools_for(context: ToolContext) -> list[Tool]:
    """By the allow-list as it is now, whichever version of the agent is running."""
    workspace_id = context.agent.workspace_id
    with workspace_scope(workspace_id):
        agents = Agent.objects.within(workspace_id).filter(pk=context.agent.pk)
        chosen: list[str] | None = next(iter(agents.values_list("tools", flat=True)), [])
        offered = (
            tool
            for tool in catalogue_of(workspace_id)
            if context.setting in tool.offered_in and not (context.replayed and tool.is_remote)
        )
        return [tool for tool in offered if is_allowed(tool, chosen)]
