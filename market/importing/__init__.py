"""Reads price files. Whatever cannot be read with certainty is refused, never guessed."""

from market.importing.errors import PriceFileError
from market.importing.limits import MAX_BARS, MAX_FILE_BYTES
from market.importing.reading import Reading, read_prices

__all__ = ["MAX_BARS", "MAX_FILE_BYTES", "PriceFileError", "Reading", "read_prices"]
