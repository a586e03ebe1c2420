from django.db import migrations

from accounts.row_security import isolate, same_workspace

_PUBLIC_STREAMS = "CREATE POLICY public_rows ON market_stream USING (workspace_id IS NULL)"
# The streams' own policies apply inside this one.
_BARS_OF_VISIBLE_STREAMS = """
    ALTER TABLE market_streambar ENABLE ROW LEVEL SECURITY;
    CREATE POLICY visible_stream ON market_streambar
        USING (EXISTS (SELECT FROM market_stream WHERE id = stream_id));
"""


class Migration(migrations.Migration):
    dependencies = [("market", "0001_initial"), ("accounts", "0002_row_security")]

    operations = [
        isolate("market_dataset"),
        isolate("market_datasetchunk"),
        isolate("market_snapshot"),
        isolate("market_newsfile"),
        isolate("market_uploadedarticle"),
        isolate("market_articledigest"),
        isolate("market_stockindex"),
        isolate("market_screen"),
        isolate("market_stream"),
        isolate("market_priceupload"),
        isolate("market_priceuploadchunk"),
        isolate("market_importreport"),
        isolate("market_download"),
        isolate("market_downloadpage"),
        same_workspace("market_datasetchunk", "dataset_id", "market_dataset"),
        same_workspace("market_uploadedarticle", "file_id", "market_newsfile"),
        same_workspace("market_priceuploadchunk", "upload_id", "market_priceupload"),
        same_workspace("market_importreport", "dataset_id", "market_dataset"),
        same_workspace("market_download", "dataset_id", "market_dataset"),
        same_workspace("market_download", "updates_id", "market_dataset"),
        same_workspace("market_downloadpage", "download_id", "market_download"),
        migrations.RunSQL(_PUBLIC_STREAMS, "DROP POLICY public_rows ON market_stream"),
        migrations.RunSQL(
            _BARS_OF_VISIBLE_STREAMS,
            """
            DROP POLICY visible_stream ON market_streambar;
            ALTER TABLE market_streambar DISABLE ROW LEVEL SECURITY;
            """,
        ),
    ]
