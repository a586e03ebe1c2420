from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("backtests", "0001_initial"), ("agents", "0002_row_security")]

    operations = [
        isolate("backtests_backtest"),
        isolate("backtests_backtestdetail"),
        isolate("backtests_backtesttrade"),
        isolate("backtests_furtherdataset"),
        isolate("backtests_personarun"),
        isolate("backtests_backtestdecision"),
        isolate("backtests_optimisation"),
        isolate("backtests_trial"),
        isolate("backtests_attempt"),
        isolate("backtests_evolution"),
        isolate("backtests_cycle"),
        isolate("backtests_candidate"),
        isolate("backtests_promotion"),
        isolate("backtests_lesson"),
        isolate("backtests_dailynote"),
        isolate("backtests_requirements"),
        isolate("backtests_driftrule"),
        isolate("backtests_driftalert"),
        same_workspace("backtests_backtest", "version_id", "agents_agentversion"),
        same_workspace("backtests_backtest", "dataset_id", "market_dataset"),
        same_workspace("backtests_backtestdetail", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_backtesttrade", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_furtherdataset", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_furtherdataset", "dataset_id", "market_dataset"),
        same_workspace("backtests_personarun", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_personarun", "repeats_id", "backtests_backtest"),
        same_workspace("backtests_backtestdecision", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_backtest", "library_id", "agents_pinnedlibrary"),
        same_workspace("backtests_optimisation", "version_id", "agents_agentversion"),
        same_workspace("backtests_optimisation", "library_id", "agents_pinnedlibrary"),
        same_workspace("backtests_trial", "optimisation_id", "backtests_optimisation"),
        same_workspace("backtests_evolution", "agent_id", "agents_agent"),
        same_workspace("backtests_cycle", "agent_id", "agents_agent"),
        same_workspace("backtests_cycle", "version_id", "agents_agentversion"),
        same_workspace("backtests_cycle", "library_id", "agents_pinnedlibrary"),
        same_workspace("backtests_candidate", "cycle_id", "backtests_cycle"),
        same_workspace("backtests_promotion", "agent_id", "agents_agent"),
        same_workspace("backtests_promotion", "cycle_id", "backtests_cycle"),
        same_workspace("backtests_promotion", "parent_id", "backtests_promotion"),
        same_workspace("backtests_lesson", "agent_id", "agents_agent"),
        same_workspace("backtests_dailynote", "agent_id", "agents_agent"),
        same_workspace("backtests_driftrule", "agent_id", "agents_agent"),
        same_workspace("backtests_driftalert", "run_id", "agents_run"),
    ]
