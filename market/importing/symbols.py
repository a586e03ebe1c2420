"""Sorts a table's rows by the symbol that they name."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.importing import limits
from market.importing.errors import PriceFileError, quoted


class SymbolReader:
    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._blocks: list[NDArray[np.int16]] = []

    def add(self, cells: NDArray[Any], lines: NDArray[np.int32]) -> None:
        indexes, names = pd.factorize(cells)
        _, first_rows = np.unique(indexes, return_index=True)
        codes = [
            self._code(unicodedata.normalize("NFKC", name).strip(), line)
            for name, line in zip(names, lines[first_rows], strict=True)
        ]
        self._blocks.append(np.array(codes, np.int16)[indexes])

    def rows(self) -> Iterator[tuple[str, NDArray[np.intp] | slice]]:
        """Each symbol's rows, with symbols and rows both in the file's order."""
        if len(self._codes) == 1:
            yield next(iter(self._codes)), slice(None)
            return
        codes = np.concatenate(self._blocks)
        groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        yield from zip(self._codes, groups, strict=True)

    def doubts(self) -> list[str]:
        """Warns of the first two symbols that may be one, written in two ways."""
        seen: dict[str, str] = {}
        for symbol in self._codes:
            if (other := seen.setdefault(letters_of(symbol), symbol)) != symbol:
                return [f"{quoted(other)} and {quoted(symbol)} were read as different symbols."]
        return []

    def _code(self, symbol: str, line: int) -> int:
        check_symbol(symbol, line)
        code = self._codes.setdefault(symbol, len(self._codes))
        if code >= limits.MAX_SYMBOLS:
            raise PriceFileError(
                f"Line {line}: with {quoted(symbol)} the file has more than "
                f"{limits.MAX_SYMBOLS:,} symbols. Split it."
            )
        return code


def letters_of(symbol: str) -> str:
    """Sources write one pair as BTC/USDT, BTC-USDT or btcusdt."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", symbol.casefold())))


def check_symbol(symbol: str, line: int) -> None:
    if not symbol:
        raise PriceFileError(f"Line {line} has prices but no symbol. Add it or remove the line.")
    if len(symbol) > limits.MAX_SYMBOL_LENGTH or not symbol.isprintable() or "\ufffd" in symbol:
        raise PriceFileError(
            f"Line {line}: {quoted(symbol)} is not a usable symbol. Use at most "
            f"{limits.MAX_SYMBOL_LENGTH} visible characters, and save the file as UTF-8."
        )
