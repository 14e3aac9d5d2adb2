"""A page's track record: that of the forecasts which were issued, or that of a validation."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.scores.measures import finite_or_none
from streamcp.forecasting.panel.scores.report import N_LATELY, Findings
from streamcp.forecasting.panel.scores.validation import ScoredColumns, scores
from streamcp.page.contents import NO_ROWS, Dated, Scores, TrackRecord
from streamcp.page.wording import counted, joined

MAX_HORIZON_LINES = 12
TRIED = "forecast", "lower", "upper", "label"


@dataclass(frozen=True)
class PastTrial:
    """The forecasts of a validation, with the labels that came.

    Attributes:
        key_columns: those that tell its series apart. Totals have fewer than their model.
        names: those of its series. `codes` says which of them each row has.
        walls: each row's time on its series' wall clock, or None if that is not known.
        columns: `horizon`, `baseline`, `scale` and those in TRIED.
        is_total: whether the forecasts are known to be totals.
        foreknown: the features whose real future the forecasts used.
    """

    key_columns: tuple[Hashable, ...]
    names: list[str]
    codes: Integers
    walls: Floats | None
    columns: ScoredColumns
    is_total: bool
    foreknown: Sequence[Hashable] = ()

    def last_window(self, name: str) -> Dated:
        """Give the forecasts of a series from its last origin, where the horizons start anew."""
        if self.walls is None or name not in self.names:
            return NO_ROWS
        (rows,) = (self.codes == self.names.index(name)).nonzero()
        is_start = np.diff(self.columns["horizon"][rows], prepend=np.inf) <= 0
        is_start |= np.diff(self.walls[rows], prepend=np.inf) <= 0
        rows = rows[np.flatnonzero(is_start).max(initial=0) :]
        return Dated(self.walls[rows], {name: self.columns[name][rows] for name in TRIED})


def issued_record(findings: Findings, *, is_on_steps: bool) -> TrackRecord | None:
    """Take the record from a report. There is none until a forecast has been judged."""
    if findings["coverage"] is None:
        return None
    lately = findings["lately"]
    tables = {}
    if not is_on_steps and 0 < lately["n_labels"] < findings["n_labels"]:
        tables["Period"] = {"In all": findings, f"Each series' last {N_LATELY}": lately}
    title = "Steps ahead" if is_on_steps else "Time ahead"
    tables[title] = {str(one["horizon"]): one for one in _spread(findings["horizons"])}
    basis = (
        f"From {counted(findings['n_labels'], 'forecast')} that "
        f"{'was' if findings['n_labels'] == 1 else 'were'} made before the actual value was known."
    )
    if findings["adjustments"]:
        basis += " They are judged as the model made them, before any adjustments."
    judged = {name: one for name, one in findings["series"].items() if one["coverage"] is not None}
    return TrackRecord(basis, findings, judged, tables)


def trial_record(trial: PastTrial) -> TrackRecord:
    """Score a validation as `score` does."""
    columns = trial.columns
    n_rows = len(trial.codes)
    horizons = _scores_by(columns, columns["horizon"].astype(np.int64))
    by_horizon = {str(horizon): horizons[horizon] for horizon in _spread(list(horizons))}
    noun = "total" if trial.is_total else "forecast"
    by_series = {trial.names[code]: one for code, one in _scores_by(columns, trial.codes).items()}
    basis = (
        f"From a trial on the past: {counted(n_rows, noun)}, each made from only the "
        "actual values before it."
    )
    if trial.foreknown:
        basis += f" The trial knew the real future of {joined(trial.foreknown[:10])}."
    overall = _scores_by(columns, np.zeros(n_rows, np.int64))[0]
    return TrackRecord(basis, overall, by_series, {"Steps ahead": by_horizon})


def error_ratio(found: Scores) -> float | None:
    """Give our mean absolute error over the naive forecast's, or None if they have no ratio."""
    ours = found["error"]
    naive = found["naive"]["error"]
    return None if ours is None or not naive else ours / naive


def _scores_by(columns: ScoredColumns, groups: Integers) -> dict[int, Scores]:
    distinct, places = np.unique(groups, return_inverse=True)
    found = scores(columns, {}, places)
    return {
        group: {
            "n_labels": found["n"].item(k),
            "coverage": finite_or_none(found["coverage"].item(k)),
            "error": finite_or_none(found["mae"].item(k)),
            "naive": {"error": finite_or_none(found["baseline_mae"].item(k))},
        }
        for k, group in enumerate(distinct.tolist())
    }


def _spread(horizons: list[Any]) -> list[Any]:
    """Pick a few of many horizons, evenly and with both ends."""
    places = np.linspace(0, len(horizons) - 1, min(len(horizons), MAX_HORIZON_LINES))
    return [horizons[k] for k in places.round().astype(np.int64).tolist()]
