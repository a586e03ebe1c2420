"""What the commands that read price files share."""

import argparse
from pathlib import Path

from config.errors import CommandFailed
from market.importing import PriceFileError, Reading, read_prices


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--date-order",
        choices=["dmy", "mdy"],
        help="whether 01/02/2024 is day first or month first, where the file does not settle it",
    )
    parser.add_argument(
        "--timezone",
        metavar="ZONE",
        help="the zone of times that state none, such as America/New_York (default: UTC)",
    )


def read_price_file(path: Path, options: argparse.Namespace) -> Reading:
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    try:
        with path.open("rb") as file:
            return read_prices(
                file, symbol=unpacked.stem, date_order=options.date_order, timezone=options.timezone
            )
    except PriceFileError as error:
        raise CommandFailed(f"{path}: {error}") from error
    except OSError as error:
        raise CommandFailed(f"Cannot read {path}: {error.strerror or error}") from error
