"""What a user can settle about a file. The command line, REST and the pages all offer these."""

from dataclasses import dataclass, field, fields
from typing import Any

from market.importing.errors import PriceFileError, quoted

ROLES = ("time", "clock", "open", "high", "low", "close", "volume", "symbol")


def _option(label: str, help_text: str, choices: dict[str, str] | None = None) -> Any:
    return field(default=None, metadata={"label": label, "help": help_text, "choices": choices})


@dataclass(frozen=True)
class Corrections:
    """None leaves a matter to the file."""

    member: str | None = _option("File in the archive", "The file to read from a zip archive.")
    sheet: str | None = _option("Sheet", "The sheet to read from a workbook.")
    columns: str | None = _option(
        "Columns",
        "Columns by number or heading, such as time=1,close=Last,volume=none. "
        f"The roles are {', '.join(ROLES)}.",
    )
    date_order: str | None = _option(
        "Date order",
        "For dates such as 01/02/24.",
        {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    )
    timezone: str | None = _option(
        "Time zone", "For times that state none, such as America/New_York. The default is UTC."
    )
    time_unit: str | None = _option(
        "Unit of times",
        "For times that are plain numbers.",
        {
            "s": "Seconds since 1970",
            "ms": "Milliseconds since 1970",
            "us": "Microseconds since 1970",
            "ns": "Nanoseconds since 1970",
            "days": "Days since 1970",
            "excel": "A spreadsheet's days",
            "ticks": ".NET's ticks",
        },
    )
    decimal: str | None = _option(
        "Number format",
        "The decimal mark, for numbers such as 105.070.",
        {"point": "Decimal point: 1,234.5", "comma": "Decimal comma: 1.234,5"},
    )
    duplicates: str | None = _option(
        "Different bars for one time",
        "Which to keep, in the file's order.",
        {"first": "Keep the first", "last": "Keep the last"},
    )
    bad_rows: str | None = _option(
        "Impossible values",
        "For rows with a missing, zero or negative price, or a negative volume.",
        {"drop": "Leave those rows out"},
    )

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value, choices = getattr(self, name), option["choices"]
            if value is not None and choices and value not in choices:
                raise PriceFileError(f"{quoted(value)} is not one of {', '.join(choices)}.", name)

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ","}.get(self.decimal or "")

    def chosen_columns(self) -> dict[str, str]:
        chosen = {}
        for part in filter(str.strip, (self.columns or "").split(",")):
            role, _, column = map(str.strip, part.partition("="))
            role = "time" if role.lower() == "date" else role.lower()
            if role not in ROLES or not column or role in chosen:
                raise PriceFileError(
                    f"{quoted(part)} does not choose a column. Write ROLE=COLUMN, such as close=5, "
                    f"at most once for each of {', '.join(ROLES)}.",
                    "columns",
                )
            chosen[role] = column
        return chosen


OPTIONS = {each.name: each.metadata for each in fields(Corrections)}
