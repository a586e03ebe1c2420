from typing import Any

from django import forms

from frontend.forms.form import Form
from market.importing import MAX_BARS, MAX_FILE_BYTES, OPTIONS, Corrections
from market.importing.corrections import ROLES
from market.uploads.models import PriceUpload

ROLE_LABELS = {role: role.title() for role in ROLES} | {"time": "Date", "clock": "Time of day"}
_AUTOMATIC = ("", "From the file")
_REFUSE = ("", "Refuse the file")


class _Naming(Form):
    name = forms.CharField(required=False, max_length=100, help_text="By default, the file's name.")
    symbol = forms.CharField(
        required=False, max_length=40, help_text="What agents see as the symbol, such as IBM."
    )
    synthetic = forms.BooleanField(label="These prices are synthetic", required=False)


class UploadForm(_Naming):
    file = forms.FileField(
        label="Price file",
        help_text="CSV, TSV, TXT, JSON, xlsx or Parquet, plain or packed with gzip or zip. "
        f"At most {MAX_BARS:,} rows and {MAX_FILE_BYTES // 2**20:,} MB, unpacked too.",
    )
    field_order = ["file"]


class CorrectionForm(_Naming):
    """Offers the members, sheets, symbols and columns that the preview found."""

    def __init__(self, data: Any, upload: PriceUpload) -> None:
        self._upload, read_as = upload, upload.preview["read_as"]
        chosen = Corrections(**upload.corrections).chosen_columns()
        initial = {"name": upload.name, "symbol": upload.symbol, "synthetic": upload.synthetic}
        initial |= upload.corrections | {f"{role}_column": at for role, at in chosen.items()}
        super().__init__(data, initial=initial)
        if len(symbols := upload.preview["symbols"]) > 1:
            self._add("symbol", "Symbol", [(name, name) for name in symbols])
        for name, option in OPTIONS.items():
            if name in ("member", "sheet"):
                if len(found := read_as[f"{name}s"]) > 1 or name in upload.corrections:
                    self._add(name, option["label"], [_AUTOMATIC, *zip(found, found, strict=True)])
            elif option["choices"]:
                default = _REFUSE if name in ("duplicates", "bad_rows") else _AUTOMATIC
                self._add(name, option["label"], [default, *option["choices"].items()])
        self.fields["timezone"] = forms.CharField(
            label="Time zone",
            required=False,
            max_length=60,
            widget=forms.TextInput({"placeholder": "UTC"}),
            help_text="Such as America/New_York.",
        )
        columns = [(str(n), f"{n} {text}") for n, text in enumerate(read_as["header"], 1)]
        for role in ROLES if columns else ():
            none = [("none", "None")] if role in ("clock", "volume", "symbol") else []
            choices = [_AUTOMATIC, *none, *columns]
            if role in chosen and chosen[role] not in dict(choices):
                choices.append((chosen[role], chosen[role]))
            self._add(f"{role}_column", ROLE_LABELS[role], choices)

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in OPTIONS if name in self.fields]

    def column_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.endswith("_column")]

    def choices(self) -> dict[str, Any]:
        data = dict(self.cleaned_data)
        columns = {role: data.pop(f"{role}_column", "") for role in ROLES}
        return data | {"columns": ",".join(f"{role}={at}" for role, at in columns.items() if at)}

    def changes_the_reading(self) -> bool:
        naming = {"name", "synthetic"}
        symbols = self._upload.preview["symbols"]
        if len(symbols) < 2 or self.cleaned_data["symbol"] == self._shown_symbol():
            naming.add("symbol")
        return not naming.issuperset(self.changed_data)

    def _shown_symbol(self) -> str | None:
        return (self._upload.preview["series"] or {}).get("symbol")

    def _add(self, name: str, label: str, choices: list[tuple[str, str]]) -> None:
        self.fields[name] = forms.ChoiceField(label=label, required=False, choices=choices)
