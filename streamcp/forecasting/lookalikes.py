"""Telling which open round a label is for, when its row has been changed on the way.

A scaler before the model shows a label another row than it showed the forecast. The two are alike,
and the shift between them changes slowly. Labels mostly come in order, so the oldest round is the
first guess, and nearness tells when it is wrong. Rows that were never forecast must match nothing,
so no guess is made until a whole run of labels has shown that rows are being changed.
"""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Cells
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.rounds import PendingRound

RUN = 8  # So many labels in a row show that rows are changed, or that the trail is lost.
MAX_KEYS, MAX_SEARCHED, MAX_COMPARED = 32, 4096, 256
CLEARLY = 0.25  # One distance is clearly less than another at this share of it.
RATE = 0.1  # Of the means of the distances.


class Lookalikes:
    """Follows the labels that have no id, and no open round with just their row.

    Attributes:
        is_following: whether such labels are known to belong to rounds that look like them.
        n_missed: how many in a row have found no round.
    """

    def __init__(self) -> None:
        self.is_following = False
        self.n_missed = 0
        self._missed: list[Cells] = []  # The latest rows of those.
        self._last_pair: list[Cells] = [{}, {}]  # A row as it was forecast, and with its label.
        self._usual_gap = 0.0  # From a label's row to that of its round.
        self._usual_step = 0.0  # From a label's row to that of the next label.

    def find(self, cells: Cells, waiting: Iterable[PendingRound]) -> PendingRound | None:
        """The round that a label with this row is for, if it can be told. It changes nothing."""
        rounds = iter(waiting)
        oldest = next(rounds, None)
        if oldest is None:
            return None
        first_gap = self._gap(cells, oldest.context.cells)
        if first_gap <= min(3 * self._usual_gap, CLEARLY * self._usual_step):
            return oldest
        candidates = [oldest, *islice(rounds, MAX_COMPARED)]
        gaps = [self._gap(cells, each.context.cells) for each in candidates]
        nearest, next_nearest = sorted([*gaps, math.inf])[:2]
        if nearest <= CLEARLY * min(next_nearest, self._usual_step):
            return candidates[gaps.index(nearest)]
        is_plausible = first_gap <= min(nearest / CLEARLY, self._usual_step / 2)
        return oldest if is_plausible else None

    def note_match(self, cells: Cells, found: PendingRound) -> None:
        """Learn how rows are changed from a label that has found its round."""
        step = _distance(cells, self._last_pair[1])
        self._usual_gap += RATE * (self._gap(cells, found.context.cells) - self._usual_gap)
        self._usual_step += RATE * (step - self._usual_step)
        self._last_pair = [found.context.cells, cells]
        self._missed = []
        self.n_missed = 0

    def note_miss(self, cells: Cells, waiting: Iterable[PendingRound]) -> list[PendingRound]:
        """Look for the rounds of the latest labels, and return those whose labels have passed."""
        self._missed = [*self._missed[1 - RUN :], cells]
        self.n_missed += 1
        if self.n_missed < RUN:
            return []
        self.is_following = False
        # A search is costly, so the longer it has failed, the more seldom it is made.
        if self.n_missed % (1 << max(self.n_missed.bit_length() - 4, 0)):
            return []
        rounds = list(islice(waiting, MAX_SEARCHED))
        if len(rounds) < RUN:
            return []
        keys = sorted({key for row in self._missed for key in row}, key=repr)[:MAX_KEYS]
        labelled = _matrix(self._missed, keys)
        forecast = _matrix([each.context.cells for each in rounds], keys)
        if (end := _end_of_run(labelled, forecast)) is not None:
            self._follow(rounds[end - RUN : end])
            return rounds[:end]
        if (places := _nearest_rows(labelled, forecast)) is not None:
            matched = [rounds[place] for place in places]
            self._follow(matched)
            return matched
        return []

    def to_fields(self) -> Written:
        return {
            "is_following": self.is_following,
            "n_missed": self.n_missed,
            "missed": self._missed,
            "last_pair": self._last_pair,
            "usual_gap": self._usual_gap,
            "usual_step": self._usual_step,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        lookalikes = cls()
        lookalikes.is_following = fields.get("is_following", bool)
        lookalikes.n_missed = fields.count("n_missed")
        lookalikes._missed = fields.each("missed", dict)
        lookalikes._last_pair = fields.each("last_pair", dict)
        lookalikes._usual_gap = fields.get("usual_gap", float)
        lookalikes._usual_step = fields.get("usual_step", float)
        return lookalikes

    def _follow(self, matched: list[PendingRound]) -> None:
        """Take the latest labels to have been for these rounds."""
        rows = self._missed
        self._last_pair = [matched[0].context.cells, rows[0]]
        self._usual_step = sum(map(_distance, rows, rows[1:])) / (RUN - 1)
        self._usual_gap = CLEARLY * self._usual_step
        for cells, found in zip(rows[1:], matched[1:], strict=True):
            self.note_match(cells, found)
        self.is_following = True

    def _gap(self, cells: Cells, candidate: Cells) -> float:
        """How far a row is from a round's, as that stands or shifted as the last row was."""
        before, after = self._last_pair
        plain = shifted = 0.0
        for key in candidate | cells:
            gap = cells.get(key, 0.0) - candidate.get(key, 0.0)
            plain += abs(gap)
            shifted += abs(gap - after.get(key, 0.0) + before.get(key, 0.0))
        return min(plain, shifted)


def _distance(first: Cells, second: Cells) -> float:
    return sum((abs(first.get(key, 0.0) - second.get(key, 0.0)) for key in first | second), 0.0)


def _matrix(rows: list[Cells], keys: list[object]) -> Floats:
    values = np.array([[row.get(key, 0.0) for key in keys] for row in rows], np.float64)
    return values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


def _end_of_run(labelled: Floats, forecast: Floats) -> int | None:
    """Where the one run of rounds ends whose rows step from each to the next as the labels' do."""
    steps = np.diff(labelled, axis=0)
    forecast_steps = np.diff(forecast, axis=0)
    n_runs = len(forecast) - len(steps)
    misfits = np.zeros(n_runs)
    for k, step in enumerate(steps):
        misfits += np.abs(forecast_steps[k : k + n_runs] - step).sum(axis=1)
    best, second = np.sort(np.append(misfits, np.inf))[:2]
    # A steady step, such as a counter's, is the same in every run and is no evidence.
    unevenness = np.abs(steps - steps.mean(axis=0)).sum()
    if best < CLEARLY * unevenness and best < second / 2:
        return int(misfits.argmin()) + RUN
    return None


def _nearest_rows(labelled: Floats, forecast: Floats) -> list[int] | None:
    """The round of each label, if each has one of its own that is clearly the nearest."""
    step = np.abs(np.diff(labelled, axis=0)).sum(axis=1).mean()
    places = []
    for row in labelled:
        gaps = np.abs(forecast - row).sum(axis=1)
        nearest, next_nearest = np.partition(gaps, 1)[:2]
        if not nearest < CLEARLY * min(next_nearest, step):
            return None
        places.append(int(gaps.argmin()))
    return places if len(set(places)) == len(places) else None
