"""The importer's entry point."""

from dataclasses import dataclass
from typing import BinaryIO, Literal

from market.core.series import Series

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Reading:
    series: list[Series]
    warnings: list[str]


def read_prices(
    file: BinaryIO,
    *,
    symbol: str,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
) -> Reading:
    """Read a seekable file from its start, and leave it open. Raises `PriceFileError`.

    `symbol` serves where the file names none, and `timezone` for times that state none.
    """
    # Imported here because they need pandas, which is slow to import.
    from market.importing.bars import read_bars
    from market.importing.checks import check_series
    from market.importing.delimited import DelimitedTable
    from market.importing.text import open_text
    from market.importing.zones import find_zone

    zone = find_zone(timezone) if timezone else None
    warnings: list[str] = []
    with open_text(file) as text:
        table = DelimitedTable(text)
        symbols = read_bars(table, symbol, date_order, zone, warnings)
    return Reading(check_series(symbols, warnings), warnings)
