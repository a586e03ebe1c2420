import django.db.models.deletion
from django.db import migrations, models

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
        ("brokers", "0007_linked_accounts_row_security"),
        ("market", "0006_private_streams"),
    ]

    operations = [
        migrations.AddField(
            model_name="brokeraccount",
            name="costs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="brokeraccount",
            name="replay_steps",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="paperposition",
            name="charged_to",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="paperposition",
            name="stopped",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="quote",
            name="volume",
            field=models.FloatField(default=0),
        ),
        migrations.CreateModel(
            name="FurtherReplay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="further_replays",
                        to="brokers.brokeraccount",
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
        isolate("brokers_furtherreplay"),
        same_workspace("brokers_furtherreplay", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_furtherreplay", "dataset_id", "market_dataset"),
    ]
