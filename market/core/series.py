"""One symbol's bars, held as columns."""

import hashlib
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_SECOND, iso_time

PRICE_COLUMNS = ("open", "high", "low", "close", "volume")

# Stored with every dataset: a format version and a bar count, then each column, little-endian.
_HEADER = struct.Struct("<BQ")
_FORMAT_VERSION = 1
# Enough of a pack for `first_time_in`.
PACK_HEAD_BYTES = 1_024
_INTERVAL_UNITS = (("w", 604_800), ("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))
_DAY_SECONDS = 86_400


def first_time_in(pack_head: bytes) -> int:
    first = zlib.decompressobj().decompress(pack_head[_HEADER.size :], 8)
    return int(np.frombuffer(first, "<i8")[0])


@dataclass(frozen=True, eq=False)
class Series:
    """`time` is each bar's start in microseconds since 1970 UTC, strictly ascending."""

    symbol: str
    time: NDArray[np.int64]
    open: NDArray[np.float64]
    high: NDArray[np.float64]
    low: NDArray[np.float64]
    close: NDArray[np.float64]
    volume: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Series":
        return Series(self.symbol, *(column[rows] for column in self.columns))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return (self.time, self.open, self.high, self.low, self.close, self.volume)

    def bar(self, row: int) -> dict[str, Any]:
        """The dict that an agent's `on_bar` gets."""
        prices = {name: float(getattr(self, name)[row]) for name in PRICE_COLUMNS}
        return {"timestamp": iso_time(int(self.time[row])), **prices, "symbol": self.symbol}

    @cached_property
    def interval(self) -> str | None:
        """The most common spacing, such as `1d` or `15m`. A single bar has none."""
        if len(self) < 2:
            return None
        gaps, counts = np.unique(np.diff(self.time), return_counts=True)
        gap = int(gaps[counts.argmax()])
        seconds, fraction = divmod(gap, MICROSECONDS_PER_SECOND)
        if fraction:
            return f"{gap / 1000:g}ms"
        if 28 * _DAY_SECONDS <= seconds <= 31 * _DAY_SECONDS:
            return "1mo"
        return next(
            f"{seconds // size}{unit}" for unit, size in _INTERVAL_UNITS if not seconds % size
        )

    @cached_property
    def sha256(self) -> str:
        """Identifies the bars alone: neither the symbol nor the file's spelling changes it."""
        digest = hashlib.sha256()
        for column in self._little_endian():
            digest.update(column.data)
        return digest.hexdigest()

    def pack(self) -> bytes:
        body = b"".join(column.tobytes() for column in self._little_endian())
        return _HEADER.pack(_FORMAT_VERSION, len(self)) + zlib.compress(body, 1)

    @classmethod
    def unpack(cls, symbol: str, packs: list[bytes]) -> "Series":
        """Join consecutive results of `pack`."""
        headers = [_HEADER.unpack_from(pack) for pack in packs]
        if any(version != _FORMAT_VERSION for version, _ in headers):
            raise ValueError("These bars were stored by a newer Tradehelm. Upgrade to read them.")
        table = np.empty((1 + len(PRICE_COLUMNS), sum(count for _, count in headers)), "<i8")
        start = 0
        for pack, (_, count) in zip(packs, headers, strict=True):
            body = zlib.decompress(pack[_HEADER.size :])
            table[:, start : start + count] = np.frombuffer(body, "<i8").reshape(-1, count)
            start += count
        return cls(symbol, table[0], *table[1:].view("<f8"))

    def _little_endian(self) -> list[NDArray[Any]]:
        return [
            np.ascontiguousarray(column, column.dtype.newbyteorder("<")) for column in self.columns
        ]
