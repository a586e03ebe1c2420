"""What the importer tells about a file: how it was read, and what it found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.importing.corrections import OPTIONS

MAX_CASES = 100
TITLES = {
    "gaps": "Gaps",
    "dropped": "Rows without prices, left out",
    "impossible": "Rows with impossible values, left out",
    "repeats": "Repeated rows, left out",
    "conflicts": "Other bars for the same time, left out",
    "jumps": "Jumps like a split",
    "contradictions": "Bars that contradict their high and low",
    "blank_volumes": "Blank volumes, read as 0",
    "disorder": "Rows out of order, sorted",
}


@dataclass
class Outline:
    """Filled in as reading proceeds, so that a refusal still shows how far it got."""

    format: str = ""
    members: list[str] = field(default_factory=list)
    member: str = ""
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    encoding: str = ""
    separator: str = ""
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    # By role, counted from 1.
    columns: dict[str, int] = field(default_factory=dict)
    date_order: str = ""
    time_unit: str = ""
    timezone: str = ""
    decimal: str = ""

    @property
    def has_lines(self) -> bool:
        return self.format in ("", "text")

    def facts(self) -> dict[str, str]:
        """In words, leaving out what does not apply."""
        order = sorted(self.columns, key=self.columns.__getitem__)
        details = (self.format, self.encoding, self.separator and f"{self.separator} separated")
        facts = {
            "Format": ", ".join(filter(None, details)),
            "Member": self.member,
            "Sheet": self.sheet,
            "Columns": ", ".join(f"{self.columns[role]} {role}" for role in order),
            "Date order": OPTIONS["date_order"]["choices"].get(self.date_order),
            "Unit of times": self.time_unit,
            "Time zone": self.timezone,
            "Decimal mark": self.decimal,
        }
        return {label: value for label, value in facts.items() if value}


@dataclass
class Finding:
    """Counts one kind of fault, and describes its first cases."""

    count: int = 0
    cases: list[str] = field(default_factory=list)

    @property
    def first(self) -> str:
        return self.cases[0] if self.cases else ""

    def add(self, faulty: NDArray[np.bool_], describe: Callable[[int], str]) -> None:
        rows = np.flatnonzero(faulty)
        self.count += len(rows)
        self.cases += map(describe, rows[: MAX_CASES - len(self.cases)].tolist())


@dataclass
class Report:
    warnings: list[str] = field(default_factory=list)
    findings: dict[str, Finding] = field(default_factory=lambda: {k: Finding() for k in TITLES})

    def to_json(self, reword: Callable[[str], str]) -> list[dict[str, Any]]:
        return [
            {
                "kind": kind,
                "title": TITLES[kind],
                "count": finding.count,
                "cases": list(map(reword, finding.cases)),
            }
            for kind, finding in self.findings.items()
            if finding.count
        ]
