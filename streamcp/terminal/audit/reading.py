"""A table's records as the rows of an audit."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streamcp.audit.horizons import Lead
from streamcp.data.cells import Row
from streamcp.files.sources.cells import fold, tidy
from streamcp.files.sources.columns import Columns, OutOfBounds
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.numerals import parse_numeral
from streamcp.files.sources.table import Record, Table
from streamcp.terminal.audit.roles import AuditedColumns, id_columns, is_from_job, named
from streamcp.terminal.audit.times import Moment, TimeReader, instant_of
from streamcp.terminal.console import warn

BLOCK = 4096
_SEEN_BEFORE = ("repeated", "revised")
_OTHER_OUTPUTS = ("point", "mean", "median", "cdf", "pmf", "sample")
_INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}


class AuditedRow(NamedTuple):
    """In a long table it holds one quantile, and `others` has the cells that may name it."""

    forecasts: list[float]
    rivals: list[float]
    label: float | None
    features: Row
    time: Moment | None = None
    lead: Lead | None = None
    level: float | None = None
    others: tuple[str, ...] = ()


class Reader:
    """Treats a forecast outside the bounds as the table's options treat such a label.

    Attributes:
        line: the last that was read.
    """

    def __init__(
        self,
        table: Table,
        columns: Columns,
        roles: AuditedColumns,
        out_of_bounds: OutOfBounds,
        date_order: DateOrder | None,
    ) -> None:
        self._table, self._columns, self._roles = table, columns, roles
        self._out_of_bounds = out_of_bounds
        # Only the needed columns are read, so that a fault in another one does not stop the audit.
        said = *roles.forecasts, *roles.rivals, roles.level_column
        columns.keep_only({roles.label, *said, *roles.features})
        self._times = TimeReader(roles.timing.time, date_order)
        self._origins: TimeReader | None = None
        self._unseen = dict.fromkeys(roles.features)
        self._n_outside = self._n_without_level = self.line = 0

    def new_records(self, records: Iterable[Record]) -> Iterator[Record]:
        """Each round of `learn` once, and none of what a hub has besides its quantiles."""
        names = self._table.names
        is_learned = is_from_job(self._table) and "status" in names
        naming, seen = [*id_columns(self._table), "forecast"], set[int]()
        kind = named(names, ["output_type", "type"]) if self._roles.level_column else None
        for record in records:
            if is_learned:
                status, round = record.cells["status"], hash(tuple(map(record.cells.get, naming)))
                if status == "changed" or (status in _SEEN_BEFORE and round in seen):
                    continue
                seen.add(round)
            if kind is None or fold(record.cells[kind]) not in _OTHER_OUTPUTS:
                yield record

    def read(self, record: Record) -> AuditedRow:
        roles, self.line = self._roles, record.line
        finite, ends = without_infinite_ends(record, roles)
        reading = self._columns.read(finite, self._out_of_bounds)
        self._columns.accept(reading)
        row: Row = reading.row | ends
        self._n_outside += reading.out_of_bounds
        self._unseen = {name: None for name in self._unseen if name not in row}
        forecasts, rivals = (
            [self._forecast(row, name) for name in names]
            for names in (roles.forecasts, roles.rivals)
        )
        if roles.has_interval and forecasts[-2] > forecasts[-1]:
            lower, upper = roles.forecasts[-2:]
            raise ValueError(f"line {self.line}: {lower!r} is above {upper!r}")
        features = {name: reading.row[name] for name in roles.features if name in reading.row}
        found = AuditedRow(forecasts, rivals, reading.label, features)
        if roles.timing.time:
            time = self._times.read(record, self._table)
            found = found._replace(time=time, lead=self._lead(record, instant_of(time)))
        if roles.level_column:
            others = tuple(record.cells.get(name, "") for name in roles.unused)
            found = found._replace(level=self._level(row.get(roles.level_column)), others=others)
            self._n_without_level += found.level is None
        return found

    def conclude(self, n_labelled: int, n_rows: int) -> None:
        """Say what was left out, or refuse a table of which nothing is left."""
        label, forecast = self._roles.label, self._roles.forecast_name
        if not n_labelled:
            raise ValueError(f"no row has both a label in {label!r} and a number in {forecast!r}")
        if n_left_out := n_rows - n_labelled:
            warn(f"left out {n_left_out:,} of {n_rows:,} rows, for want of a label or forecast")
        if self._n_without_level:
            level_column = self._roles.level_column
            warn(
                f"rows left out, for want of a level in {level_column!r}: {self._n_without_level:,}"
            )
        if self._n_outside:
            warn(
                f"labels outside the bounds: {self._n_outside:,}. Without their true values, even "
                "honest forecasts may fail: widen --bounds if you can"
            )
        if self._unseen:
            warn(f"not used, since they hold dates or nothing: {', '.join(self._unseen)}")

    def _forecast(self, row: Row, name: str) -> float:
        value, bounds = row.get(name), self._columns.bounds
        place = f"line {self.line}, column {name!r}"
        if isinstance(value, str):
            raise ValueError(
                f"{place}: the forecast {value!r:.60} is not a number: correct it, or name it with "
                "--missing"
            )
        if value is None or bounds.clip(value) == value or math.isinf(value):
            return math.nan if value is None else bounds.clip(value)
        if self._out_of_bounds == "error":
            is_percent = tuple(bounds) == (0, 1) and 2 <= value <= 100
            raise ValueError(
                f"{place}: the forecast {value:.15g} is outside the bounds {bounds}: "
                + "give chances as shares and not per cent, " * is_percent
                + "widen --bounds, or use --out-of-bounds clip or skip"
            )
        return bounds.clip(value) if self._out_of_bounds == "clip" else math.nan

    def _level(self, value: object) -> float | None:
        if value is None or (isinstance(value, float) and 0 < value < 1):
            return None if value is None else round(value, 12)  # As in 0.15000000000000002.
        raise ValueError(
            f"line {self.line}, column {self._roles.level_column!r}: a quantile's level lies "
            f"between 0 and 1, unlike {value!r:.60}"
        )

    def _lead(self, record: Record, time: float) -> Lead:
        _, origin_name, horizon_name, is_issue = self._roles.timing
        origin, horizon = None, None
        if origin_name and tidy(record.cells.get(origin_name, "")):
            self._origins = self._origins or self._times.beside(origin_name)
            origin = instant_of(self._origins.read(record, self._table))
            if origin >= time and not (is_issue or is_from_job(self._table)):
                raise ValueError(
                    f"line {self.line}, column {origin_name!r}: the origin is not before the time"
                )
            origin = math.nextafter(origin, -math.inf) if is_issue else origin
        elif origin_name:
            origin = -math.inf
        if horizon_name:
            text = tidy(record.cells.get(horizon_name, ""))
            numeral = parse_numeral(text)
            if origin is None and not (numeral and math.isfinite(numeral.value)):
                raise ValueError(
                    f"line {self.line}, column {horizon_name!r}: {text!r:.60} is no number of "
                    "steps: name the origins' column with --origin, or --drop this one"
                )
            is_number = numeral and math.isfinite(numeral.value)
            horizon = numeral.value if numeral and is_number else text
        return Lead(time, origin, horizon)


def without_infinite_ends(record: Record, roles: AuditedColumns) -> tuple[Record, dict[str, float]]:
    """The record with those cells blank, and their values. An unbounded model starts so."""
    names = () if roles.is_mean else (*roles.forecasts, *roles.rivals)
    cells = ((name, record.cells.get(name, "").strip().lower()) for name in names)
    ends = {name: float(text) for name, text in cells if text in _INFINITIES}
    return record._replace(cells=record.cells | dict.fromkeys(ends, "")) if ends else record, ends
