"""A Parquet file or a folder of them, a batch of rows at a time. The names count as line 1."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from streamcp.files.sources.block import TextColumn, Vocabulary
from streamcp.files.sources.cells import Unreadable, cell_of
from streamcp.files.sources.text_table import Columnar, Piece

# The last byte starts a page or the footer. It tells Parquet from text whose first column happens
# to be called PAR1.
SIGNATURES = b"PAR1\x15", b"PAR1\x26"
BATCH_CELLS = 500_000
SAMPLE_CELLS = 10_000
MIN_ROWS = 100

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()  # noqa: SIM905
# numpy's units for pandas' frequencies, as those are spelled now and as they were.
_UNITS = {"M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}


class Folder:
    """The parts of one table, as Spark or Dask write them. A folder `shop=a` gives a column."""

    is_stored = True
    on_quiet: Callable[[], None] | None = None

    def __init__(self, path: Path) -> None:
        files = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        parts = (file for file in files if not any(n.startswith(("_", ".")) for n in file.parts))
        self._path = path
        self._parts = sorted(parts, key=_by_number)
        if not self._parts:
            raise ValueError(f"{path} is a folder with no Parquet file in it")
        self._sizes = [(path / part).stat().st_size for part in self._parts]
        self._n_read = 0

    @property
    def kilobytes(self) -> tuple[int, int]:
        return sum(self._sizes[: self._n_read]) // 1000, sum(self._sizes) // 1000

    def pieces(self) -> Generator[Piece, None, None]:
        """The lines count on from part to part."""
        names: list[str] = []
        line = 2
        for part in self._parts:
            keys = dict(_partition(name) for name in part.parts[:-1] if "=" in name)
            with (path := self._path / part).open("rb") as binary:
                if not binary.peek(8).startswith(SIGNATURES):
                    raise ValueError(f"{path} is no Parquet file, and a folder may hold only those")
                stored, batches = _read(binary, str(path), line)
                keys = {name: value for name, value in keys.items() if name not in stored}
                titles = [*stored, *keys]
                if not names:
                    names = titles
                    yield iter([(1, names)])
                if odd := sorted(set(names) ^ set(titles)):
                    raise ValueError(f"only one of {path} and the first part has {odd[0]!r}")
                for lines, columns in batches:
                    zeros = np.zeros(len(lines), np.int64)
                    columns += [TextColumn(Vocabulary([value]), zeros) for value in keys.values()]
                    yield Columnar(lines, [columns[titles.index(name)] for name in names])
                    line += len(lines)
            self._n_read += 1


def pieces(binary: BinaryIO, name: str) -> Iterator[Piece]:
    names, batches = _read(binary, name, 2)
    yield iter([(1, names)])
    yield from batches


def _read(binary: BinaryIO, name: str, line: int) -> tuple[list[str], Iterator[Columnar]]:
    """The names, and the rows from this line on. The first piece is small, to serve as a sample."""
    from pyarrow.parquet import ParquetFile

    with _naming_damage(name):
        file = ParquetFile(binary)
    # pandas stores an index without a name under this one.
    names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]

    def batches(line: int) -> Iterator[Columnar]:
        n_rows = max(BATCH_CELLS // len(names), MIN_ROWS)
        with _naming_damage(name):
            for batch in file.iter_batches(n_rows, columns=names, use_threads=False):
                n_sampled = max(SAMPLE_CELLS // len(names), MIN_ROWS) if line == 2 else 0
                for part in filter(len, (batch[:n_sampled], batch[n_sampled:])):
                    columns = map(_text_column, part.columns, part.schema)
                    yield Columnar(line + np.arange(len(part)), list(columns))
                    line += len(part)

    return names, batches(line)


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(
            f"{name} is a Parquet file that is damaged or cut short: {error}"
        ) from None


def _text_column(column: Any, field: Any) -> TextColumn:
    import pyarrow as pa

    from streamcp.files.sources.formats import arrow

    if frequency := _frequency(field):
        return TextColumn.of(_starts(getattr(column, "storage", column).to_pylist(), frequency))
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_float32(kind):  # It is the decimal that it prints as: 0.3, not 0.30000001.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(kind):  # Python's times end at microseconds.
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif kind in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.string())
    elif not (pa.types.is_integer(kind) or kind in (pa.float64(), pa.date32())):
        return TextColumn.of(map(cell_of, column.to_pylist()))
    return arrow.text_column(column)


def _frequency(field: Any) -> str | None:
    """That of a column of pandas' periods. pyarrow knows their type only once pandas has run."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(field.metadata.get(b"ARROW:extension:metadata", "{}")).get("freq"))
    return None


def _starts(ordinals: list[int | None], frequency: str) -> list[str]:
    """Periods are stored as their number since 1970. A frequency may say where they end."""
    kind, _, end = frequency.lstrip("0123456789").partition("-")
    if kind in ("Y", "A", "Q") and end in _MONTHS:
        unit = "M"
        length = 3 if kind == "Q" else 12
        shift = _MONTHS.index(end) - 11
    elif kind == "W" and end in _WEEKDAYS:
        unit = "D"
        length = 7
        shift = _WEEKDAYS.index(end) - 10
    elif kind in _UNITS:
        unit = _UNITS[kind]
        length = 1
        shift = 0
    else:
        cause = f"periods of {frequency!r:.20} are not read: store them as timestamps"
        return [Unreadable(cause)] * len(ordinals)
    counts = np.array([ordinal or 0 for ordinal in ordinals], np.int64) * length + shift
    starts = counts.astype(f"M8[{unit}]").tolist()
    return ["" if n is None else cell_of(start) for n, start in zip(ordinals, starts, strict=True)]


def _partition(folder: str) -> tuple[str, str]:
    name, _, value = folder.partition("=")
    return unquote(name), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)


def _by_number(part: Path) -> str:
    """So that `part.2` comes before `part.10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(part))
