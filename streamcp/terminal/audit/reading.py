"""Which columns an audit reads, and their values in blocks of rounds."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns import Columns, OutOfBounds
from streamcp.files.sources.table import Record, Table
from streamcp.terminal.console import warn
from streamcp.terminal.options import TableOptions, split_names

BLOCK = 4096
USUAL_TARGET = "label"
# In the output of `predict` and `learn`, these columns are computed from the label.
FROM_THE_LABEL = ("label", "covered", "p_value", "alarm", "status")
_SEEN_BEFORE = ("repeated", "changed")


class AuditedColumns(NamedTuple):
    """Columns as the table spells them. The unused are those that could have been features."""

    label: str
    forecast: str
    rival: str | None
    features: list[str]
    unused: list[str]


class AuditedRow(NamedTuple):
    forecast: float | None
    rival: float | None
    label: float | None
    features: Row


def choose_roles(
    table: Table,
    options: TableOptions,
    forecast: str | None,
    quantile: float | None,
    against: str | None,
    features: Sequence[str],
    all_features: bool,
) -> AuditedColumns:
    """Find the columns of the label, the forecast, the rival and the features.

    A column is a feature only if the user says so, since a table cannot show when its values became
    known.
    """

    def find(names: Sequence[str]) -> list[str]:
        return [table.find(name) for name in split_names(names, table)]

    label, dropped = table.find(options.target or USUAL_TARGET), find(options.drop)
    usual = "forecast" if quantile is None else f"q{quantile:g}"
    if forecast is None and not {usual, "forecast"} & set(map(fold, table.names)):
        raise ValueError("name the forecasts' column with --forecast")
    own = table.find(forecast or (usual if usual in map(fold, table.names) else "forecast"))
    rival = None if against is None else table.find(against)
    if label in (own, rival) or own == rival:
        raise ValueError("--target, --forecast and --against need different columns")
    if re.fullmatch(r"q0\.\d+", own) and float(own[1:]) != quantile:
        warn(f"{own!r} looks like a quantile: if it is one, give --quantile {own[1:]}")

    is_ours = {"covered", "lower", "upper"} <= set(table.names)
    leaks = {label, *(FROM_THE_LABEL if is_ours else ())}
    usable = [name for name in table.names if name not in (*leaks, *dropped, own)]
    chosen = usable if all_features else list(dict.fromkeys(find(features)))
    for name in (own, rival, *chosen):
        if name in leaks:
            raise ValueError(f"{name!r} was not known before the label, so it cannot be used")
        if name in dropped:
            raise ValueError(f"the audit needs the column {name!r}, which --drop leaves out")
    return AuditedColumns(
        label, own, rival, chosen, [name for name in usable if name not in chosen]
    )


class Reader:
    """Treats a forecast outside the bounds as the table's options treat such a label."""

    def __init__(
        self,
        columns: Columns,
        roles: AuditedColumns,
        bounds: LabelRange,
        out_of_bounds: OutOfBounds,
    ) -> None:
        self._columns, self._roles = columns, roles
        self._bounds, self._out_of_bounds = bounds, out_of_bounds
        # Only the needed columns are read, so that a fault in another one does not stop the audit.
        columns.keep_only({roles.label, roles.forecast, roles.rival, *roles.features})
        self._unseen = dict.fromkeys(roles.features)
        self._n_rows = self._n_outside = self.line = 0

    def blocks(self, table: Table) -> Iterator[list[AuditedRow]]:
        """The rows in blocks. Those that `learn` had seen before are left out, as no evidence."""
        is_learned = {"covered", "lower", "status"} <= set(table.names)
        records = (r for r in table if not is_learned or r.cells["status"] not in _SEEN_BEFORE)
        rounds = map(self._read, records)
        while block := list(islice(rounds, BLOCK)):
            yield block

    def conclude(self, n_labelled: int) -> None:
        """Say what was left out, or refuse a table of which nothing is left."""
        label, forecast = self._roles.label, self._roles.forecast
        if not n_labelled:
            raise ValueError(f"no row has both a label in {label!r} and a number in {forecast!r}")
        if n_left_out := self._n_rows - n_labelled:
            warn(
                f"left out {n_left_out:,} of {self._n_rows:,} rows, for want of a label or forecast"
            )
        if self._n_outside:
            warn(
                f"labels outside the bounds: {self._n_outside:,}. Without their true values, even "
                "honest forecasts may fail: widen --bounds if you can"
            )
        if self._unseen:
            warn(f"not used, since they hold dates or nothing: {', '.join(self._unseen)}")

    def _read(self, record: Record) -> AuditedRow:
        reading = self._columns.read(record, self._out_of_bounds)
        self._columns.accept(reading)
        self.line, row, roles = record.line, reading.row, self._roles
        self._n_rows += 1
        self._n_outside += reading.out_of_bounds
        self._unseen = {name: None for name in self._unseen if name not in row}
        forecast, rival = (self._forecast(row, name) for name in (roles.forecast, roles.rival))
        return AuditedRow(
            forecast, rival, reading.label, {n: row[n] for n in roles.features if n in row}
        )

    def _forecast(self, row: Row, name: str | None) -> float | None:
        value, place = row.get(name), f"line {self.line}, column {name!r}"
        if isinstance(value, str):
            raise ValueError(
                f"{place}: the forecast {value!r:.60} is not a number: correct it, or name it with "
                "--missing"
            )
        if value is None or self._bounds.clip(value) == value:
            return value
        if self._out_of_bounds == "error":
            is_percent = tuple(self._bounds) == (0, 1) and 2 <= value <= 100
            raise ValueError(
                f"{place}: the forecast {value:.15g} is outside the bounds {self._bounds}: "
                + "give chances as shares and not per cent, " * is_percent
                + "widen --bounds, or use --out-of-bounds clip or skip"
            )
        return self._bounds.clip(value) if self._out_of_bounds == "clip" else None
