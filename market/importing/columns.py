"""Works out from a header which column holds what."""

import re
from dataclasses import dataclass, field

from market.importing.errors import PriceFileError, quoted
from market.importing.headings import HEADINGS, PRICES, plain_name, split_side, split_symbol
from market.importing.time_columns import TimeColumns
from market.importing.volumes import count_behind_money

_TICKER = re.compile(r"(?=.*[A-Z])[A-Z0-9^][A-Z0-9./:=_-]{0,15}")
_NOT_ZERO = re.compile("[1-9]")


@dataclass(frozen=True)
class Columns:
    # By role: "time" and the four prices always; "clock", "volume" and "symbol" where present.
    positions: dict[str, int]
    warnings: list[str]
    times_are_utc: bool = False
    # A heading which shows that the times may be in a zone other than UTC.
    zone_heading: str | None = None
    # Where each symbol has columns of its own: its positions, with the roles of `positions`.
    by_symbol: dict[str, dict[str, int]] = field(default_factory=dict)
    # What the written prices are divided by.
    price_divisor: int = 1


def find_columns(
    header: list[str], line: int, sample: list[list[str]], chosen: dict[str, int | None]
) -> Columns:
    """`sample` holds the first rows, each as wide as the header. `chosen` overrides headings."""
    return _Header(header, line, sample, chosen).columns()


def chosen_positions(choices: dict[str, str], header: list[str]) -> dict[str, int | None]:
    """None stands for a role that no column is to have."""
    names = [heading.casefold() for heading in header]
    positions: dict[str, int | None] = {}
    for role, choice in choices.items():
        if choice.lower() == "none" and role in ("clock", "volume", "symbol"):
            positions[role] = None
        elif re.fullmatch("[0-9]{1,5}", choice) and 1 <= int(choice) <= len(header):
            positions[role] = int(choice) - 1
        elif names.count(choice.casefold()) == 1:
            positions[role] = names.index(choice.casefold())
        else:
            raise PriceFileError(
                f"{quoted(choice)} names no single column for the {role}. "
                f"Give a heading, or a number from 1 to {len(header)}.",
                "columns",
            )
    return positions


def overridden(found: dict[str, int], chosen: dict[str, int | None]) -> dict[str, int]:
    positions = {role: at for role, at in (found | chosen).items() if at is not None}
    for role in ("time", "clock", "symbol"):
        if role in positions and list(positions.values()).count(positions[role]) > 1:
            raise PriceFileError(
                f"Column {positions[role] + 1} cannot hold both the {role} and something else.",
                "columns",
            )
    return positions


class _Header:
    def __init__(
        self, headings: list[str], line: int, sample: list[list[str]], chosen: dict[str, int | None]
    ) -> None:
        self._headings = headings
        self._names = [plain_name(heading) for heading in headings]
        self._line = line
        self._sample = sample
        self._chosen = chosen
        self._warnings: list[str] = []
        if "T" in headings and "t" in headings:
            # Beside the time, it is a ticker at Polygon and the bar's end at Binance.
            at = headings.index("T")
            self._names[at] = "closetime" if self._first_cell(at).isdigit() else "ticker"

    def columns(self) -> Columns:
        by_symbol = self._prices_by_symbol()
        prices = next(iter(by_symbol.values())) if by_symbol else self._prices() | self._symbol()
        first_row = [self._first_cell(at) for at in range(len(self._headings))]
        times = TimeColumns(self._headings, self._names, first_row, self._sample)
        found = times.find(self._chosen.get("time"), self._warnings)
        found = {role: at for role, at in found.items() if at not in self._chosen.values()}
        positions = overridden(found | prices, self._chosen)
        if "time" not in positions:
            raise self._missing("Date")
        if "volume" not in self._chosen:
            self._review_volume(positions)
        return Columns(
            positions,
            self._warnings,
            times_are_utc=times.are_utc(positions),
            zone_heading=times.zone_heading(positions),
            by_symbol={
                symbol: {role: own.get(role, at) for role, at in positions.items()}
                for symbol, own in by_symbol.items()
            },
            price_divisor=self._price_divisor(positions),
        )

    def _price_divisor(self, positions: dict[str, int]) -> int:
        is_databento = {"tsevent", "rtype", "publisherid"} <= set(self._names)
        if not is_databento or not re.fullmatch(r"\d{6,}", self._first_cell(positions["close"])):
            return 1
        self._warnings.append("Databento writes prices in billionths, so they were scaled down.")
        return 10**9

    def _matches(self, wanted: tuple[str, ...], names: list[str] | None = None) -> list[int]:
        """Positions, best first."""
        names = names or self._names
        present = [want for want in wanted if want in names]
        return [at for want in present for at, name in enumerate(names) if name == want]

    def _prices_by_symbol(self) -> dict[str, dict[str, int]]:
        if self._chosen.keys() & PRICES or all(self._matches(HEADINGS[role]) for role in PRICES):
            return {}
        groups: dict[str, dict[str, int]] = {}
        for position, (word, symbol) in enumerate(map(split_symbol, self._headings)):
            if symbol and word.lower() in (*PRICES, "volume"):
                groups.setdefault(symbol, {}).setdefault(word.lower(), position)
        whole = {symbol: own for symbol, own in groups.items() if own.keys() >= set(PRICES)}
        if whole and (partial := [name for name in groups if name not in whole]):
            self._warnings.append(f"{quoted(partial[0])} lacks some prices, and was left out.")
        if "volume" in self._chosen or not all("volume" in own for own in whole.values()):
            whole = {symbol: {role: own[role] for role in PRICES} for symbol, own in whole.items()}
            if len(whole) == 1:
                return {symbol: own | self._volume() for symbol, own in whole.items()}
        return whole

    def _prices(self) -> dict[str, int]:
        open_roles = [role for role in PRICES if role not in self._chosen]
        raw = {role: self._matches(HEADINGS[role]) for role in open_roles}
        if all(raw.values()):
            return self._first_of_each(raw) | self._volume()
        adjusted = {role: self._matches(_adjusted(role)) for role in open_roles}
        if all(adjusted.values()):
            volume = self._matches(_adjusted("volume"))
            return self._first_of_each(adjusted) | (
                {"volume": volume[0]} if volume else self._volume()
            )
        sides = [split_side(name) for name in self._names]
        for side in ("mid", "bid", "ask"):
            names = [name if its_side == side else "" for name, its_side in sides]
            one_side = {role: self._matches(HEADINGS[role], names) for role in open_roles}
            if all(one_side.values()):
                self._warnings.append(f"The prices are those of the {side}.")
                return self._first_of_each(one_side) | self._volume()
        missing = next(role for role in open_roles if not raw[role])
        if adjusted[missing]:
            raise PriceFileError(
                f"Line {self._line}: {quoted(self._headings[adjusted[missing][0]])} is adjusted "
                "and other prices are not, so they do not make a bar. "
                f"Export the file with a {missing.title()} column, or with all four adjusted."
            )
        raise self._missing(missing.title())

    def _first_of_each(self, matches: dict[str, list[int]]) -> dict[str, int]:
        """A chart's indicators may repeat a heading, but four repeats are another set of bars."""
        repeated = [
            (first, others[0])
            for first, *others in matches.values()
            if others and self._names[others[0]] == self._names[first]
        ]
        differ = any(row[first] != row[other] for first, other in repeated for row in self._sample)
        if differ and len(repeated) == len(PRICES):
            raise PriceFileError(
                f"Line {self._line}: more than one column is headed "
                f"{quoted(self._headings[repeated[0][0]])}, and so for every price. Choose the "
                "columns. For several symbols, give each row its own, in a Symbol column.",
                "columns",
            )
        self._warnings += [
            f"More than one column is headed {quoted(self._headings[first])}. "
            f"The first, column {first + 1}, was read."
            for first, _ in repeated
        ]
        return {role: found[0] for role, found in matches.items()}

    def _volume(self) -> dict[str, int]:
        found = self._matches(HEADINGS["volume"]) or self._base_asset_volume()
        if not found or "volume" in self._chosen:
            return {}
        # MetaTrader fills its real volume with zeros where it only counts ticks.
        filled = [at for at in found if any(_NOT_ZERO.search(row[at]) for row in self._sample)]
        position = (filled or found)[0]
        if len(found) > 1:
            self._warnings.append(f"Volume comes from {quoted(self._headings[position])}.")
        return {"volume": position}

    def _review_volume(self, positions: dict[str, int]) -> None:
        if "volume" not in positions:
            warning = "No column is headed Volume, so every bar's volume is 0."
            if similar := [text for text in self._headings if re.search(r"(?i)vol(ume|\b)", text)]:
                warning += f" If {quoted(similar[0])} counts single units, choose that column."
            self._warnings.insert(0, warning)
        elif (units := count_behind_money(self._sample, positions)) is not None:
            self._warnings.append(
                f"Volume comes from {quoted(self._headings[units])}, because "
                f"{quoted(self._headings[positions['volume']])} is that times the price."
            )
            positions["volume"] = units

    def _base_asset_volume(self) -> list[int]:
        """Finds "Volume BTC" rather than "Volume USDT" for BTC/USDT."""
        symbol = "".join(self._first_cell(at).casefold() for at in self._symbol().values())
        assets = {
            position: asset[1]
            for position, heading in enumerate(self._headings)
            if (asset := re.fullmatch(r"volume[\W_]+(\w{2,})\W*", heading.casefold()))
        }
        return [at for at, asset in assets.items() if symbol.startswith(asset)] or [
            at
            for at, asset in assets.items()
            if asset in ("btc", "eth", "base", "shares", "units", "contracts")
        ]

    def _symbol(self) -> dict[str, int]:
        found = self._matches(HEADINGS["symbol"]) or [
            position
            for position in self._matches(("name", "s", "asset", "security", "coin"))
            if _TICKER.fullmatch(self._first_cell(position))
        ]
        return {"symbol": found[0]} if found else {}

    def _first_cell(self, position: int) -> str:
        return next((row[position] for row in self._sample if row[position]), "")

    def _missing(self, heading: str) -> PriceFileError:
        fix = "Choose the columns, or head them Date, Open, High, Low and Close."
        if [role for role in PRICES if self._matches(HEADINGS[role])] == ["close"]:
            fix += " If closes are all that you have, choose their column for all four prices."
        return PriceFileError(
            f"Line {self._line}: the header {quoted(','.join(self._headings))} has no {heading} "
            f"column. {fix}",
            "columns",
        )


def _adjusted(role: str) -> tuple[str, ...]:
    return tuple(form.format(role) for form in ("adj{}", "adjusted{}", "{}adj", "{}adjusted"))
