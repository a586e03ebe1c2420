"""Blind mode: hides what would let a model recognise a period that it was trained on."""

import re
from collections.abc import Sequence


class Mask:
    def __init__(self, symbols: Sequence[str], *, blind: bool) -> None:
        self.blind = blind
        self._shown = {
            symbol: f"ASSET{number}" if blind else symbol
            for number, symbol in enumerate(symbols, 1)
        }

    def shown(self, symbol: str) -> str:
        return self._shown.get(symbol, symbol)

    def real(self, shown: str) -> str | None:
        """None for a symbol that the model was not given."""
        wanted = shown.strip().casefold()
        return next((real for real, name in self._shown.items() if name.casefold() == wanted), None)

    def text(self, text: str) -> str:
        if not self.blind:
            return text
        names = "|".join(map(re.escape, sorted(self._shown, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)({names})(?!\w)", lambda match: self._shown[match[1]], text)
