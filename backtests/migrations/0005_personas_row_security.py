from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("backtests", "0004_personas")]

    operations = [
        isolate("backtests_furtherdataset"),
        isolate("backtests_personarun"),
        isolate("backtests_backtestdecision"),
        same_workspace("backtests_furtherdataset", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_furtherdataset", "dataset_id", "market_dataset"),
        same_workspace("backtests_personarun", "backtest_id", "backtests_backtest"),
        same_workspace("backtests_personarun", "repeats_id", "backtests_backtest"),
        same_workspace("backtests_backtestdecision", "backtest_id", "backtests_backtest"),
    ]
