import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

from accounts.row_security import isolate


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_plans"),
        ("backtests", "0002_row_security"),
    ]

    operations = [
        migrations.AddField(
            model_name="backtestdetail",
            name="snapshots_expired",
            field=models.BooleanField(db_default=False),
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("queue", models.CharField(max_length=20)),
                ("kind", models.CharField(max_length=20)),
                ("job", models.UUIDField()),
                (
                    "alive_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), null=True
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
            name="CpuUse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("month", models.DateField()),
                ("kind", models.CharField(max_length=20)),
                ("seconds", models.FloatField()),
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
                        models.F("workspace"),
                        models.F("month"),
                        models.F("kind"),
                        name="one_cpu_use",
                    )
                ],
            },
        ),
        isolate("backtests_turn"),
        isolate("backtests_cpuuse"),
    ]
