from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("backtests", "0001_initial"), ("accounts", "0002_row_security")]

    operations = [
        isolate("backtests_backtest"),
        isolate("backtests_backtestdetail"),
        isolate("backtests_backtesttrade"),
        same_workspace("backtests_backtest", "version_id", "agents_agentversion"),
        same_workspace("backtests_backtest", "dataset_id", "market_dataset"),
        same_workspace("backtests_backtestdetail", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_backtesttrade", "backtest_id", "backtests_backtest"),
    ]
