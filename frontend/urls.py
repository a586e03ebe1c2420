from django.urls import path

from frontend.views import agents, backtests, datasets, tokens, workspace

urlpatterns = [
    path("", agents.home, name="home"),
    path("agent-studio", agents.roster, name="agents"),
    path("agent-studio/new", agents.new, name="new-agent"),
    path("agent-studio/<uuid:agent_id>", agents.workbench, name="agent"),
    path("agent-studio/<uuid:agent_id>/edit", agents.edit, name="edit-agent"),
    path("agent-studio/<uuid:agent_id>/delete", agents.delete, name="delete-agent"),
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
