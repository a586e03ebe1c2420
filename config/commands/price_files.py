"""What the commands that read price files share."""

import argparse
from pathlib import Path

from config.errors import CommandFailed
from market.importing import OPTIONS, PriceFileError, Reading, read_prices


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("corrections, for what a price file does not settle")
    for name, option in OPTIONS.items():
        group.add_argument(_flag(name), choices=option["choices"], help=option["help"])


def read_price_file(path: Path, options: argparse.Namespace, symbol: str = "") -> Reading:
    corrections = {name: getattr(options, name) for name in OPTIONS}
    try:
        with path.open("rb") as file:
            return read_prices(file, symbol=symbol, name=path.name, **corrections)
    except PriceFileError as error:
        hint = f" The option is {_flag(error.asks)}." if error.asks else ""
        raise CommandFailed(f"{path}: {error}{hint}") from error
    except OSError as error:
        raise CommandFailed(f"Cannot read {path}: {error.strerror or error}") from error


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
