from django.db import migrations

from accounts.row_security import isolate, never_rewritten, same_workspace


class Migration(migrations.Migration):
    dependencies = [("brokers", "0006_linked_accounts")]

    operations = [
        isolate("brokers_link"),
        isolate("brokers_linkattempt"),
        isolate("brokers_listing"),
        isolate("brokers_accountevent"),
        isolate("brokers_difference"),
        same_workspace("brokers_brokeraccount", "link_id", "brokers_link"),
        same_workspace("brokers_listing", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_accountevent", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_difference", "account_id", "brokers_brokeraccount"),
        same_workspace("brokers_difference", "book_id", "brokers_book"),
        never_rewritten("brokers_accountevent"),
    ]
