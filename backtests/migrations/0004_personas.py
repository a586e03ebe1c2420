import django.db.models.deletion
from django.db import migrations, models

import brokers.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
        ("backtests", "0003_trading"),
        ("market", "0004_context_and_screening"),
    ]

    operations = [
        migrations.CreateModel(
            name="FurtherDataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "backtest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="further_datasets",
                        to="backtests.backtest",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="market.dataset",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="PersonaRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("decide_every", models.PositiveIntegerField()),
                ("planned_decisions", models.PositiveIntegerField()),
                ("blind", models.BooleanField()),
                ("model_key", models.CharField(blank=True, max_length=40)),
                ("model", models.TextField(blank=True)),
                ("priced", models.BooleanField(default=False)),
                ("training_cutoff", models.DateField(null=True)),
                (
                    "hindsight",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("before_cutoff", "Before cut-off"),
                            ("unknown_cutoff", "Cut-off unknown"),
                        ],
                        max_length=20,
                    ),
                ),
                ("stop_requested", models.BooleanField(default=False)),
                ("stopped_at", models.DateTimeField(null=True)),
                ("why_no_trades", models.JSONField(default=list)),
                (
                    "backtest",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="persona",
                        to="backtests.backtest",
                    ),
                ),
                (
                    "repeats",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="backtests.backtest",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="BacktestDecision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("time", models.DateTimeField()),
                ("equity", models.FloatField()),
                ("moves", models.JSONField()),
                ("context", models.TextField()),
                ("notices", models.JSONField()),
                ("steps", models.JSONField()),
                ("input_tokens", models.PositiveIntegerField()),
                ("output_tokens", models.PositiveIntegerField()),
                ("cost", brokers.fields.Exact()),
                (
                    "backtest",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="backtests.backtest",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("backtest"), models.F("number"), name="one_backtest_decision"
                    )
                ],
            },
        ),
    ]
