from django.db import migrations

from accounts.row_security import isolate, never_rewritten, same_workspace


class Migration(migrations.Migration):
    dependencies = [("brokers", "0001_initial"), ("accounts", "0002_row_security")]

    operations = [
        isolate("brokers_brokeraccount"),
        isolate("brokers_quote"),
        isolate("brokers_book"),
        isolate("brokers_position"),
        isolate("brokers_closedtrade"),
        isolate("brokers_order"),
        isolate("brokers_fill"),
        isolate("brokers_paperorder"),
        isolate("brokers_paperposition"),
        isolate("brokers_paperexecution"),
        same_workspace("brokers_brokeraccount", "replay_id", "market_dataset"),
        same_workspace("brokers_quote", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_book", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_position", "book_id", "brokers_book"),
        same_workspace("brokers_closedtrade", "book_id", "brokers_book"),
        same_workspace("brokers_order", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_order", "book_id", "brokers_book"),
        same_workspace("brokers_fill", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_fill", "order_id", "brokers_order"),
        same_workspace("brokers_paperorder", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_paperposition", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_paperexecution", "account_id", "brokers_brokeraccount"),
        never_rewritten("brokers_fill"),
        never_rewritten("brokers_closedtrade"),
    ]
