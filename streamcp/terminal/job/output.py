"""A line of output for each of a job's replies."""

import datetime as dt
import math
from collections.abc import Iterator

import numpy as np

from streamcp.data.times import DAY, as_datetime
from streamcp.files.results import JsonLinesWriter, ResultWriter, Value
from streamcp.files.sources.batch import Batch
from streamcp.files.sources.cells import fold
from streamcp.files.sources.reader import TableReader
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.terminal.job.options import OutputOptions
from streamcp.terminal.options import split_lists
from streamcp.terminal.whole_lines import WholeLines
from streamcp.uncertainty.batch import column_names

OUR_COLUMNS = "forecast", "lower", "upper", "label", "covered", "p_value", "alarm"

Copied = tuple[Value, ...]  # A row's kept cells, its id's cells, and its offset from UTC.


class Output:
    """The kept columns, ours, the id's and the quantiles, in that order. It writes the header."""

    def __init__(
        self, options: OutputOptions, reader: TableReader, *, with_status: bool = False
    ) -> None:
        self.levels = options.levels
        self._with_status = with_status
        self._form = reader.form if options.origins else None
        if options.origins and not reader.form.time:
            raise ValueError("--origins needs --time")
        kept = [reader.find(name) for name in split_lists(options.keep, reader.names.__contains__)]
        self._copied = [*kept, *(name for name in reader.form.id_columns if name not in kept)]
        self._n_kept = len(kept)
        later = [*column_names(np.array(self.levels))[3:], *["status"] * with_status]
        later += ["origin"] * options.origins
        titles = [
            f"input {name}" if name.casefold() in (*OUR_COLUMNS, *later) else name
            for name in self._copied
        ]
        names = [*titles[: len(kept)], *OUR_COLUMNS, *titles[len(kept) :], *later]
        self._writer = (JsonLinesWriter if options.json else ResultWriter)(WholeLines(), names)

    def turn_to(self, reader: TableReader) -> None:
        """A further table may spell the kept columns otherwise, or lack them."""
        spelled = {fold(name): name for name in reader.names}
        self._copied = [
            name if name in reader.names else spelled.get(fold(name), name) for name in self._copied
        ]

    def copied(self, batch: Batch) -> list[Copied]:
        return list(zip(*map(batch.texts, self._copied), batch.table.offsets.tolist(), strict=True))

    def write(self, copied: list[Copied], replies: Replies) -> None:
        self._writer.write_rows(self._lines(copied, replies))

    def _lines(self, copied: list[Copied], replies: Replies) -> Iterator[list[Value]]:
        columns = (
            *(replies.numbers[:, :3], replies.labels, replies.p_values, replies.alarms),
            *(replies.quantiles, replies.statuses, replies.times - replies.spans),
        )
        for (*cells, offset), *said in zip(copied, *(c.tolist() for c in columns), strict=True):
            (forecast, lower, upper), label, p_value, alarm, quantiles, status, origin = said
            is_judged = forecast == forecast and label == label
            covered = lower <= label <= upper if is_judged else None
            ours = map(_known, (forecast, lower, upper, label, covered, p_value, alarm))
            line = [*cells[: self._n_kept], *ours, *cells[self._n_kept :], *map(_known, quantiles)]
            line += [status] * self._with_status
            if self._form:
                line.append(_origin(origin, offset, self._form.is_dated is not False))
            yield line


def _known(value: Value) -> Value:
    return value if value == value else None


def _origin(wall: float, offset: float, is_dated: bool) -> Value:
    """In the zone of the row's time, if that has one."""
    if not math.isfinite(wall):
        return None
    if not is_dated:
        return round(wall / DAY)
    zone = None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
    return str(as_datetime(wall).replace(tzinfo=zone))
