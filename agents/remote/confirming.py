"""A call of a tool that may change something waits for a person, and a worker then makes it."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from accounts.notifications import notify
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.models import Agent
from agents.remote.client import CALL_SECONDS, call_tool
from agents.remote.models import WAITING, RemoteServer, RequestStatus, ToolRequest
from agents.remote.naming import name_of
from agents.runtime.control import halt_of
from risk.real_money import require_second_factor

MOST_PENDING = 10
LIFETIME = timedelta(hours=1)
_OVERDUE: dict[str, tuple[RequestStatus, str]] = {
    RequestStatus.PENDING: (RequestStatus.EXPIRED, "Nobody confirmed it in time."),
    RequestStatus.APPROVED: (RequestStatus.EXPIRED, "No worker made the call in time."),
    RequestStatus.CALLING: (RequestStatus.FAILED, "Its worker stopped. It may have been made."),
}


def requests_of(actor: Actor) -> QuerySet[ToolRequest]:
    """Newest first."""
    rows = ToolRequest.objects.within(actor.workspace_id).select_related("agent", "server")
    return rows.order_by("-created_at")


def request_call(agent: Agent, server: RemoteServer, tool: str, arguments: dict[str, Any]) -> None:
    with trading_lock(agent.workspace_id):
        waiting = ToolRequest.objects.filter(agent=agent, status__in=WAITING)
        if waiting.filter(server=server, tool=tool, arguments=arguments).exists():
            return
        if waiting.count() >= MOST_PENDING:
            raise Conflict(f"{MOST_PENDING} of your calls wait for a person already.")
        request = ToolRequest.objects.create(
            workspace_id=agent.workspace_id,
            agent=agent,
            server=server,
            tool=tool,
            tool_name=name_of(server, tool),
            arguments=arguments,
            expires_at=timezone.now() + LIFETIME,
        )
        title = f"{agent.name} wants to call {request.tool_name}"
        notify(agent.workspace_id, "approval", title, link="/approvals", tool_call=request.id)
        announce(agent.workspace_id, "task")


def confirm_call(actor: Actor, request_id: UUID) -> ToolRequest:
    with trading_lock(actor.workspace_id):
        request = _pending(actor, request_id)
        # Nothing here can tell what a remote tool does, and it may trade.
        require_second_factor(actor, pk__in=request.agent.accounts.all())
        if halt := halt_of(request.agent):
            raise Conflict(f"{halt}, so its calls are not made.")
        _decide(actor, request, RequestStatus.APPROVED, "")
        enqueue("agents.call_remote", actor.workspace_id, request.id)
    return request


def reject_call(actor: Actor, request_id: UUID) -> ToolRequest:
    with trading_lock(actor.workspace_id):
        request = _pending(actor, request_id)
        _decide(actor, request, RequestStatus.REJECTED, "A person rejected it.")
    return request


def make_call(workspace_id: UUID, request_id: UUID) -> None:
    """Safe to call twice: only the call that claims it makes it."""
    own, now = ToolRequest.objects.filter(pk=request_id), timezone.now()
    with workspace_scope(workspace_id):
        claim = {
            "status": RequestStatus.CALLING,
            "expires_at": now + timedelta(0, 5 * CALL_SECONDS),
        }
        if not own.filter(status=RequestStatus.APPROVED, expires_at__gt=now).update(**claim):
            return
        request = own.select_related("server", "agent").get()
        halt = halt_of(request.agent)
    try:
        if halt:
            raise Conflict(f"{halt}, so the call was not made.")
        outcome = (RequestStatus.DONE, call_tool(request.server, request.tool, request.arguments))
    except Conflict as failure:
        outcome = (RequestStatus.FAILED, str(failure))
    _end(request, *outcome)


def sweep() -> None:
    with across_workspaces(Crossing.SCHEDULER):
        waiting = list(ToolRequest.objects.filter(status__in=WAITING))
    for request in waiting:
        if request.expires_at <= timezone.now():
            _end(request, *_OVERDUE[request.status])
        elif request.status == RequestStatus.APPROVED:
            enqueue("agents.call_remote", request.workspace_id, request.id)


def _pending(actor: Actor, request_id: UUID) -> ToolRequest:
    request: ToolRequest = ToolRequest.objects.fetch(actor.workspace_id, request_id)
    actor.require(Permission.APPROVE)
    if request.status != RequestStatus.PENDING:
        raise Conflict(f"The call is {request.status}, not pending.")
    if request.expires_at <= timezone.now():
        raise Conflict("The call has expired.")
    return request


def _decide(actor: Actor, request: ToolRequest, status: RequestStatus, result: str) -> None:
    request.status, request.result, request.expires_at = status, result, timezone.now() + LIFETIME
    request.save()
    summary = f"{status.label} a call of {request.tool_name} by {request.agent.name}"
    audit.record(actor, f"tool_call.{status}", summary, id=str(request.id))
    announce(actor.workspace_id, "task")


def _end(request: ToolRequest, status: RequestStatus, result: str) -> None:
    """Unless it has moved on since it was read."""
    with workspace_scope(request.workspace_id):
        unchanged = ToolRequest.objects.filter(pk=request.pk, status=request.status)
        unchanged.update(status=status, result=result)
        announce(request.workspace_id, "task")
