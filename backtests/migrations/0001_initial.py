import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("market", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Backtest",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("dataset_sha256", models.CharField(max_length=64)),
                ("start", models.DateField(null=True)),
                ("end", models.DateField(null=True)),
                ("settings", models.JSONField()),
                ("params", models.JSONField()),
                ("sealed", models.BooleanField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                ("progress", models.FloatField(default=0)),
                ("heartbeat_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("bars", models.PositiveIntegerField(null=True)),
                ("metrics", models.JSONField(null=True)),
                ("warnings", models.JSONField(default=list)),
                ("ignored", models.JSONField(default=dict)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="market.dataset",
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backtests",
                        to="agents.agentversion",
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
        ),
        migrations.CreateModel(
            name="BacktestDetail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("output", models.TextField(blank=True)),
                ("final_state", models.JSONField(default=dict)),
                ("snapshots", models.JSONField(default=list)),
                ("equity", models.BinaryField(default=b"")),
                (
                    "backtest",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="detail",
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
            name="BacktestTrade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("symbol", models.CharField(max_length=40)),
                (
                    "side",
                    models.CharField(choices=[("long", "long"), ("short", "short")], max_length=5),
                ),
                ("entry_time", models.DateTimeField()),
                ("exit_time", models.DateTimeField()),
                ("quantity", models.FloatField()),
                ("entry_price", models.FloatField()),
                ("exit_price", models.FloatField()),
                ("pnl", models.FloatField()),
                ("fees", models.FloatField()),
                ("exit_reason", models.TextField()),
                ("entry_reason", models.TextField(blank=True)),
                ("stop_loss", models.FloatField(null=True)),
                ("take_profit", models.FloatField(null=True)),
                (
                    "backtest",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trades",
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
        ),
        migrations.AddIndex(
            model_name="backtest",
            index=models.Index(
                models.F("heartbeat_at"),
                condition=models.Q(("status__in", ["queued", "running"])),
                name="unfinished_backtests",
            ),
        ),
        migrations.AddConstraint(
            model_name="backtesttrade",
            constraint=models.UniqueConstraint(
                models.F("backtest"), models.F("number"), name="one_backtest_trade"
            ),
        ),
    ]
