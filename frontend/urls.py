from django.urls import path

from frontend.views import (
    agents,
    backtests,
    broker_accounts,
    datasets,
    memory,
    risk,
    tokens,
    trading,
    workspace,
)

_AGENT = "agent-studio/<uuid:agent_id>"
_ACCOUNT = "broker-accounts/<uuid:account_id>"

urlpatterns = [
    path("", agents.home, name="home"),
    path("agent-studio", agents.roster, name="agents"),
    path("agent-studio/new", agents.new, name="new-agent"),
    path(_AGENT, agents.workbench, name="agent"),
    path(f"{_AGENT}/edit", agents.edit, name="edit-agent"),
    path(f"{_AGENT}/delete", agents.delete, name="delete-agent"),
    path(f"{_AGENT}/trading", trading.details, name="trading"),
    path(f"{_AGENT}/memory", memory.memories, name="memory"),
    path(f"{_AGENT}/limits", trading.mandate, name="mandate"),
    path(f"{_AGENT}/start", trading.start, name="start-agent"),
    path(f"{_AGENT}/stop", trading.stop, name="stop-agent"),
    path(f"{_AGENT}/kill", trading.kill, name="kill-agent"),
    path(f"{_AGENT}/flatten", trading.flatten, name="flatten-agent"),
    path(f"{_AGENT}/resume", trading.resume, name="resume-agent"),
    path(f"{_AGENT}/reset-breaker", trading.reset_breaker, name="reset-breaker"),
    path(f"{_AGENT}/decisions/<int:seq>/approve", trading.approve, name="approve"),
    path(f"{_AGENT}/decisions/<int:seq>/reject", trading.reject, name="reject"),
    path("approvals", trading.inbox, name="inbox"),
    path("books/<uuid:book_id>/equity", trading.equity, name="book-equity"),
    path("broker-accounts", broker_accounts.overview, name="accounts"),
    path("broker-accounts/new", broker_accounts.new, name="new-account"),
    path(_ACCOUNT, broker_accounts.account, name="account"),
    path(f"{_ACCOUNT}/limits", risk.limits, name="account-limits"),
    path(f"{_ACCOUNT}/kill", risk.kill, name="kill-account"),
    path(f"{_ACCOUNT}/resume", risk.resume, name="resume-account"),
    path(
        "positions/<uuid:position_id>/close", broker_accounts.close_position, name="close-position"
    ),
    path("positions/<uuid:position_id>/stop", broker_accounts.move_stop, name="move-stop"),
    path("orders/<uuid:order_id>/cancel", broker_accounts.cancel_order, name="cancel-order"),
    path("risk", risk.overview, name="risk"),
    path("risk/limits", risk.limits, name="workspace-limits"),
    path("risk/kill", risk.kill, name="kill-workspace"),
    path("risk/resume", risk.resume, name="resume-workspace"),
    path("risk/disclaimer", risk.accept_disclaimer, name="accept-disclaimer"),
    path("risk/second-person", risk.set_second_person, name="second-person"),
    path("limit-changes/<uuid:change_id>/approve", risk.approve_change, name="approve-change"),
    path("limit-changes/<uuid:change_id>/reject", risk.reject_change, name="reject-change"),
    path("risk/ledger", risk.ledger, name="ledger"),
    path("backtests", backtests.history, name="backtests"),
    path("backtests/<uuid:backtest_id>", backtests.result, name="backtest"),
    path("backtests/<uuid:backtest_id>/chart", backtests.chart, name="backtest-chart"),
    path("backtests/<uuid:backtest_id>/trades.csv", backtests.export_trades, name="backtest-csv"),
    path("backtests/<uuid:backtest_id>/cancel", backtests.cancel, name="cancel-backtest"),
    path("backtests/<uuid:backtest_id>/repeat", backtests.repeat, name="repeat-backtest"),
    path("backtests/<uuid:backtest_id>/delete", backtests.delete, name="delete-backtest"),
    path("datasets", datasets.catalogue, name="datasets"),
    path("datasets/upload", datasets.upload, name="upload-dataset"),
    path("datasets/<uuid:dataset_id>/delete", datasets.delete, name="delete-dataset"),
    path("workspace", workspace.overview, name="workspace"),
    path("workspace/activity", workspace.activity, name="activity"),
    path("workspace/rename", workspace.rename, name="rename-workspace"),
    path("workspace/switch/<uuid:workspace_id>", workspace.switch, name="switch-workspace"),
    path("workspace/members/<uuid:member_id>/role", workspace.change_role, name="change-role"),
    path(
        "workspace/members/<uuid:member_id>/remove", workspace.remove_member, name="remove-member"
    ),
    path(
        "workspace/invitations/<uuid:invitation_id>/withdraw", workspace.withdraw, name="withdraw"
    ),
    path("join/<str:secret>", workspace.join, name="join"),
    path("tokens", tokens.tokens, name="tokens"),
    path("tokens/<uuid:token_id>/revoke", tokens.revoke, name="revoke-token"),
]
