from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
    ]

    operations = [
        migrations.CreateModel(
            name="Duty",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("holder", models.TextField()),
                ("until", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "duties",
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("queue", models.TextField()),
                ("backlog", models.PositiveIntegerField()),
                ("alive_until", models.DateTimeField()),
            ],
        ),
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval", "Approval needed"),
                    ("fill", "Fill"),
                    ("breaker", "Breaker"),
                    ("kill", "Kill"),
                    ("stale_feed", "Stale feed"),
                    ("overdue", "Overdue agent"),
                    ("unknown_order", "Unknown order"),
                    ("report", "Report"),
                    ("drift", "Drift"),
                    ("evolution", "Evolution"),
                    ("message", "Agent's message"),
                ],
                max_length=20,
            ),
        ),
        # Whoever wants to hear that prices have stopped wants to hear that ticks have.
        migrations.RunSQL(
            """
            UPDATE accounts_channel SET kinds = kinds || '["overdue"]' WHERE kinds ? 'stale_feed';
            SET CONSTRAINTS ALL IMMEDIATE;
            """,
            "UPDATE accounts_channel SET kinds = kinds - 'overdue'",
        ),
    ]
