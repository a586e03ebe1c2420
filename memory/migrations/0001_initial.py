import django.db.models.deletion
import pgvector.django.vector
from django.db import migrations, models

from accounts.row_security import isolate

# Only a superuser may create it. For the local server, `up` has done so already.
EXTENSION = """
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS vector;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'Tradehelm keeps memories with pgvector. As a superuser, in the database %, run: '
        'CREATE EXTENSION vector;', current_database();
END $$;
"""
# Beside a long text the vector would be moved out of its row, and cost each search a look-up.
IN_THE_ROW = "ALTER TABLE memory_memory ALTER embedding SET STORAGE PLAIN"


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_row_security"),
    ]

    operations = [
        migrations.RunSQL([EXTENSION], migrations.RunSQL.noop),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.UUIDField()),
                ("key", models.CharField(db_collation="C", max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("decision", "Decision"),
                            ("finding", "Finding"),
                            ("lesson", "Lesson"),
                        ],
                        max_length=10,
                    ),
                ),
                ("time", models.DateTimeField()),
                ("symbol", models.CharField(blank=True, max_length=40)),
                ("action", models.CharField(blank=True, max_length=20)),
                ("text", models.TextField()),
                ("reasoning", models.TextField(blank=True)),
                ("outcome", models.TextField(blank=True)),
                ("pnl", models.DecimalField(decimal_places=8, max_digits=38, null=True)),
                ("outcome_time", models.DateTimeField(null=True)),
                ("embedding", pgvector.django.vector.VectorField(dimensions=384, null=True)),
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
                "verbose_name_plural": "memories",
                "indexes": [
                    models.Index(
                        models.F("owner"),
                        models.F("kind"),
                        models.F("time"),
                        name="memories_by_time",
                    ),
                    models.Index(
                        models.F("workspace"),
                        models.F("id"),
                        condition=models.Q(("embedding", None)),
                        name="unembedded_memories",
                    ),
                    models.Index(
                        models.F("owner"),
                        models.F("key"),
                        condition=models.Q(("outcome_time", None)),
                        name="open_memories",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("owner"), models.F("key"), name="one_memory"
                    )
                ],
            },
        ),
        migrations.RunSQL(IN_THE_ROW, migrations.RunSQL.noop),
        isolate("memory_memory"),
    ]
