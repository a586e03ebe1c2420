"""The importer's refusal, and the wording that its messages share."""

import re

from market.importing import limits

_LONGEST_QUOTE = 60
_QUOTE_OR_LINE = re.compile(r'"[^"]*"|\b[Ll]ine(?=s?\b)')


class PriceFileError(ValueError):
    """Names the line, the value and the fix, in words fit for a form or a terminal.

    `asks` is the correction that would settle the matter, if there is one.
    """

    def __init__(self, message: str, asks: str | None = None) -> None:
        super().__init__(message)
        self.asks = asks


def shortened(value: object) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(value)[: _LONGEST_QUOTE + 1]).strip()
    return f"{text[:_LONGEST_QUOTE]}..." if len(text) > _LONGEST_QUOTE else text


def quoted(value: object) -> str:
    return f'"{shortened(value)}"'


def listed(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:10])) + (" and more" if len(names) > 10 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def in_rows(message: str) -> str:
    """The message for a file that has rows rather than lines."""
    words = {"Line": "Row", "line": "row"}
    message = _QUOTE_OR_LINE.sub(lambda match: words.get(match[0], match[0]), message)
    return message.replace("Row 0: the header", "The header").replace("Row 0: ", "In the header, ")


def empty_file() -> PriceFileError:
    return PriceFileError("The file is empty. Export the prices again.")


def too_many_rows() -> PriceFileError:
    return PriceFileError(
        f"The file has more than {limits.MAX_BARS:,} rows. Split it, or use longer bars."
    )


def check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise PriceFileError(
            f"The file holds more than {limits.MAX_FILE_BYTES // 2**20:,} MB. "
            "Split it, or remove the columns that are not needed."
        )
