from django.db import migrations

from accounts.row_security import isolate

_PUBLIC_STREAMS = "CREATE POLICY public_rows ON market_stream USING (workspace_id IS NULL)"
# The streams' own policies apply inside this one.
_BARS_OF_VISIBLE_STREAMS = """
    ALTER TABLE market_streambar ENABLE ROW LEVEL SECURITY;
    CREATE POLICY visible_stream ON market_streambar
        USING (EXISTS (SELECT FROM market_stream WHERE id = stream_id));
"""


class Migration(migrations.Migration):
    dependencies = [("market", "0005_linked_accounts")]

    operations = [
        isolate("market_stream"),
        migrations.RunSQL(_PUBLIC_STREAMS, "DROP POLICY public_rows ON market_stream"),
        migrations.RunSQL(
            _BARS_OF_VISIBLE_STREAMS,
            """
            DROP POLICY visible_stream ON market_streambar;
            ALTER TABLE market_streambar DISABLE ROW LEVEL SECURITY;
            """,
        ),
    ]
