"""Works out from a header which column holds what."""

import re
from dataclasses import dataclass

from market.importing.errors import PriceFileError, quoted

PRICES = ("open", "high", "low", "close")

# Headings as `plain_name` gives them, best first.
_HEADINGS = {
    "open": ("open", "openprice", "priceopen", "opening", "openingprice", "o"),
    "high": ("high", "highprice", "pricehigh", "highest", "highestprice", "max", "h"),
    "low": ("low", "lowprice", "pricelow", "lowest", "lowestprice", "min", "l"),
    "close": (
        *("close", "closeprice", "priceclose", "closing", "closingprice", "closelast", "c"),
        *("last", "lastprice", "price"),
    ),
    "volume": (
        *("volume", "vol", "v", "totalvolume", "volumetraded", "tradedvolume", "sharestraded"),
        *("basevolume", "realvolume", "tickvolume", "tickvol"),
    ),
    "time": (
        *("opentime", "timeopen", "starttime", "datetime", "unix", "unixtime", "unixtimestamp"),
        *("epoch", "date", "tradedate", "tradingdate", "dtyyyymmdd", "timestamp", "time"),
        *("localtime", "ts", "t", "day"),
    ),
    "clock": ("time", "timestamp", "localtime", "starttime", "opentime"),
    "symbol": ("symbol", "ticker", "tickersymbol", "stock", "pair", "instrument"),
}
_CURRENCY = re.compile(r"\b(usdt?|eur|gbp|jpy|chf|cad|aud|inr)\W*$")
_UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z]|\s*[-+]\s*\d)")
_BRACKETED = re.compile(r"(?<=\w)\s*[(\[](.*)[)\]]")
_UNIT_OR_PATTERN = re.compile(r"[mun]?s|(milli)?seconds|unix|epoch|.*yy.*|hh.*")
_CLOCK = re.compile(r"\d{1,2}:\d\d.*|\d{1,6}")


@dataclass(frozen=True)
class Columns:
    # By role: "time" and the four prices always; "clock", "volume" and "symbol" where present.
    positions: dict[str, int]
    times_are_utc: bool
    # A heading which shows that the times may be in a zone other than UTC.
    zone_heading: str | None
    warnings: list[str]


def plain_name(heading: str) -> str:
    name = heading.casefold()
    # "Close (USD)" is still the close, but "Volume (USD)" counts money rather than units.
    if "vol" not in name:
        name = _CURRENCY.sub("", name)
    return re.sub(r"^\d+\.\s|[^\w%]|_", "", name.strip())


def count_price_headings(header: list[str]) -> int:
    names = {re.sub("adj(usted)?", "", plain_name(heading)) for heading in header}
    return sum(not names.isdisjoint(_HEADINGS[role]) for role in PRICES)


def find_columns(header: list[str], line: int, sample: list[list[str]]) -> Columns:
    """`sample` holds the first rows, each as wide as the header."""
    return _Header(header, line, sample).columns()


class _Header:
    def __init__(self, headings: list[str], line: int, sample: list[list[str]]) -> None:
        self._headings = headings
        self._names = [plain_name(heading) for heading in headings]
        self._line = line
        self._sample = sample
        self._warnings: list[str] = []

    def columns(self) -> Columns:
        prices = self._prices()
        times = self._times()
        time_headings = [self._headings[position] for position in times.values()]
        return Columns(
            positions=times | prices | self._find("symbol"),
            times_are_utc=any(_UTC.search(heading.casefold()) for heading in time_headings),
            zone_heading=self._zone_heading(time_headings),
            warnings=self._warnings,
        )

    def _matches(self, wanted: tuple[str, ...], names: list[str]) -> list[int]:
        """Positions, best first. Two columns with the best name cannot be told apart."""
        found = [at for want in wanted for at, name in enumerate(names) if name == want]
        if found and names.count(names[found[0]]) > 1:
            raise PriceFileError(
                f"Line {self._line}: more than one column is headed "
                f"{quoted(self._headings[found[0]])}. Keep one of them. "
                "For several symbols, give each row its own, in a Symbol column."
            )
        return found

    def _find(self, role: str, *, adjusted: bool = False) -> dict[str, int]:
        wanted = _HEADINGS[role]
        if adjusted:
            wanted = tuple(
                spelling.format(role) for spelling in ("adj{}", "adjusted{}", "{}adj", "{}adjusted")
            )
        found = self._matches(wanted, self._names)
        return {role: found[0]} if found else {}

    def _prices(self) -> dict[str, int]:
        raw = {role: at for name in PRICES for role, at in self._find(name).items()}
        if len(raw) == len(PRICES):
            return raw | self._volume()
        adjusted = {
            role: at for name in PRICES for role, at in self._find(name, adjusted=True).items()
        }
        if len(adjusted) == len(PRICES):
            return adjusted | (self._find("volume", adjusted=True) or self._volume())
        missing = next(role for role in PRICES if role not in raw)
        if missing in adjusted:
            raise PriceFileError(
                f"Line {self._line}: {quoted(self._headings[adjusted[missing]])} is adjusted and "
                "other prices are not, so they do not make a bar. "
                f"Export the file with a {missing.title()} column, or with all four adjusted."
            )
        raise self._missing(missing.title())

    def _volume(self) -> dict[str, int]:
        found = self._matches(_HEADINGS["volume"], self._names) or self._base_asset_volume()
        if not found:
            self._warnings.append("No column is headed Volume, so every bar's volume is 0.")
            return {}
        # MetaTrader fills its real volume with zeros where it only counts ticks.
        filled = [at for at in found if any(row[at].strip("0.") for row in self._sample)]
        position = (filled or found)[0]
        if len(found) > 1:
            self._warnings.append(f"Volume comes from {quoted(self._headings[position])}.")
        return {"volume": position}

    def _base_asset_volume(self) -> list[int]:
        """Finds "Volume BTC" rather than "Volume USDT" for BTC/USDT."""
        symbols = [self._first_cell(at).casefold() for at in self._find("symbol").values()]
        return [
            position
            for position, heading in enumerate(self._headings)
            if (asset := re.fullmatch(r"volume\W+(\w{2,})\W*", heading.casefold()))
            and any(symbol.startswith(asset[1]) for symbol in symbols)
        ]

    def _times(self) -> dict[str, int]:
        names = [
            plain_name(_UTC.sub("", _BRACKETED.sub("", heading).casefold()))
            for heading in self._headings
        ]
        clocks = [
            position
            for position in self._matches(_HEADINGS["clock"], names)
            if _CLOCK.fullmatch(self._first_cell(position))
        ]
        dates = [at for at in self._matches(_HEADINGS["time"], names) if at not in clocks]
        if not dates:
            if clocks:
                return {"time": clocks[0]}
            # pandas leaves its index without a heading.
            if self._names[0] in ("", "unnamed0", "index"):
                return {"time": 0}
            raise self._missing("Date")
        times = {"time": dates[0]}
        if clocks and not re.search(r":|\d{9}", self._first_cell(dates[0])):
            times["clock"] = clocks[0]
        if unused := [at for at in dates + clocks if at not in times.values()]:
            self._warnings.append(
                f"Times come from {quoted(self._headings[dates[0]])}, "
                f"not from {quoted(self._headings[unused[0]])}."
            )
        return times

    def _zone_heading(self, time_headings: list[str]) -> str | None:
        for heading in time_headings:
            remark = _BRACKETED.search(heading.casefold())
            if remark and not (_UTC.search(remark[1]) or _UNIT_OR_PATTERN.fullmatch(remark[1])):
                return heading
        for position, name in enumerate(self._names):
            cell = self._first_cell(position).casefold()
            if name in ("timezone", "tz", "zone", "utcoffset") and not _UTC.fullmatch(cell):
                return self._headings[position]
        return None

    def _first_cell(self, position: int) -> str:
        return next((row[position] for row in self._sample if row[position]), "")

    def _missing(self, heading: str) -> PriceFileError:
        return PriceFileError(
            f"Line {self._line}: the header {quoted(','.join(self._headings))} has no {heading} "
            "column. The file needs columns headed Date, Open, High, Low and Close."
        )
