"""What the importer's tests share."""

import io
from unittest import mock

import pytest

from market.importing import PriceFileError, delimited, read_prices

HEADER = "Date,Open,High,Low,Close,Volume"
_BLOCK_SIZES = (delimited.BLOCK_CHARACTERS, 1)


def read(content, **options):
    """Reads twice, to show that nothing depends on where a large file's blocks end."""
    whole, by_line = (_read(content, size, options) for size in _BLOCK_SIZES)
    assert (bars(by_line), by_line.warnings) == (bars(whole), whole.warnings)
    return whole


def refusal(content, **options):
    messages = set()
    for size in _BLOCK_SIZES:
        with pytest.raises(PriceFileError) as caught:
            _read(content, size, options)
        messages.add(str(caught.value))
    assert len(messages) == 1
    return messages.pop()


def bars(reading):
    return [tuple(each.bar(row).values()) for each in reading.series for row in range(len(each))]


def lines(*texts):
    return "\n".join(texts) + "\n"


def _read(content, block_size, options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    with mock.patch.object(delimited, "BLOCK_CHARACTERS", block_size):
        return read_prices(file, symbol="ABC", **options)
