"""Putting a job right: labels that are revised, and labels that are taken back."""

from collections.abc import Sequence

import numpy as np

from streamcp.forecasting.panel.engine import Panel
from streamcp.job.admission import rows_of
from streamcp.job.entries import Reply
from streamcp.job.ledger import Ledger


def revised(
    replies: Sequence[Reply], ledger: Ledger, panel: Panel, may_revise: bool
) -> list[Reply]:
    """The replies, once those that bring another label for a closed round have been acted on.

    The round keeps the label that it was judged by. A label that was taken back is put in again.
    """
    statuses = ("changed", "repeated", "forgotten") if may_revise else ("changed",)
    known = [i for i, r in enumerate(replies) if r.status in statuses and r.entry.label is not None]
    if not known:
        return list(replies)
    found, memory = list(replies), panel.memory
    rows = rows_of(own := [replies[i] for i in known], ledger, panel)
    labels = np.array([reply.entry.label for reply in own], np.float64)
    firsts = np.array([reply.issued and reply.issued.label for reply in own], np.float64)
    codes, (times, walls) = panel.histories.codes(rows.series), memory.times_of(rows)
    is_held = memory.labels_at(codes, times, labels) == labels
    is_new = np.zeros(len(own), np.bool_)
    if may_revise:
        is_new = memory.revise(codes, times, labels, firsts) | memory.restore(
            codes, times, walls, labels
        )
    for k, i in enumerate(known):
        if is_new[k]:
            found[i] = found[i]._replace(status="revised")
            page = ledger.book.page(ledger.book.positions.get(rows.series[k], -1))
            page.baseline.revise(walls.item(k), labels.item(k))
        elif is_held[k] and found[i].status == "changed":
            found[i] = found[i]._replace(status="repeated")
    return found
