import django.db.models.deletion
from django.db import migrations, models

import accounts.encryption
from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_notifications"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeptReply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                ("fingerprint", models.CharField(max_length=64)),
                ("status", models.PositiveSmallIntegerField()),
                ("body", accounts.encryption.Ciphertext()),
                ("time", models.DateTimeField()),
                (
                    "membership",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.membership",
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
                "indexes": [
                    models.Index(
                        models.F("workspace"), models.F("time"), name="kept_replies_by_age"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("membership"), models.F("key"), name="one_kept_reply"
                    )
                ],
            },
        ),
        isolate("accounts_keptreply"),
        same_workspace("accounts_keptreply", "membership_id", "accounts_membership"),
    ]
