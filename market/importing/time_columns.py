"""Works out from a header which columns hold the time, and what it says of their zone."""

import re

from market.importing.date_formats import is_time, is_written_time
from market.importing.errors import quoted
from market.importing.headings import HEADINGS, plain_name

UTC = re.compile(r"(?:(?<![a-z])|(?<=time|date|tamp))(utc|gmt)(?![a-z]|\s*[-+]\s*\d)")

_BRACKETED = re.compile(r"(?<=\w)\s*[(\[](.*)[)\]]")
_UNIT_OR_PATTERN = re.compile(r"[mun]?s|(milli)?seconds|unix|epoch|.*yy.*|hh.*")
_ZONE = re.compile(
    r"[ _]([ecmp][sd]?t|[ce]es?t|[ijkb]st|hkt|sgt|brt|msk|ny)$|(utc|gmt)\s*[-+]\s*0?[1-9]"
    r"|(africa|america|asia|australia|europe|pacific|us)/"
)
# Spreadsheets and databases put a time of day on their first day, or store it as a fraction.
_CLOCK = re.compile(r"((1899|1900|1970)-\d\d-\d\d[ T])?\d{1,2}:\d\d.*|\d{1,6}|0[.,]\d+")
_INDEXES = ("", "unnamed0", "index", "indexlevel0")
_PARTS = {"year": "year", "month": "month", "day": "time", "hour": "clock", "minute": "minute"}


class TimeColumns:
    def __init__(
        self, headings: list[str], names: list[str], first_row: list[str], sample: list[list[str]]
    ) -> None:
        self._headings = headings
        self._names = [
            name
            if heading == "T"
            else plain_name(UTC.sub("", _BRACKETED.sub("", heading).casefold()))
            for name, heading in zip(names, headings, strict=True)
        ]
        self._first_row = first_row
        self._sample = sample

    def find(self, chosen: int | None, warnings: list[str]) -> dict[str, int]:
        clocks = [
            at for at in self._matches(HEADINGS["clock"]) if _CLOCK.fullmatch(self._first_row[at])
        ]
        if chosen is not None:
            dates = [chosen]
        else:
            dates = [at for at in self._matches(HEADINGS["time"]) if at not in clocks]
            if parts := self._parts(dates):
                return parts
            dates = dates or self._unnamed_dates(warnings) or clocks[:1]
        if not dates:
            return {}
        times = {"time": dates[0]}
        has_clock = re.search(r":|\d{9}", re.sub("[ T]00:00:00.*", "", self._first_row[dates[0]]))
        if clocks and clocks[0] != dates[0] and not has_clock:
            times["clock"] = clocks[0]
            if self._names[clocks[0]] == "hour" and "minute" in self._names:
                times["minute"] = self._names.index("minute")
        unused = [at for at in dates + clocks if at not in times.values()]
        if unused and chosen is None:
            warnings.append(
                f"Times come from {quoted(self._headings[dates[0]])}, "
                f"not from {quoted(self._headings[unused[0]])}."
            )
        return times

    def are_utc(self, positions: dict[str, int]) -> bool:
        return any(UTC.search(heading.casefold()) for heading in self._used(positions))

    def zone_heading(self, positions: dict[str, int]) -> str | None:
        for heading in self._used(positions):
            remark = _BRACKETED.search(heading.casefold())
            if remark and not (UTC.search(remark[1]) or _UNIT_OR_PATTERN.fullmatch(remark[1])):
                return heading
            if not remark and _ZONE.search(heading.casefold()):
                return heading
        for position in self._matches(("timezone", "tz", "zone", "offset", "gmtoffset")):
            cell = self._first_row[position].casefold()
            if cell.strip("+0:") and not UTC.fullmatch(cell):
                return self._headings[position]
        return None

    def _used(self, positions: dict[str, int]) -> list[str]:
        return [self._headings[positions[role]] for role in ("time", "clock") if role in positions]

    def _matches(self, wanted: tuple[str, ...]) -> list[int]:
        return [at for want in wanted for at, name in enumerate(self._names) if name == want]

    def _parts(self, dates: list[int]) -> dict[str, int]:
        """Year, month and day in a column each, where no column has the whole date."""
        if [self._names[at] for at in dates] != ["day"] or {"year", "month"} - {*self._names}:
            return {}
        if not self._first_row[dates[0]].isdigit():
            return {}
        return {role: at for name, role in _PARTS.items() for at in self._matches((name,))}

    def _unnamed_dates(self, warnings: list[str]) -> list[int]:
        found = [
            position
            for position, name in enumerate(self._names)
            # The end of a bar is not its time.
            if not re.search("close|end", name)
            and (is_written_time(self._first_row[position]) or self._is_epoch(position))
        ]
        # Of one time in several zones, UTC needs no question.
        in_utc = [at for at in found if UTC.search(self._headings[at].casefold())]
        found = (in_utc or found)[:1]
        if found and self._names[found[0]] not in _INDEXES:
            warnings.append(f"Times come from {quoted(self._headings[found[0]])}.")
        # pandas leaves its index without a heading.
        return found or self._matches(_INDEXES)[:1]

    def _is_epoch(self, position: int) -> bool:
        """Bars start on whole minutes, which tells their times from other large numbers."""
        cells = [row[position] for row in self._sample]
        is_round = all(is_time(c) and c.isdecimal() and int(c) % 60 == 0 for c in cells)
        return is_round and len(set(cells)) > 2
