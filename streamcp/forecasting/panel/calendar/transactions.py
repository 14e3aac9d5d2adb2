"""Transactions as they were observed, and the sum of each step, which is derived from them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.features import Features
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.table import Table
from streamcp.data.times import DAY, Duration, months_of
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.histories import ranges
from streamcp.forecasting.panel.profiles import Profiles

MAX_STEPS = 15_000_000  # Of all series, that one table may bring.
N_COMPARED = 30  # A step's first and last rows are compared with those of so many other steps.
# The last rows are stray if they are so few, after a gap of so many steps and times the longest.
MAX_STRAY, MIN_GAP, GAP_RATIO = 2, 7, 3
VOID = np.inf  # The label of a moment that was forgotten. Its step is not known.
MAX_ABSENT = 0.1  # Past this share of steps without a row, features that change are left out.
HOW_TO_ADD = "To add further rows of a time, give them together with its earlier ones, and revise"


class Transactions:
    """It keeps a row for each series and moment, with the sum of the labels that came for it.

    A step is finished once the rows reach as far into it as they do into the others. Only finished
    steps are summed, and those without a row count as 0. The rest wait for later rows.

    Attributes:
        rows: in the order of series and time. A step is not known if one of its labels is VOID, or
            if all are NaN.
        until: the time of the last step that has been summed.
        summed_until: up to this step, the rows are themselves the sums of whole steps.
        is_trickling: whether the rows of one moment have come one by one, so that more may follow.
        left_out: the features that the sums do without; None until the first table has come.
    """

    def __init__(self) -> None:
        self.rows = Table.bare([], np.zeros(0, np.int64), np.zeros(0))
        self.until = self.summed_until = -np.inf
        self.is_trickling = False
        self.left_out: list[Hashable] | None = None

    def with_table(
        self, table: Table, axis: Axis, *, revise: bool, adds: bool, is_anew: bool
    ) -> tuple["Transactions", Table, Table]:
        """Take in a table, but leave this object as it is.

        Args:
            adds: whether the rows are new for sure. Otherwise the table is taken to have all the
                rows of each of its moments, so that it may come again.
            is_anew: whether the step has changed, so that all steps are to be summed again.

        Returns:
            A copy with the table's rows, the steps that are new or may have changed, and the rows
            that bring another label for a moment.
        """
        times = np.floor(axis.times_of(table))
        periods = self.periods(times, axis)
        table = axis.moved(table, np.where(periods <= self.summed_until, periods, times))
        new = _added_up(table, axis)
        both = Table.joined([self.rows, new])
        both.positions = np.append(np.full(len(self.rows), -1), new.sources)
        both = replace(both, place=table.place, is_dated=table.is_dated, zone=table.zone)
        n_old = len(self.rows)
        times = axis.times_of(both)
        addresses = address(both.codes, times)
        found = positions_in(addresses[:n_old], addresses[n_old:])
        before = np.append(self.rows.labels, np.nan)[found]
        is_known = np.isfinite(before) & ~np.isnan(new.labels)
        is_changed = is_known & (np.abs(new.labels - before) > 1e-9 * np.abs(before))
        is_replaced = is_changed & revise
        if adds:
            both.labels[n_old:][is_known] += before[is_known]
            is_replaced = is_known
        elif len(new) < len(table) and is_known.any() and not revise:
            is_latest = times[n_old:] >= times[:n_old].max()
            is_replaced = _grown(new, is_known, is_changed, is_latest)
        is_news = (found < 0) | (~np.isfinite(before) & ~np.isnan(new.labels)) | is_replaced
        is_kept = np.append(np.ones(n_old, np.bool_), is_news)
        is_kept[found[is_news & (found >= 0)]] = False
        is_kept[_mended_voids(both, times, n_old)] = False

        after = Transactions()
        kept = np.flatnonzero(is_kept)
        kept = kept[addresses[kept].argsort(kind="stable")]
        after.rows = both[kept]
        after.summed_until = self.summed_until
        after.left_out = self.left_out
        after.is_trickling = adds and (self.is_trickling or bool(is_known.any()))
        after.until = -np.inf if is_anew else self.until
        steps = after._sums(axis, after.until, is_news=(kept >= n_old) | is_anew)
        after.rows = after.rows.unnamed()
        return after, steps, new[is_changed & ~is_replaced]

    def all_steps(self, axis: Axis) -> Table:
        until = self.until
        steps = self._sums(axis, -np.inf, np.ones(len(self.rows), np.bool_))
        self.until = until
        return steps

    def forget(self, is_gone: np.ndarray, voids: Table, axis: Axis) -> None:
        """Take out these rows, and let the steps of the `voids` count as missing."""
        voids = replace(voids, labels=np.full(len(voids), VOID))
        rows = Table.joined([self.rows[~is_gone], voids])
        self.rows = rows.in_order(axis.times_of(rows)).unnamed()
        labelled = axis.times_of(self.rows)[np.isfinite(self.rows.labels)]
        last = self.periods(labelled, axis).max(initial=-np.inf)
        self.until = min(self.until, float(last))

    def to_fields(self) -> Written:
        return {
            "rows": self.rows,
            "until": self.until,
            "summed_until": self.summed_until,
            "is_trickling": self.is_trickling,
            "left_out": self.left_out,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        transactions = cls()
        transactions.rows = fields.get("rows", Table)
        transactions.until = fields.get("until", float)
        transactions.summed_until = fields.get("summed_until", float)
        transactions.is_trickling = fields.get("is_trickling", bool)
        transactions.left_out = fields.optional("left_out", list)
        return transactions

    def periods(self, times: Floats, axis: Axis) -> Floats:
        """The time that stands for the step in which each of these falls.

        That is the step's start, unless the first rows all lay at one other point of their steps.
        """
        step = axis.step
        if step is None or not len(times):
            return times
        anchor = np.array([self.until])
        if self.until == -np.inf:
            anchor = times[:1]
            if step.months:
                is_regular = not np.ptp(months_of(times) % step.months)
                anchor = axis.after(
                    anchor if is_regular else Duration(step.months).floor(anchor), 0
                )
                anchor = anchor - anchor % DAY
            elif axis.is_dated and not _are_whole(step.positions(times) - step.positions(anchor)):
                anchor = Duration(0, DAY if step.seconds == BUSINESS_DAY else step.seconds).floor(
                    anchor
                )
        counts = np.floor(step.positions(times) - step.positions(anchor) + 1e-4)
        if np.isnan(counts).any():
            day = axis.text(times[np.isnan(counts).argmax()])
            raise ValueError(f"the step is a business day, but {day} is none")
        return axis.after(anchor, counts)

    def _sums(self, axis: Axis, since: float, is_news: np.ndarray) -> Table:
        """The finished steps after `since`, and any earlier ones that these rows bear on."""
        rows = self.rows
        times = axis.times_of(rows)
        is_labelled = np.isfinite(rows.labels)
        if axis.step is None or not is_labelled.any():
            return rows[is_news]
        periods = self.periods(times, axis)
        positions = axis.step.positions(periods)
        anchor = periods[[positions.argmax()]]
        numbers = np.round(positions - positions.max()).astype(np.int64)
        first, last = _finished(times[is_labelled], numbers[is_labelled], anchor, axis)
        if self.is_trickling:
            last = min(last, -1)
        n_summed = np.iinfo(np.int32).min
        if since > -np.inf:
            n_summed = round(axis.step.positions(np.array([since])).item() - positions.max())
            last = max(last, n_summed)
        self.until = axis.after(anchor, last).item()

        firsts = np.flatnonzero(rows.is_first)
        starts = np.full(len(firsts), n_summed + 1)
        np.minimum.at(starts, (rows.is_first.cumsum() - 1)[is_news], numbers[is_news])
        starts = np.maximum(starts, np.maximum(numbers[firsts], first))
        counts = (last - starts + 1).clip(0)
        if counts.sum() > MAX_STEPS:
            raise ValueError(
                f"a 0 for every absent step of {axis.step_text} would make {counts.sum():,} rows, "
                f"and a table may bring {MAX_STEPS:,}: look for a wrong date, give a longer step, "
                "or give the history in parts"
            )
        return self._filled(axis, numbers, anchor, rows.codes[firsts], starts, counts)

    def _filled(
        self,
        axis: Axis,
        numbers: Integers,
        anchor: Floats,
        series: Integers,
        starts: Integers,
        counts: Integers,
    ) -> Table:
        """So many steps of each series. A step has the features of the last row up to its end."""
        rows = self.rows
        addresses = address(rows.codes, numbers.astype(np.float64))
        wanted = ranges(starts, counts)
        steps = address(series.repeat(counts), wanted.astype(np.float64))
        lasts = addresses.searchsorted(steps, "right") - 1
        has_rows = addresses[lasts] == steps
        del steps
        heads = np.flatnonzero(np.diff(addresses, prepend=-1))
        sums = np.add.reduceat(np.nan_to_num(rows.labels, posinf=0), heads)
        sums[~np.isfinite(np.fmax.reduceat(rows.labels, heads))] = np.nan
        labels = np.where(has_rows, sums.repeat(np.diff(heads, append=len(rows)))[lasts], 0.0)
        if self.left_out is None and len(labels):
            self.left_out = _changing(rows) if 1 - has_rows.mean() > MAX_ABSENT else []
        filled = replace(rows, features=_kept(rows.features, self.left_out or []))[lasts]
        filled.labels = labels
        assert filled.positions is not None
        filled.positions[~has_rows] = -1
        return axis.moved(filled, axis.after(anchor, wanted))


def _are_whole(counts: Floats) -> bool:
    return bool((np.abs(counts - np.round(counts)) < 1e-4).all())


def _added_up(table: Table, axis: Axis) -> Table:
    """With one row for each series and moment."""
    table = table.in_order(axis.times_of(table))
    times = axis.times_of(table)
    starts = np.flatnonzero(table.is_first | (np.diff(times, prepend=np.nan) != 0))
    sums = np.add.reduceat(np.nan_to_num(table.labels), starts)
    sums[np.isnan(np.fmax.reduceat(table.labels, starts))] = np.nan
    return replace(table[starts], labels=sums)


def _grown(
    new: Table, is_known: np.ndarray, is_changed: np.ndarray, is_latest: np.ndarray
) -> np.ndarray:
    """The moments of a log that have gained rows since they were learned.

    A log that repeats earlier moments as they were has all the rows of the latest one too. One
    that starts at that moment may have all of its rows, or only the rest.
    """
    if (is_earlier := is_known & ~is_latest).any():
        return is_changed & (not is_changed[is_earlier].any())
    if not is_changed.any():
        warn_caller(
            f"rows such as {new.name(is_known.argmax())} have a time that has been learned, with "
            f"the same sum, so they count as repeats. {HOW_TO_ADD}"
        )
    return np.zeros(len(new), np.bool_)


def _mended_voids(both: Table, times: Floats, n_old: int) -> Integers:
    """The positions of the voids on whose days the new rows fall, or that lie between those."""
    voids = np.flatnonzero(both.labels[:n_old] == VOID)
    if not len(voids):
        return voids
    new = n_old + np.flatnonzero(~np.isnan(both.labels[n_old:]))
    firsts = np.full(len(both.keys), np.inf)
    lasts = np.full(len(both.keys), -np.inf)
    np.minimum.at(firsts, both.codes[new], times[new] // DAY)
    np.maximum.at(lasts, both.codes[new], times[new] // DAY)
    days = times[voids] // DAY
    return voids[(firsts[both.codes[voids]] <= days) & (days <= lasts[both.codes[voids]])]


def _finished(times: Floats, numbers: Integers, anchor: Floats, axis: Axis) -> tuple[int, int]:
    """The numbers of the first and the last step that these rows cover from end to end."""
    steps, which, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    gaps = np.diff(steps)
    for n_stray in range(min(MAX_STRAY, len(gaps) - 1), 0, -1):
        is_far = gaps[-n_stray] > max(MIN_GAP, GAP_RATIO * gaps[:-n_stray].max())
        if is_far and counts[-n_stray:].sum() <= MAX_STRAY:
            warn_caller(
                f"the row at {axis.text(times.max())} lies {gaps[-n_stray]:,} steps after all "
                "others, so it waits until later rows bear it out. If its date is wrong, forget it"
            )
            steps = steps[:-n_stray]
            break
    earliest = np.full(len(counts), np.inf)
    latest = np.full(len(counts), -np.inf)
    np.minimum.at(earliest, which, times)
    np.maximum.at(latest, which, times)
    if len(steps) < 2 or (earliest == latest).all():  # The rows are sums of whole steps already.
        return steps.item(0), steps.item(-1)
    step = axis.step
    assert step is not None
    opening = anchor - anchor % DAY if step.months else anchor
    heads = earliest[: len(steps)] - step.after(opening, steps)
    tails = step.after(opening, steps + 1) - latest[: len(steps)]
    is_late = heads[0] > heads[1 : 1 + N_COMPARED].max() and len(steps) > 2
    is_spread = (earliest < latest)[: len(steps)]
    usual = tails[:-1]
    if is_spread[-1] and is_spread[:-1].any():  # A step with one row may be a sum already.
        usual = usual[is_spread[:-1]]
    is_unfinished = tails[-1] > usual[-N_COMPARED:].max()
    return steps.item(0) + int(is_late), steps.item(-1) - int(is_unfinished)


def _changing(rows: Table) -> list[Hashable]:
    """The features that change within a series. They would betray which steps had a row."""
    profiles = Profiles()
    profiles.learn(rows)
    names = [name for name in rows.features.names if name not in profiles.constant]
    if names:
        warn_caller(
            f"the steps without a row have no value of {', '.join(map(repr, names[:10]))}, so the "
            "model does without. To use a feature, give a row with the label 0 for every such step"
        )
    return names


def _kept(features: Features, left_out: list[Hashable]) -> Features:
    if not left_out:
        return features
    features = features.without(left_out)
    is_used = ~np.isnan(features.values).all(axis=0)
    return Features(features.names, features.keys[:, is_used], features.values[:, is_used])
