"""Sums of forecasts: which rows go into each, and their distributions, from paths."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.bounds import LabelRange
from streamcp.data.features import objects
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import LABEL
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.uncertainty.discrete import DiscreteLabels
from streamcp.uncertainty.distributions import LEVELS

N_COMPARED = 8
TOTAL = re.compile(r"tot[a-z]*|sum|\ball|overall|gesamt|insgesamt|ensemble", re.IGNORECASE)

Draws = Iterable[tuple[Integers, Floats]]  # Positions of rows, each with a value in every path.


def members_of(
    ahead: Ahead, groups: Integers, origins: Floats, over: int | None
) -> tuple[Integers, Integers]:
    """For each row, the total that it goes into, or -1; and its horizon in its group.

    A group is forecast from the latest origin among its series. A series whose forecasts all lie
    before that has ended, and is left out. So is a time that any other does not reach.

    Args:
        groups: each row's. The totals come in their order.
        origins: each row's, in steps.
    """
    latest, reaches = np.full(groups.max() + 1, -np.inf), np.zeros(len(ahead.keys), np.int64)
    np.maximum.at(latest, groups, origins)
    horizons = (ahead.horizons - (latest[groups] - origins)).astype(np.int64)
    np.maximum.at(reaches, ahead.codes, horizons)
    series, firsts = np.unique(ahead.codes, return_index=True)
    sizes, width = np.bincount(groups[firsts], reaches[series] > 0), horizons.max() + 1
    cells = groups * width + horizons.clip(0)
    furthest = np.zeros(len(latest), np.int64)
    np.maximum.at(furthest, groups[ahead.is_shown], horizons[ahead.is_shown])
    is_wanted = (horizons > 0) & (horizons <= np.maximum(furthest, ahead.reach)[groups])
    is_whole = is_wanted & (np.bincount(cells)[cells] == sizes[groups])

    if len(ended := series[reaches[series] == 0]):
        warn_caller(
            f"{len(ended):,} series, such as {ahead.keys[ended[0]]!r:.60}, ended before the others "
            "of their totals, and are left out of them"
        )
    if over is not None:
        is_whole &= horizons <= over
        if (n_steps := np.bincount(groups, is_whole) / sizes).min() < over:
            raise ValueError(
                f"over is {over:,}, but the forecasts of some total reach only its first "
                f"{n_steps.min():,.0f} steps: forecast further, or bring every series up to date"
            )
    elif (is_cut := is_wanted & ~is_whole).any():
        behind = ahead.keys[
            ahead.codes[np.where(horizons > 0, horizons - ahead.horizons, 0).argmin()]
        ]
        warn_caller(
            f"the totals lack up to {len(np.unique(horizons[is_cut])):,} of the steps, since some "
            f"series, such as {behind!r:.60}, are forecast from an earlier origin than the others"
        )
    members = np.full(len(ahead), -1)
    members[is_whole] = np.unique(
        (cells if over is None else groups)[is_whole], return_inverse=True
    )[1]
    return members, horizons


def sums_among(histories: Histories, keys: list[Hashable], groups: Integers) -> list[int]:
    """The positions of those series that are themselves the sum of the others in their group.

    The latest labels show it. If they hardly vary, the series' name must say so too.
    """
    codes = histories.codes(objects(keys))
    stops = histories.ends(codes)
    places = np.maximum(
        stops[:, np.newaxis] - np.arange(1, N_COMPARED + 1), histories.starts(codes)[:, np.newaxis]
    )
    is_known = (stops > histories.starts(codes))[:, np.newaxis]
    places = places * is_known
    labels = np.where(is_known, histories.table[places, LABEL], 0)
    sums = np.column_stack([np.bincount(groups, column) for column in labels.T])[groups]
    is_sum = np.isclose(2 * labels, sums, rtol=0.005).all(axis=1) & labels.any(axis=1)
    is_sum &= np.bincount(groups, labels.any(axis=1))[groups] > 2
    is_varied = (np.diff(labels) != 0).sum(axis=1) > N_COMPARED / 2
    return [
        k for k in np.flatnonzero(is_sum).tolist() if is_varied[k] or TOTAL.search(str(keys[k]))
    ]


def summed(draws: Draws, members: Integers, n_paths: int) -> Floats:
    sums = np.zeros((members.max(initial=-1) + 1, n_paths))
    for rows, values in draws:
        order = members[rows].argsort(kind="stable")
        totals, firsts = np.unique(members[rows][order], return_index=True)
        sums[totals[totals >= 0]] += np.add.reduceat(values[order], firsts)[totals >= 0]
    return sums


def totals_of(
    ahead: Ahead,
    keys: list[Hashable],
    groups: Integers,
    members: Integers,
    horizons: Integers,
    sums: Floats,
) -> Ahead:
    """A total has the time of its last step, in the series that is furthest on."""
    rows, parts = np.flatnonzero(members >= 0), ahead.predictions
    rows = rows[np.lexsort((ahead.origins[rows], horizons[rows], members[rows]))]
    counts = np.bincount(members[rows])
    lasts, (low, high) = rows[counts.cumsum() - 1], parts.bounds
    is_whole = np.zeros(len(ahead), np.bool_) if parts.is_whole is None else parts.is_whole
    predictions = replace(
        parts,
        knots=np.ascontiguousarray(np.quantile(sums, LEVELS, axis=1, method="inverted_cdf").T),
        debts=np.zeros((len(sums), 2)),
        bounds=LabelRange(
            min(low * counts.min(), low * counts.max()),
            max(high * counts.min(), high * counts.max()),
        ),
        discrete=DiscreteLabels(),
        is_whole=np.bincount(members[rows], ~is_whole[rows]) == 0,
        means=np.add.reduceat(parts.mean[rows], counts.cumsum() - counts),
    )
    return replace(
        ahead[lasts],
        keys=keys,
        codes=groups[lasts],
        horizons=horizons[lasts],
        is_shown=np.ones(len(lasts), np.bool_),
        predictions=predictions,
    )
