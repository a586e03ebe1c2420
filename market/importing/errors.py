"""The importer's refusal, and the wording that its messages share."""

_LONGEST_QUOTE = 60


class PriceFileError(ValueError):
    """Names the line, the value and the fix, in words fit for a form or a terminal."""


def quoted(value: object) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(value)[: _LONGEST_QUOTE + 1]).strip()
    return f'"{text[:_LONGEST_QUOTE]}..."' if len(text) > _LONGEST_QUOTE else f'"{text}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
