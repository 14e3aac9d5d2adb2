"""Rows in the order of play: by time, and with a long table's quantiles side by side."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from streamcp.audit.horizons import Lead
from streamcp.terminal.audit.reading import AuditedRow
from streamcp.terminal.audit.spool import Spool


class Docket:
    """Holds the rows in a temporary file, and notes what only the whole table can show.

    Attributes:
        leads, levels: all that differ.
    """

    def __init__(self, spool: Spool, rows: Iterable[AuditedRow]) -> None:
        self._spool = spool
        self.leads = set[Lead]()
        self.levels = set[float]()
        for position, row in enumerate(rows):
            spool.add(position, tuple(row), row.lead.time if row.lead else position)
            if row.lead:
                self.leads.add(row.lead)
            if row.level:
                self.levels.add(row.level)

    def rounds(self) -> Iterator[list[AuditedRow]]:
        for _, items in groupby(self._spool.by_rank(), lambda item: item[0]):
            yield [AuditedRow(*flat) for _, _, flat in items]


def side_by_side(rows: Iterable[AuditedRow], levels: Sequence[float]) -> list[AuditedRow]:
    """One row for each forecast of a long table. A level that comes again starts another."""
    places = {level: j for j, level in enumerate(levels)}
    rows = [row for row in rows if row.level in places]
    naming = _naming_cells(rows)
    n_seen = Counter[Hashable]()
    whole: dict[Hashable, AuditedRow] = {}
    for row in rows:
        key = row.lead, row.label, *row.features.items(), *(row.others[k] for k in naming)
        n_seen[key, row.level] += 1
        if (forecast := (key, n_seen[key, row.level])) not in whole:
            blank = [math.nan] * len(levels)
            whole[forecast] = row._replace(forecasts=blank, rivals=blank * len(row.rivals))
        joined = whole[forecast]
        j = places[row.level or 0]
        joined.forecasts[j : j + 1] = row.forecasts
        joined.rivals[j : j + len(row.rivals)] = row.rivals
    return list(whole.values())


def _naming_cells(rows: list[AuditedRow]) -> list[int]:
    """Which of the other cells name a forecast, as a place does and a row's number does not.

    Such a column has no value that it lacks at the commonest level.
    """
    usual = Counter(row.level for row in rows).most_common(1)
    everywhere = zip(*(row.others for row in rows), strict=True)
    there = zip(*(row.others for row in rows if row.level == usual[0][0]), strict=True)
    pairs = enumerate(zip(everywhere, there, strict=True))
    return [k for k, (values, usual_values) in pairs if set(values) == set(usual_values)]
