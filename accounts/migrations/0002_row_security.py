from django.db import migrations

from accounts.row_security import isolate, never_rewritten, same_workspace

# The role that serves requests. It owns nothing, so policies bind it, and it cannot truncate.
SERVING_ROLE = """
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'tradehelm_app') THEN
        BEGIN
            CREATE ROLE tradehelm_app NOLOGIN;
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE 'Tradehelm serves as a role that row-level security binds. As a superuser, run: '
                'CREATE ROLE tradehelm_app NOLOGIN; GRANT tradehelm_app TO %;', current_user;
        END;
    END IF;
    BEGIN
        GRANT tradehelm_app TO CURRENT_USER;
    EXCEPTION WHEN insufficient_privilege THEN
        NULL;  -- Another login serves, or an administrator has granted it.
    END;
END $$;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO tradehelm_app;
ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO tradehelm_app;
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.RunSQL([SERVING_ROLE], migrations.RunSQL.noop),
        isolate("accounts_workspace", "id"),
        isolate("accounts_membership"),
        isolate("accounts_invitation"),
        isolate("accounts_apitoken"),
        isolate("accounts_auditentry"),
        isolate("accounts_notification"),
        isolate("accounts_readmark"),
        isolate("accounts_channel"),
        isolate("accounts_delivery"),
        isolate("accounts_keptreply"),
        same_workspace("accounts_invitation", "invited_by_id", "accounts_membership"),
        same_workspace("accounts_apitoken", "membership_id", "accounts_membership"),
        same_workspace("accounts_readmark", "membership_id", "accounts_membership"),
        same_workspace("accounts_channel", "member_id", "accounts_membership"),
        same_workspace("accounts_delivery", "channel_id", "accounts_channel"),
        same_workspace("accounts_delivery", "notification_id", "accounts_notification"),
        same_workspace("accounts_keptreply", "membership_id", "accounts_membership"),
        never_rewritten("accounts_auditentry"),
    ]
