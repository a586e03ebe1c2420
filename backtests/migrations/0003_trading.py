from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("backtests", "0002_row_security"),
    ]

    operations = [
        migrations.AddField(
            model_name="backtest",
            name="envelope",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="backtest",
            name="goals",
            field=models.JSONField(default=list),
        ),
    ]
