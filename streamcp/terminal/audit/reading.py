"""A table's records as the rows of an audit."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamcp.audit.horizons import Lead
from streamcp.data.cells import Row
from streamcp.files.sources.block import TextBlock, TextColumn, Vocabulary
from streamcp.files.sources.cells import fold, tidy
from streamcp.files.sources.columns import Columns, OutOfBounds
from streamcp.files.sources.columns.passes import drafts
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.numerals import parse_numeral
from streamcp.files.sources.text_table import TextTable
from streamcp.files.sources.time_reader import TimeReader
from streamcp.terminal.audit.records import Record, records_of
from streamcp.terminal.audit.roles import AuditedColumns, id_columns, is_from_job, named
from streamcp.terminal.audit.times import Moment, instant_of, moment_in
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
        table: TextTable,
        columns: Columns,
        roles: AuditedColumns,
        out_of_bounds: OutOfBounds,
        date_order: DateOrder | None,
    ) -> None:
        self._table = table
        self._columns = columns
        self._roles = roles
        self._out_of_bounds = out_of_bounds
        # Only the needed columns are read, so that a fault in another one does not stop the audit.
        said = *roles.forecasts, *roles.rivals, roles.level_column
        columns.keep_only({roles.label, *said, *roles.features}, table)
        form = TimeForm(roles.timing.time, date_order=date_order)
        self._times = TimeReader(form, table, years_are_steps=True)
        self._origins: TimeReader | None = None
        self._unseen = dict.fromkeys(roles.features)
        self._rounds: set[int] = set()
        self._n_outside = self._n_without_level = self.line = 0

    def rows(
        self, blocks: Iterable[TextBlock], watchers: Iterable[Callable[[Record], None]]
    ) -> Iterator[AuditedRow]:
        """Each watcher sees each row's text before it is read."""
        written: deque[TextBlock] = deque()

        def finite() -> Iterator[TextBlock]:
            for block in filter(len, map(self._new_rows, blocks)):
                written.append(block)
                yield without_infinite_ends(block, self._roles)

        for draft in drafts(self._table, self._columns, self._out_of_bounds, blocks=finite()):
            values = self._columns.accept(draft)
            self._n_outside += int(values.is_outside.sum())
            for record, found in zip(records_of(written.popleft()), values.rows(), strict=False):
                for watch in watchers:
                    watch(record)
                yield self._read(record, *found)

    def _new_rows(self, block: TextBlock) -> TextBlock:
        """Each round of `learn` once, and none of what a hub has besides its quantiles."""
        names = self._table.names
        if is_from_job(self._table) and "status" in names:
            naming = [*id_columns(self._table), "forecast"]
            block = block[np.array([self._is_new(r, naming) for r in records_of(block)], np.bool_)]
        if self._roles.level_column and (kind := named(names, ["output_type", "type"])):
            kinds, _, codes = block.column(kind).distinct()
            block = block[np.array([fold(k) not in _OTHER_OUTPUTS for k in kinds], np.bool_)[codes]]
        return block

    def _is_new(self, record: Record, naming: list[str]) -> bool:
        status = record.cell("status")
        round = hash(tuple(map(record.cell, naming)))
        if status == "changed" or (status in _SEEN_BEFORE and round in self._rounds):
            return False
        self._rounds.add(round)
        return True

    def _read(self, record: Record, values: dict[str, Any], label: float | None) -> AuditedRow:
        roles = self._roles
        self.line = record.line
        cells = ((name, record.cell(name)) for name in _unbounded(roles))
        row: Row = values | {name: float(cell) for name, cell in cells if _is_infinite(cell)}
        self._unseen = {name: None for name in self._unseen if name not in row}
        forecasts, rivals = (
            [self._forecast(row, name) for name in names]
            for names in (roles.forecasts, roles.rivals)
        )
        if roles.has_interval and forecasts[-2] > forecasts[-1]:
            lower, upper = roles.forecasts[-2:]
            raise ValueError(f"line {self.line}: {lower!r} is above {upper!r}")
        features = {name: values[name] for name in roles.features if name in values}
        found = AuditedRow(forecasts, rivals, label, features)
        if roles.timing.time:
            time = moment_in(record, self._times)
            found = found._replace(time=time, lead=self._lead(record, instant_of(time)))
        if roles.level_column:
            others = tuple(record.cells.get(name, "") for name in roles.unused)
            found = found._replace(level=self._level(row.get(roles.level_column)), others=others)
            self._n_without_level += found.level is None
        return found

    def conclude(self, n_labelled: int, n_rows: int) -> None:
        """Say what was left out, or refuse a table of which nothing is left."""
        label = self._roles.label
        forecast = self._roles.forecast_name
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
        value = row.get(name)
        bounds = self._columns.bounds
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
        origin = None
        horizon = None
        if origin_name and tidy(record.cells.get(origin_name, "")):
            if self._origins is None:  # They are written like the times.
                form = TimeForm((origin_name,))
                form.learn_from(self._times.form)
                self._origins = TimeReader(form, self._table, years_are_steps=True)
            origin = instant_of(moment_in(record, self._origins))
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


def without_infinite_ends(block: TextBlock, roles: AuditedColumns) -> TextBlock:
    """The block with those cells blank. An unbounded model starts so."""
    columns = dict(block.columns)
    for name in _unbounded(roles):
        texts, _, codes = block.column(name).distinct()
        finite = ["" if _is_infinite(text) else text for text in texts]
        columns[name] = TextColumn(Vocabulary(finite), codes)
    return TextBlock(block.lines, columns)


def _unbounded(roles: AuditedColumns) -> tuple[str, ...]:
    """The columns whose forecasts may be infinite."""
    return () if roles.is_mean else (*roles.forecasts, *roles.rivals)


def _is_infinite(cell: str) -> bool:
    return cell.strip().lower() in _INFINITIES
