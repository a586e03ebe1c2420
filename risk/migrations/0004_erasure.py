from django.db import migrations

# The serving role still cannot delete a fill, unless the ledger shows that its workspace closed.
ERASE = """
CREATE FUNCTION erase_trading_records(closed uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM risk_ledgerentry JOIN accounts_workspace ON accounts_workspace.id = workspace_id
        WHERE workspace_id = closed AND kind = 'workspace_closed' AND closed_at IS NOT NULL
    ) THEN
        RAISE 'the workspace is not closed';
    END IF;
    DELETE FROM brokers_fill WHERE workspace_id = closed;
    DELETE FROM brokers_closedtrade WHERE workspace_id = closed;
    DELETE FROM brokers_accountevent WHERE workspace_id = closed;
END $$;
REVOKE ALL ON FUNCTION erase_trading_records FROM PUBLIC;
GRANT EXECUTE ON FUNCTION erase_trading_records TO tradehelm_app;
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_plans"), ("risk", "0003_scale_out")]

    operations = [migrations.RunSQL([ERASE], "DROP FUNCTION erase_trading_records")]
