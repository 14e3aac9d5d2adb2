"""A line of output for each of the ledger's replies."""

import math

import numpy as np

from streamcp.data.times import DAY, as_datetime
from streamcp.files.results import JsonLinesWriter, ResultWriter, Value
from streamcp.files.sources.cells import fold
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.reader import TableReader
from streamcp.job.entries import Reply
from streamcp.terminal.job.feed import Feed
from streamcp.terminal.job.options import OutputOptions
from streamcp.terminal.options import split_lists
from streamcp.terminal.whole_lines import WholeLines
from streamcp.uncertainty.batch import column_names

OUR_COLUMNS = "forecast", "lower", "upper", "label", "covered", "p_value", "alarm"


class Output:
    """The kept columns, ours, the id's and the quantiles, in that order. It writes the header."""

    def __init__(self, options: OutputOptions, feed: Feed, *, with_status: bool = False) -> None:
        table, form = feed.reader, feed.reader.form
        id, self._level = form.id_columns, feed.state.model.confidence_level
        self.levels, self._with_status = options.levels, with_status
        kept = [table.find(name) for name in split_lists(options.keep, table.names.__contains__)]
        self.copied, self._n_kept = [*kept, *(n for n in id if n not in kept)], len(kept)
        later = [*column_names(np.array(self.levels))[3:], *["status"] * with_status]
        later += ["origin"] * options.origins
        if options.origins and not form.time:
            raise ValueError("--origins needs --time")
        self._times = form if options.origins else None
        titles = [
            f"input {name}" if name.casefold() in (*OUR_COLUMNS, *later) else name
            for name in self.copied
        ]
        names = [*titles[: len(kept)], *OUR_COLUMNS, *titles[len(kept) :], *later]
        self._writer = (JsonLinesWriter if options.json else ResultWriter)(WholeLines(), names)

    def turn_to(self, table: TableReader) -> None:
        """A further table may spell the kept columns otherwise, or lack them."""
        spelled = {fold(name): name for name in table.names}
        self.copied = [
            name if name in table.names else spelled.get(fold(name), name) for name in self.copied
        ]

    def line(self, copied: list[Value], reply: Reply) -> list[Value]:
        label, (_, status, issued, alarm) = reply.entry.label, reply
        said: list[Value] = [None, None, None, label, None, None, alarm]
        if issued:
            said[:3] = issued.ends
        if issued and label is not None:
            said[4:6] = issued.covers(label), issued.p_value(label, self._level)
        quantiles = [issued.quantile(level) if issued else None for level in self.levels]
        kept, id = copied[: self._n_kept], copied[self._n_kept :]
        origin = [_origin(reply, self._times)] if self._times else []
        return [*kept, *said, *id, *quantiles, *[status] * self._with_status, *origin]

    def write(self, line: list[Value]) -> None:
        self._writer.write(line)


def _origin(reply: Reply, times: TimeForm) -> Value:
    """In the zone of the row's time, if that has one."""
    record, time = reply.issued and reply.issued.record, reply.entry.row.get(times.time[0])
    if record is None or not math.isfinite(origin := record["time"] - record["horizon"]):
        return None
    if times.is_dated is False:
        return round(origin / DAY)
    return str(as_datetime(float(origin)).replace(tzinfo=getattr(time, "tzinfo", None)))
