"""A Parquet file, a batch of rows at a time. Its names count as line 1."""

from importlib.util import find_spec
from typing import Any, BinaryIO

from streamcp.files.sources.cells import cell_of
from streamcp.files.sources.table import Grid, Rows

# The last byte starts a page or the footer. It tells Parquet from text whose first column happens
# to be called PAR1.
SIGNATURES = b"PAR1\x15", b"PAR1\x26"
BATCH_ROWS = 4096


def read(binary: BinaryIO, name: str) -> Grid:
    if find_spec("pyarrow") is None:
        raise ValueError(f"{name} is a Parquet file: install streamcp's `parquet` extra")
    return Grid(_rows(binary, name), True)


def _rows(binary: BinaryIO, name: str) -> Rows:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file, line = ParquetFile(binary), 2
        # pandas stores an index without a name under this one.
        names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
        yield 1, names
        for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
            columns = [_cells(*pair) for pair in zip(batch.columns, names, strict=True)]
            yield from enumerate(map(list, zip(*columns, strict=True)), start=line)
            line += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(
            f"{name} is a Parquet file that is damaged or cut short: {error}"
        ) from None


def _cells(column: Any, name: str) -> list[str]:
    import pyarrow

    # A narrow float is read as the decimal that it prints as: 0.3, and not 0.30000001.
    if pyarrow.types.is_float32(column.type):
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    elif pyarrow.types.is_timestamp(column.type):  # Python's times end at microseconds.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    try:
        return [*map(cell_of, column.to_pylist())]
    except ValueError as error:
        raise ValueError(f"column {name!r}: {error}") from None
