from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0016_integrations"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="settings",
            field=models.JSONField(default=dict),
        ),
    ]
