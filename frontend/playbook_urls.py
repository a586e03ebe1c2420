"""The pages of playbooks, executors, routines and integrations."""

from django.urls import path

from frontend.views import (
    conversations,
    executors,
    integrations,
    journal,
    routines,
    signals,
    strategies,
)

_AGENT = "agent-studio/<uuid:agent_id>"
_STRATEGY = f"{_AGENT}/strategies/<str:strategy_id>"
_SERVER = "integrations/servers/<uuid:server_id>"

urlpatterns = [
    path(f"{_AGENT}/strategies", strategies.overview, name="strategies"),
    path(f"{_AGENT}/strategies/new", strategies.edit, name="new-strategy"),
    path(f"{_AGENT}/strategies/import", strategies.upload, name="import-strategy"),
    path(_STRATEGY, strategies.strategy, name="strategy"),
    path(f"{_STRATEGY}/edit", strategies.edit, name="edit-strategy"),
    path(f"{_STRATEGY}/strategy.md", strategies.export, name="export-strategy"),
    path(f"{_STRATEGY}/delete", strategies.delete, name="delete-strategy"),
    path(f"{_STRATEGY}/confirm", strategies.confirm, name="confirm-strategy"),
    path(f"{_STRATEGY}/dismiss", strategies.dismiss, name="dismiss-strategy"),
    path(f"{_AGENT}/journal", journal.overview, name="journal"),
    path(f"{_AGENT}/journal/<str:section>", journal.session, name="session"),
    path(
        f"{_AGENT}/journal/learnings/<int:learning_id>/delete",
        journal.delete_learning,
        name="delete-learning",
    ),
    path(f"{_AGENT}/chat", conversations.chat, name="chat"),
    path(f"{_AGENT}/tasks/<uuid:task_id>/cancel", conversations.cancel, name="cancel-task"),
    path(f"{_AGENT}/tools", conversations.tools, name="tools"),
    path("agent-studio/new/signal", signals.new, name="new-signal-agent"),
    path(f"{_AGENT}/alerts", signals.alerts, name="alerts"),
    path("executors", executors.overview, name="executors"),
    path("executors/new", executors.new, name="new-executor"),
    path("executors/<uuid:executor_id>", executors.executor, name="executor"),
    path("executors/<uuid:executor_id>/stop", executors.stop, name="stop-executor"),
    path("routines", routines.overview, name="routines"),
    path("routines/new", routines.new, name="new-routine"),
    path("routines/<uuid:routine_id>", routines.routine, name="routine"),
    path("routines/<uuid:routine_id>/delete", routines.delete, name="delete-routine"),
    path("integrations", integrations.overview, name="integrations"),
    path(_SERVER, integrations.server, name="mcp-server"),
    path(f"{_SERVER}/refresh", integrations.refresh, name="refresh-mcp-server"),
    path(f"{_SERVER}/remove", integrations.remove, name="remove-mcp-server"),
    path("tool-calls/<uuid:request_id>/approve", integrations.confirm_call, name="confirm-call"),
    path("tool-calls/<uuid:request_id>/reject", integrations.reject_call, name="reject-call"),
]
