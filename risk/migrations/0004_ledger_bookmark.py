import django.db.models.deletion
from django.db import migrations, models

from accounts.row_security import isolate


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_notifications"),
        ("risk", "0003_second_person"),
    ]

    operations = [
        migrations.CreateModel(
            name="LedgerBookmark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveBigIntegerField(default=0)),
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
                    models.UniqueConstraint(models.F("workspace"), name="one_ledger_bookmark")
                ],
            },
        ),
        # What has already happened is not news.
        migrations.RunSQL(
            "INSERT INTO risk_ledgerbookmark (workspace_id, number) "
            "SELECT workspace_id, max(number) FROM risk_ledgerentry GROUP BY workspace_id; "
            "SET CONSTRAINTS ALL IMMEDIATE",
            migrations.RunSQL.noop,
        ),
        isolate("risk_ledgerbookmark"),
    ]
