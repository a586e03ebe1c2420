import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

from accounts.row_security import never_rewritten


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_scale_out"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="closed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="workspace",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "agents",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Of any kind, running or not.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="agents",
                    ),
                ),
                (
                    "concurrent_backtests",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Further ones wait in the queue.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="backtests at once",
                    ),
                ),
                (
                    "cpu_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="For backtests, optimisations and cycles.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="CPU minutes a month",
                    ),
                ),
                (
                    "storage_mb",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The ledger and trading records do not count.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="storage in MB",
                    ),
                ),
                (
                    "model_spend",
                    models.DecimalField(
                        blank=True,
                        decimal_places=2,
                        help_text="US dollars, on the operator's model.",
                        max_digits=11,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="model spend a month",
                    ),
                ),
                (
                    "is_default",
                    models.BooleanField(default=False, verbose_name="default for new workspaces"),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("is_default"),
                        condition=models.Q(("is_default", True)),
                        name="one_default_plan",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="workspace",
            name="plan",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="workspaces",
                to="accounts.plan",
            ),
        ),
        migrations.CreateModel(
            name="PlanChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "time",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("summary", models.TextField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        never_rewritten("accounts_planchange"),
    ]
