"""A table, opened for a state: its rows as the ledger's entries."""

import datetime as dt
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from streamcp.data.cells import row_of
from streamcp.data.times import DAY, as_datetime
from streamcp.files.saved.state import State
from streamcp.files.sources.batch import Batch
from streamcp.files.sources.reader import Purpose, TableReader
from streamcp.job.entries import Entry
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.options import ModelOptions
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.job.settings import check_agreement, new_state, read_settings
from streamcp.terminal.options import TableOptions


class Feed(NamedTuple):
    reader: TableReader
    state: State
    labels_only: bool

    def rows(self, names: list[str]) -> Iterator[tuple[int, list[Any], Entry]]:
        """Each row's line, its cells in these columns, and its entry."""
        for batch in self.reader.batches():
            columns = [batch.texts(name) for name in names]
            has_texts = self.labels_only and batch.table.ids is not None
            texts = {name: batch.texts(name) for name in self.reader.names if has_texts}
            for i, line in enumerate(batch.lines.tolist()):
                entry = self._entry(batch, i)
                if has_texts:  # Its other cells may tell duplicates apart.
                    entry = entry._replace(dropped=tuple((n, c[i]) for n, c in texts.items()))
                yield line, [column[i] for column in columns], entry

    def _entry(self, batch: Batch, i: int) -> Entry:
        table, form = batch.table, self.reader.form
        row: dict[Any, Any] = {}
        if not (self.labels_only and table.ids is not None):
            row |= row_of(table.features.cells(i))
        if form.series and (form.series[0] in self.reader.names or not self.labels_only):
            row[form.series[0]] = table.keys[table.codes[i]]
        time, offset, label = table.times.item(i), table.offsets.item(i), table.labels.item(i)
        if not math.isnan(time):
            zone = None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
            moment = as_datetime(time).replace(tzinfo=zone)
            row[form.time[0]] = moment if table.is_dated else round(time / DAY)
        if table.ids is None:
            return Entry(row, None if math.isnan(label) else label, None, *batch.marks(i))
        return Entry(row, None if math.isnan(label) else label, table.ids[i])


@contextmanager
def open_feed(
    file: Path,
    options: TableOptions,
    keys: KeyOptions,
    wanted: ModelOptions,
    saved: State | None,
    *,
    labels_only: bool = False,
) -> Iterator[Feed]:
    """Nothing has been written yet."""
    if options.count:
        raise ValueError("--count is for `forecast`")
    purpose: Purpose = "labels" if labels_only else "rows"
    form, bounds = (saved.form, saved.model.bounds) if saved else (None, None)
    with open_reader(file, options, keys, form, bounds=bounds, purpose=purpose) as reader:
        if len(series := reader.form.series) > 1:
            raise ValueError(
                f"one column names the series, but {series[0]!r} and {series[1]!r} are no times: "
                "choose with --series, and leave out the other with --drop"
            )
        settings = read_settings(wanted, keys, reader)
        state = saved if saved and saved.form.columns else new_state(settings, reader, saved)
        state.form = reader.form
        check_agreement(settings, state)
        roles: Any = state.model.roles
        reader.claim(roles.group_by, roles.forecasts)
        yield Feed(reader, state, labels_only)
