from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("market", "0001_initial"), ("accounts", "0002_row_security")]

    operations = [
        isolate("market_dataset"),
        isolate("market_datasetchunk"),
        same_workspace("market_datasetchunk", "dataset_id", "market_dataset"),
    ]
