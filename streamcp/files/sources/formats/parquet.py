"""A Parquet file or a folder of them, a batch of rows at a time. The names count as line 1."""

import json
import re
from collections.abc import Callable, Generator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from streamcp.files.sources.cells import cell_of
from streamcp.files.sources.table import Rows

# The last byte starts a page or the footer. It tells Parquet from text whose first column happens
# to be called PAR1.
SIGNATURES = b"PAR1\x15", b"PAR1\x26"
BATCH_ROWS = 4096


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
        self._path, self._parts = path, sorted(parts, key=_by_number)
        if not self._parts:
            raise ValueError(f"{path} is a folder with no Parquet file in it")
        self._sizes, self._n_read = [(path / part).stat().st_size for part in self._parts], 0

    @property
    def kilobytes(self) -> tuple[int, int]:
        return sum(self._sizes[: self._n_read]) // 1000, sum(self._sizes) // 1000

    def rows(self) -> Generator[tuple[int, list[str]], None, None]:
        """The lines count on from part to part."""
        names, line = list[str](), 1
        for part in self._parts:
            keys = dict(_partition(name) for name in part.parts[:-1] if "=" in name)
            with (path := self._path / part).open("rb") as binary:
                if not binary.peek(8).startswith(SIGNATURES):
                    raise ValueError(f"{path} is no Parquet file, and a folder may hold only those")
                own = rows(binary, str(path))
                _, stored = next(own)
                keys = {name: value for name, value in keys.items() if name not in stored}
                titles = [*stored, *keys]
                if not names:
                    yield line, (names := titles)
                if odd := sorted(set(names) ^ set(titles)):
                    raise ValueError(f"only one of {path} and the first part has {odd[0]!r}")
                order = [titles.index(name) for name in names]
                for _, cells in own:
                    cells += keys.values()
                    yield (line := line + 1), [cells[position] for position in order]
            self._n_read += 1


def rows(binary: BinaryIO, name: str) -> Rows:
    if find_spec("pyarrow") is None:
        raise ValueError(f"{name} is a Parquet file: install streamcp's `parquet` extra")
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file, line = ParquetFile(binary), 2
        # pandas stores an index without a name under this one.
        names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
        yield 1, names
        for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
            columns = [_cells(*pair) for pair in zip(batch.columns, batch.schema, strict=True)]
            yield from enumerate(map(list, zip(*columns, strict=True)), start=line)
            line += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(
            f"{name} is a Parquet file that is damaged or cut short: {error}"
        ) from None


def _cells(column: Any, field: Any) -> list[str]:
    import pyarrow

    # A narrow float is read as the decimal that it prints as: 0.3, and not 0.30000001.
    if pyarrow.types.is_float32(column.type):
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    elif pyarrow.types.is_timestamp(column.type):  # Python's times end at microseconds.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    try:
        if frequency := _frequency(field):
            return _starts(getattr(column, "storage", column).to_pylist(), frequency)
        return [*map(cell_of, column.to_pylist())]
    except ValueError as error:
        raise ValueError(f"column {field.name!r}: {error}") from None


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
        unit, length, shift = "M", 3 if kind == "Q" else 12, _MONTHS.index(end) - 11
    elif kind == "W" and end in _WEEKDAYS:
        unit, length, shift = "D", 7, _WEEKDAYS.index(end) - 10
    elif kind in _UNITS:
        unit, length, shift = _UNITS[kind], 1, 0
    else:
        raise ValueError(f"periods of {frequency!r:.20} are not read: store them as timestamps")
    counts = np.array([ordinal or 0 for ordinal in ordinals], np.int64) * length + shift
    starts = counts.astype(f"M8[{unit}]").tolist()
    return ["" if n is None else cell_of(start) for n, start in zip(ordinals, starts, strict=True)]


def _partition(folder: str) -> tuple[str, str]:
    name, _, value = folder.partition("=")
    return unquote(name), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)


def _by_number(part: Path) -> str:
    """So that `part.2` comes before `part.10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(part))
