from rest_framework import serializers

from accounts.api.serializers import Body, Reply, TimeField
from accounts.limits import MAX_NAME, MAX_SYMBOL
from market.importing import OPTIONS
from market.uploads.models import ImportReport, PriceUpload


class UploadChoicesSerializer(Body):
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME)
    symbol = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="The dataset's symbol, or the one of several.",
        max_length=MAX_SYMBOL,
    )
    synthetic = serializers.BooleanField(required=False)

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for name, option in OPTIONS.items():
            shared = {"required": False, "allow_blank": True, "allow_null": True}
            shared |= {"help_text": option["help"]}
            fields[name] = (
                serializers.ChoiceField(list(option["choices"]), **shared)  # type: ignore[arg-type]
                if option["choices"]
                else serializers.CharField(**shared)  # type: ignore[arg-type]
            )
        return fields


class UploadSerializer(UploadChoicesSerializer):
    file = serializers.FileField(help_text="CSV, TSV, TXT, JSON, xlsx or Parquet, or gzip or zip.")


class ImportSerializer(Body):
    all_symbols = serializers.BooleanField(required=False, help_text="A dataset for each symbol.")


class PriceUploadSerializer(Reply):
    expires_at = TimeField()
    preview = serializers.JSONField(
        help_text="refusal, symbols, series, candles, warnings, report and read_as."
    )

    class Meta:
        model = PriceUpload
        fields = [
            *("id", "file_name", "size", "name", "symbol", "synthetic", "corrections"),
            *("preview", "created_at", "expires_at"),
        ]


class ImportReportSerializer(Reply):
    warnings = serializers.ListField(child=serializers.CharField(), source="dataset.warnings")
    report = serializers.JSONField(source="findings")

    class Meta:
        model = ImportReport
        fields = ["file_name", "corrections", "read_as", "warnings", "report"]
