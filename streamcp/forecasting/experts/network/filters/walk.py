"""One causal pass over a series, which writes the examples of any origins on its way."""

import math
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp.forecasting.experts.network.filters import (
    courses,
    evidence,
    levels,
    recall,
    seasonality,
    seasons,
    taming,
    tracks,
    traits,
)
from streamcp.forecasting.experts.network.filters import layout as at
from streamcp.forecasting.experts.network.filters.cycles import latest_at_phase

BYTES_A_STEP = at.STEP.itemsize + at.N_SEASONS * (
    at.PHASE.itemsize + len(at.PROFILE_GAINS) * at.PROFILE.itemsize
)


class Series(NamedTuple):
    """One series with an entry for every step.

    Attributes:
        values: the labels without their effects, with NaN for a gap. The first is no gap.
        zeros: the value that the label 0 would have had at each step.
        seasons: their lengths in steps, in rising order, and then zeros.
        first_day: the number of the first step since 1970, for seasons that follow the calendar.
        unit: 1 if the labels are whole numbers, and otherwise 0.
    """

    values: Floats
    zeros: Floats
    seasons: Floats
    first_day: float
    unit: float


class Walker:
    """The filters of one series at a time, with room for so many steps.

    Given the very object that it had last, it goes on from where it stopped. The steps that it has
    walked must then be unchanged.
    """

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps
        self._courses = (
            np.zeros(n_steps, at.STEP),
            np.zeros((at.N_SEASONS, n_steps), at.PHASE),
            np.zeros((at.N_SEASONS, n_steps, len(at.PROFILE_GAINS)), at.PROFILE),
            np.zeros((recall.N_ANALOGUES, 2)),
        )
        self._states = (
            np.zeros(1, at.STATE),
            np.zeros(at.N_TRACKS, at.TRACK),
            np.zeros(at.N_TRENDS + at.N_SEASONS, at.TREND),
            np.zeros(at.N_PULLS, at.PULL),
            np.zeros((9, at.WIDTH)),
        )
        self._n_walked = 0
        self._walked: Series | None = None

    def write(
        self,
        series: Series,
        origins: Integers,
        targets: Integers,
        zeros: Floats,
        examples: np.ndarray,
        frames: Floats,
    ) -> None:
        """Write each example, and its frame. Origins are steps with values, in order."""
        n_steps = origins.item(-1) + 1
        if origins[0] < 0 or n_steps > min(len(series.values), self.n_steps):
            raise ValueError("an origin lies outside its series")
        n_walked = self._n_walked
        may_go_on = taming.N_FIRST <= n_walked <= origins[0] + 1
        if not (may_go_on and series is self._walked):
            n_walked = 0
            for state in self._states:
                state.view(np.float64).fill(0)
        self._n_walked = 0
        _walk(
            *series,
            origins,
            targets,
            zeros,
            examples,
            frames,
            n_walked,
            *self._courses,
            *self._states,
        )
        self._walked = series
        self._n_walked = n_steps


@compiled
def _walk(
    values: Floats,
    zeros: Floats,
    lengths: Floats,
    first_day: float,
    unit: float,
    origins: Integers,
    targets: Integers,
    target_zeros: Floats,
    examples: np.ndarray,
    frames: Floats,
    n_walked: int,
    steps: np.ndarray,
    phases: np.ndarray,
    profiles: np.ndarray,
    analogues: Floats,
    states: np.ndarray,
    all_tracks: np.ndarray,
    trends: np.ndarray,
    pulls: np.ndarray,
    rows: Floats,
) -> None:
    """At each step the filters take in its label, and then propose for each target of that origin.

    The last target is always the next step, by which they are judged.
    """
    state = states[0]
    example = rows[0]
    errors = rows[1]
    counts = rows[2]
    track_levels = rows[3]
    plain_levels = rows[4]
    harmonics = rows[5]
    scratch = rows[6]
    costs = rows[7]
    beliefs = rows[8]
    if not n_walked:
        all_tracks[0].factor = state.is_positive = 1.0
        state.unit = unit
        taming.start_range(values, state)
    error_gain = min(max(0.25 / max(lengths[0], 1.0), 0.012), 0.05)
    query = 0
    for now in range(max(n_walked - 1, 0), origins[-1] + 1):
        step = steps[now]
        error = math.nan
        if now >= n_walked:
            step.value = values[now]
            step.label = step.adjusted = math.nan
            step.total = steps[now - 1].total if now else 0.0
            state.age += 1
            if not math.isnan(step.value):
                step.label = label = taming.tamed(now, lengths, first_day, values, state)
                step.total += label
                error = abs(label - example[at.CENTRE]) if now else 0.0
                traits.judge(label, error_gain, example, errors, counts, now)
                if now:
                    evidence.add_costs(label, errors[at.CENTRE], example, costs)
                tracks.update_tracks(label, example, track_levels, all_tracks)
                usual = plain_levels[at.CENTRAL] if now else label
                factor = state.factor if now else 1.0
                step.adjusted = usual + (label - state.shift - usual * factor) / max(factor, 0.3)
                traits.update_state(
                    now, step, zeros[now], example[at.CENTRE], errors[at.CENTRE], state
                )
                levels.update_levels(
                    now, step.adjusted, state.age, state, plain_levels, trends, pulls
                )
                state.age = 0.0
            step.fast = plain_levels[1]
            step.slow = plain_levels[at.SLOW]
            step.slope = levels.slope_of(trends[1])
            step.count = state.count
        n_seasons = 0
        for j in range(at.N_SEASONS):
            if lengths[j] >= 1.5 and now >= n_walked:
                seasons.update_season(
                    j, now, lengths[j], first_day, error, step.value == zeros[now],
                    steps, phases, profiles, harmonics, all_tracks, track_levels,
                )  # fmt: skip
                courses.update_course(j, now, lengths[j], phases, trends)
            n_seasons += 1.5 <= lengths[j] < now + 1.5 and n_seasons == j

        first_query = query
        is_query = True
        while is_query:
            is_query = query < len(origins) and origins[query] == now
            if not is_query and (now == origins[-1] or math.isnan(values[now + 1])):
                break
            target = max(targets[query], now + 1) if is_query else now + 1
            ahead = target - now + state.age
            for k in range(at.WIDTH if is_query else at.FIRST_LEVEL):
                example[k] = math.nan
            for j in range(n_seasons):
                source = max(latest_at_phase(target, now, lengths[j], first_day), 0)
                seasons.aim_tracks(
                    j, target, source, now, lengths[j], state.is_positive > 0,
                    steps, phases, profiles, harmonics, all_tracks, example,
                )  # fmt: skip
                courses.propose_course(j, target, ahead, trends, all_tracks, track_levels, example)
                if is_query:
                    recall.recall_phase(
                        j, target, source, now, lengths[j], steps, phases, scratch, example
                    )
            n_tracks = 1 + n_seasons * at.TRACKS_A_SEASON
            tracks.blend_tracks(n_tracks, track_levels, all_tracks, errors, counts, state, example)
            levels.propose_levels(target, ahead, state, plain_levels, trends, pulls, example)
            if is_query:
                if n_seasons:
                    length = int(lengths[0] + 0.5)
                    if query == first_query:
                        recall.weigh_analogues(now, length, steps, analogues)
                        seasonality.weigh_seasons(now, n_seasons, lengths, steps, beliefs)
                    recall.recall_analogues(target, now, length, steps, analogues, example)
                recall.recall_recent(now, state.factor, state.shift, steps, scratch, example)
                recall.recall_errors(target - now, now, steps, example)
                evidence.weigh_evidence(costs, example)
                traits.describe(
                    target - now,
                    now,
                    target_zeros[query],
                    zeros[now],
                    lengths[0],
                    state,
                    trends,
                    pulls,
                    example,
                )
                traits.measure(example, errors, counts, state, examples[query], frames[query])
                seasonality.write_seasons(
                    n_seasons, ahead, beliefs, trends, track_levels, all_tracks, frames[query, 2:]
                )
                query += 1
