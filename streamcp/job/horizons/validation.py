"""Forecasts from past origins, as they would have been issued, and their scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.long_table import LongTable
from streamcp.data.rows import objects
from streamcp.data.times import DAY
from streamcp.job.horizons.ahead import Ahead
from streamcp.job.horizons.job import HorizonJob
from streamcp.job.scores import pinball
from streamcp.uncertainty.recalibration import normal_scores

Columns = dict[str, np.ndarray]


def validate(
    job: HorizonJob, table: LongTable, windows: int, every: int
) -> Iterator[tuple[Ahead, Columns]]:
    """For each origin, the forecasts that have a label, with `label`, `baseline` and `scale`.

    The job is new, and learns the table up to each origin in turn. It may not be used otherwise.
    """
    is_counted = table.times is None
    table, timetable = job.place(table)
    times, step, histories = table.times, timetable.step, job.panel.histories
    if times is None or step is None:
        raise ValueError("no series has two times, so there is nothing to validate on")
    if is_counted:  # Such series are taken to end together.
        times = (
            times + DAY * (np.bincount(table.codes).max() - np.bincount(table.codes))[table.codes]
        )
    job.follow(timetable)
    table = replace(table, times=times, is_dated=bool(timetable.is_dated))
    walls = timetable.walls(times, table.offsets)
    job.panel.memory.gate.believe(walls, np.zeros(len(walls), np.bool_), ())
    positions, is_labelled = step.positions(times), ~np.isnan(table.labels)
    cuts = (
        np.max(positions[is_labelled], initial=-np.inf) - job.horizon - every * np.arange(windows)
    )
    if not (positions[is_labelled] <= cuts[-1] + 1e-4).any():
        raise ValueError(
            f"{windows:,} windows need more than {job.horizon + every * (windows - 1):,} steps of "
            "history: ask for fewer, or for a shorter horizon"
        )
    start = -np.inf
    for cut in cuts[::-1] + 1e-4:
        job.learn(replace(table, times=walls)[(start < positions) & (positions <= cut)])
        codes, start = histories.codes(objects(table.keys)), cut
        later = table[(cut < positions) & (positions <= cut + job.horizon) & is_labelled]
        later = replace(later, keys=histories.series, codes=codes[later.codes])
        later = later[later.codes >= 0]
        assert later.times is not None
        steps = histories.horizons(later.codes, job.panel.lasts(later.codes), later.times)
        ahead = job.issue_rows(later := later[steps < job.horizon + 0.5])
        baseline = job.baseline(ahead.codes, ahead.times, ahead.horizons)
        yield (
            ahead,
            {"label": later.labels, "baseline": baseline, "scale": _scales(job, ahead.codes)},
        )


def scores(columns: Columns, levels: dict[str, float], groups: Integers) -> Columns:
    """For each group of rows. A loss of quantiles is that of the median if there are no others.

    The baseline has no quantiles of its own. For its pinball loss it is given a normal law, as wide
    as its scaled errors in this very table are at each horizon, which flatters it.
    """

    def mean(values: np.ndarray, by: Integers = groups) -> Floats:
        is_known = np.isfinite(values)
        return np.bincount(by, np.where(is_known, values, 0)) / np.bincount(by, is_known)

    labels, found = columns["label"], Columns()
    taus, own = np.array([*levels.values()] or [0.5]), [columns[n] for n in levels or ["forecast"]]
    with np.errstate(all="ignore"):
        found["n"] = np.bincount(groups)
        found["coverage"] = mean(
            1.0 * ((columns["lower"] <= labels) & (labels <= columns["upper"]))
        )
        found["width"] = mean(columns["upper"] - columns["lower"])
        horizons, scales = factorised(columns["horizon"].tolist())[1], columns["scale"]
        misses = np.abs(columns["baseline"] - labels) / scales
        spreads = np.nan_to_num(np.sqrt(np.pi / 2) * scales * mean(misses, horizons)[horizons])
        naive = columns["baseline"][:, None] + spreads[:, None] * normal_scores(taus.tolist())
        for prefix, points, quantiles in (
            ("", columns["forecast"], np.column_stack(own)),
            ("baseline_", columns["baseline"], naive),
        ):
            errors = np.abs(points - labels)
            found[prefix + "bias"], found[prefix + "mae"] = mean(points - labels), mean(errors)
            found[prefix + "wape"] = mean(errors) / mean(np.abs(labels))
            found[prefix + "mase"] = mean(errors / scales)
            found[prefix + "pinball"] = mean(pinball(quantiles, labels, taus))
    return found


def _scales(job: HorizonJob, codes: Integers) -> Floats:
    """Each series' mean absolute change over a season, or over a step if it is shorter."""
    (distinct, which), m, scales = np.unique(codes, return_inverse=True), job.naive_season, []
    for _, labels in job.pasts(distinct):
        lag = m if len(labels) > m else 1
        scales.append(np.abs(labels[lag:] - labels[:-lag]).mean() if len(labels) > 1 else np.nan)
    return np.array(scales)[which]
