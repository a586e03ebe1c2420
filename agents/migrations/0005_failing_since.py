from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_plans"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
    ]
