from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("brokers", "0008_portfolios")]

    operations = [
        isolate("brokers_furtherreplay"),
        same_workspace("brokers_furtherreplay", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_furtherreplay", "dataset_id", "market_dataset"),
    ]
