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
        # Longest first. One or two letters in lower case are more likely a word than a ticker.
        for symbol in sorted(self._shown, key=len, reverse=True):
            flags = re.IGNORECASE if len(symbol) > 2 else 0
            text = re.sub(
                rf"(?<!\w){re.escape(symbol)}(?!\w)", self._shown[symbol], text, flags=flags
            )
        return text
