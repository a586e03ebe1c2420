"""Reads price files. Whatever cannot be read with certainty is refused, never guessed."""

from market.importing.corrections import OPTIONS, Corrections
from market.importing.errors import PriceFileError
from market.importing.limits import MAX_BARS, MAX_FILE_BYTES
from market.importing.reading import ParsedFile, Reading, parse_prices, read_prices, stem_of
from market.importing.report import Outline

__all__ = [
    "MAX_BARS",
    "MAX_FILE_BYTES",
    "OPTIONS",
    "Corrections",
    "Outline",
    "ParsedFile",
    "PriceFileError",
    "Reading",
    "parse_prices",
    "read_prices",
    "stem_of",
]
