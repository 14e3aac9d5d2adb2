"""Forecasts from past origins, as they would have been issued, and their scores."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._text import warn_caller
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar.placing import placed
from streamcp.forecasting.panel.calendar.transactions import Transactions
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.scores.keeper import baseline_of
from streamcp.forecasting.panel.scores.measures import pinball
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.totals.ahead import Ahead, forecast_rows
from streamcp.uncertainty.recalibration import normal_scores

TELLING_SHARE = 0.6  # Of the labels' changes. A feature that explains more may be made from them.
MIN_VALUES = 10  # A feature with fewer marks events, which may well explain so much.

ScoredColumns = dict[str, np.ndarray]


class Validation:
    """A table, put on its steps, and a new panel that learns it up to each origin in turn.

    Args:
        every: how far apart two origins lie: in steps if it is a whole number, else in seconds.
    """

    def __init__(self, settings: PanelSettings, table: Table, windows: int, every: int | float):
        self.panel = panel = Panel(replace(settings, absent="missing"))
        transactions = Transactions() if settings.absent == "zero" else None
        found = placed(table, panel.memory, settings, transactions, revise=False)
        rows = found.steps
        axis = found.axis
        if axis.step is None or not len(rows):
            raise ValueError("no series has two times, so there is nothing to validate on")
        panel.memory.gate.believe(found.given, found.is_far)
        panel.memory.note_clocks(found.given.where(~found.is_far))
        if not table.is_timed:  # Such series are taken to end together.
            lengths = np.bincount(rows.codes)
            rows = replace(rows, times=rows.times + DAY * (lengths.max() - lengths)[rows.codes])
        panel.settings = replace(panel.settings, step=axis.seconds)
        panel.follow(axis)
        self._rows = rows
        self._positions = axis.step.positions(axis.times_of(rows))
        self._every = _in_steps(every, axis.step.seconds, axis.step_text)
        self.n_windows = windows
        labelled = self._positions[~np.isnan(rows.labels)]
        self._last = labelled.max(initial=-np.inf) - panel.mixer.stack.network.reach + 1e-4
        if labelled.min(initial=np.inf) > self._last - self._every * (windows - 1):
            needed = panel.mixer.stack.network.reach + self._every * (windows - 1)
            raise ValueError(
                f"{windows:,} windows need more than {needed:,} steps of history: ask for fewer, "
                "or for a shorter horizon"
            )

    @property
    def overlaps(self) -> bool:
        """Whether a step is forecast from more than one origin."""
        return self.n_windows > 1 and self._every < self.panel.mixer.stack.network.reach

    def __iter__(self) -> Iterator[tuple[Ahead, ScoredColumns]]:
        """Each origin's forecasts that have a label, with `label`, `baseline` and `scale`."""
        panel = self.panel
        rows = self._rows
        positions = self._positions
        horizon = panel.mixer.stack.network.reach
        start = -np.inf
        for cut in self._last - self._every * np.arange(self.n_windows)[::-1]:
            panel.learn(rows[(start < positions) & (positions <= cut)])
            start = cut
            memory = panel.memory
            histories = panel.memory.histories
            later = rows[(cut < positions) & (positions <= cut + horizon) & ~np.isnan(rows.labels)]
            later = replace(later, keys=histories.series, codes=memory.codes(later))
            later = later[later.codes >= 0]
            origins = histories.lasts(np.arange(len(histories)))
            steps = histories.horizons(
                later.codes, origins[later.codes], memory.axis.times_of(later)
            )
            later = later[steps < horizon + 0.5]
            ahead = forecast_rows(panel, memory.axis, later, origins, opens=True)
            baseline = baseline_of(memory, panel.mixer.stack.network)
            naive = baseline.points(ahead.codes, ahead.times, ahead.origins)
            scales = baseline.scales(np.arange(len(histories)), origins)[ahead.codes]
            yield ahead, {"label": later.labels, "baseline": naive, "scale": scales}

    def foreknown(self) -> list[Hashable]:
        """The features whose real future the forecasts used. It warns of telling ones."""
        rows = self._rows
        names = self.panel.memory.planned
        for name in names:
            if (share := _share_explained(rows, rows.features.numbers(name))) > TELLING_SHARE:
                warn_caller(
                    f"the feature {name!r:.60} explains {share:.0%} of the labels' changes, and "
                    "the validation knew its real future. Unless it is really known ahead, make it "
                    "a past feature or leave it out, or these scores are too good"
                )
        return names


def _in_steps(every: int | float, step: float, step_text: str) -> int:
    """A whole number counts steps, and any other seconds."""
    if isinstance(every, int):
        return every
    n_steps = every / step
    if n_steps < 0.5 or abs(n_steps - round(n_steps)) > 1e-3:
        raise ValueError(
            f"every must be a whole number of the table's steps, which are {step_text}"
        )
    return round(n_steps)


def _share_explained(rows: Table, values: Floats) -> float:
    """The squared correlation between the changes of a feature and of the labels, within series."""
    if len(np.unique(values[:10_000])) < MIN_VALUES:
        return 0.0
    changes = np.diff([rows.labels, values])
    is_known = ~rows.is_first[1:] & ~np.isnan(changes).any(axis=0)
    changes = changes[:, is_known]
    codes = rows.codes[1:][is_known]
    with np.errstate(all="ignore"):
        sizes = np.sqrt([np.bincount(codes, change**2) for change in changes])
        correlations = np.bincount(codes, changes[0] * changes[1]) / sizes.prod(axis=0)
    is_told = np.isfinite(correlations) & (np.bincount(codes) >= MIN_VALUES)
    return float(np.mean(correlations[is_told] ** 2)) if is_told.any() else 0.0


def scores(columns: ScoredColumns, levels: dict[str, float], groups: Integers) -> ScoredColumns:
    """For each group of rows. A loss of quantiles is that of the median if there are no others.

    The baseline has no quantiles of its own. For its pinball loss it is given a normal law, as wide
    as its scaled errors in this very table are at each horizon, which flatters it.
    """

    def mean(values: np.ndarray, by: Integers = groups) -> Floats:
        is_known = np.isfinite(values)
        return np.bincount(by, np.where(is_known, values, 0)) / np.bincount(by, is_known)

    labels = columns["label"]
    found: ScoredColumns = {}
    taus = np.array([*levels.values()] or [0.5])
    ours = [columns[name] for name in levels or ["forecast"]]
    with np.errstate(all="ignore"):
        found["n"] = np.bincount(groups)
        found["coverage"] = mean(
            1.0 * ((columns["lower"] <= labels) & (labels <= columns["upper"]))
        )
        found["width"] = mean(columns["upper"] - columns["lower"])
        horizons = factorised(columns["horizon"].tolist())[1]
        scales = columns["scale"]
        misses = np.abs(columns["baseline"] - labels) / scales
        spreads = np.nan_to_num(np.sqrt(np.pi / 2) * scales * mean(misses, horizons)[horizons])
        naive = columns["baseline"][:, None] + spreads[:, None] * normal_scores(taus.tolist())
        for prefix, points, quantiles in (
            ("", columns["forecast"], np.column_stack(ours)),
            ("baseline_", columns["baseline"], naive),
        ):
            errors = np.abs(points - labels)
            found[prefix + "bias"], found[prefix + "mae"] = mean(points - labels), mean(errors)
            found[prefix + "wape"] = mean(errors) / mean(np.abs(labels))
            found[prefix + "mase"] = mean(errors / scales)
            found[prefix + "pinball"] = mean(pinball(quantiles, labels, taus))
    return found
