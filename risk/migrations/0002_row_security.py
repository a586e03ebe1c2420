from django.db import migrations

from accounts.row_security import append_only, isolate, never_rewritten, same_workspace

DISCLAIMER = (
    "Trading can lose some or all of your money, and a short position can lose more than you put "
    "in. A full-auto agent places orders without asking you. Limits and stops reduce risk but do "
    "not remove it: prices gap, and feeds, brokers and this software can fail. Backtests and paper "
    "results do not predict real ones. Tradehelm gives no investment advice, and you are "
    "responsible for what your agents do."
)


class Migration(migrations.Migration):
    dependencies = [("risk", "0001_initial"), ("brokers", "0002_row_security")]

    operations = [
        isolate("risk_guard"),
        isolate("risk_limits"),
        isolate("risk_halt"),
        isolate("risk_consent"),
        isolate("risk_ledgerentry"),
        isolate("risk_decision"),
        isolate("risk_notice"),
        isolate("risk_dailyequity"),
        isolate("risk_limitchange"),
        isolate("risk_secondpersonrule"),
        isolate("risk_ledgerbookmark"),
        isolate("risk_executor"),
        isolate("risk_executorfill"),
        same_workspace("risk_guard", "book_id", "brokers_book"),
        same_workspace("risk_limits", "account_id", "brokers_brokeraccount"),
        same_workspace("risk_decision", "book_id", "brokers_book"),
        same_workspace("risk_decision", "order_id", "brokers_order"),
        same_workspace("risk_notice", "book_id", "brokers_book"),
        same_workspace("risk_dailyequity", "book_id", "brokers_book"),
        same_workspace("risk_executor", "book_id", "brokers_book"),
        same_workspace("risk_decision", "executor_id", "risk_executor"),
        same_workspace("risk_executorfill", "executor_id", "risk_executor"),
        same_workspace("risk_executorfill", "fill_id", "brokers_fill"),
        never_rewritten("risk_consent"),
        never_rewritten("risk_disclaimer"),
        append_only("risk_ledgerentry"),
        migrations.RunSQL(
            [("INSERT INTO risk_disclaimer (text, published_at) VALUES (%s, now())", [DISCLAIMER])],
            migrations.RunSQL.noop,
        ),
    ]
