from django.db import migrations

from accounts.row_security import isolate, never_rewritten, same_workspace


class Migration(migrations.Migration):
    dependencies = [("brokers", "0001_initial"), ("market", "0002_row_security")]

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
        isolate("brokers_link"),
        isolate("brokers_linkattempt"),
        isolate("brokers_listing"),
        isolate("brokers_accountevent"),
        isolate("brokers_difference"),
        isolate("brokers_furtherreplay"),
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
        same_workspace("brokers_brokeraccount", "link_id", "brokers_link"),
        same_workspace("brokers_listing", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_accountevent", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_difference", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_difference", "book_id", "brokers_book"),
        same_workspace("brokers_furtherreplay", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_furtherreplay", "dataset_id", "market_dataset"),
        never_rewritten("brokers_fill"),
        never_rewritten("brokers_closedtrade"),
        never_rewritten("brokers_accountevent"),
    ]
