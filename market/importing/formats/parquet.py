"""Reads a Parquet file in batches."""

from contextlib import ExitStack
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from market.importing import limits
from market.importing.errors import PriceFileError, check_size, too_many_rows
from market.importing.formats.source import Source, as_line, as_text, scratch_file

_BATCH_CELLS = 2**19
# Longer than any time, number or symbol, so that a cell which was cut is still refused.
_LONGEST_TEXT = 100


def open_parquet(file: BinaryIO, stack: ExitStack) -> Source:
    table = scratch_file(stack)
    try:
        _write(file, table)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise PriceFileError("The Parquet file is damaged or cut short. Save it again.") from error
    return Source(as_text(table), first_line=0, points_are_decimal=True)


def _write(file: BinaryIO, table: BinaryIO) -> None:
    whole = pyarrow.parquet.ParquetFile(file)
    about = whole.metadata
    if about.num_rows > limits.MAX_BARS:
        raise too_many_rows()
    check_size(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
    names = [field.name for field in whole.schema_arrow if _is_plain(field.type)]
    if not names:
        raise PriceFileError("The Parquet file has no column of times or numbers.")
    # As dictionaries, so that a long text which every row repeats is held once.
    reader = pyarrow.parquet.ParquetFile(file, metadata=about, read_dictionary=names)
    table.write(as_line(names).encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for batch in reader.iter_batches(max(1, _BATCH_CELLS // len(names)), columns=names):
        text = pa.BufferOutputStream()
        columns = [_writable(column) for column in batch.columns]
        pyarrow.csv.write_csv(pa.record_batch(columns, batch.schema.names), text, options)
        table.write(text.getvalue())
        check_size(table.tell())


def _is_plain(kind: Any) -> bool:
    return not (pa.types.is_nested(kind) or pa.types.is_fixed_size_binary(kind))


def _writable(column: Any) -> Any:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _writable(column.dictionary).take(column.indices)
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit, "UTC" if kind.tz else None))
    if pa.types.is_floating(kind):
        # Arrow would write an epoch in milliseconds as 1.7e+12.
        is_whole = pc.all(
            pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 9e18))
        )
        return column.cast(pa.int64()) if is_whole.as_py() else column
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    text = pc.utf8_slice_codeunits(column.cast(pa.string()), 0, _LONGEST_TEXT)
    return pc.replace_substring_regex(text, '[\t\r\n"]', " ")
