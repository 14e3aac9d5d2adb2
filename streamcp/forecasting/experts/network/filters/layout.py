"""What the filters remember, and where each candidate and each trait lies in an example."""

import numpy as np

from streamcp._numerics.arrays import records

N_SEASONS = 3

# Of each step of the series. `label` is the value with a lone wild one cut back. `total` and
# `count` sum the labels so far. `adjusted` is the label without its seasons, and the last three are
# the filters' state, from which errors at any horizon can be looked up.
STEP = records("value", "label", "total", "count", "adjusted", "fast", "slow", "slope")
# Of each season and step: the mean of the cycle that ends there; what the shorter seasons said of
# the step, as a shift or as a factor and a shift; that phase's error and share of zeros; the
# median of its last three labels; how far the label lay above the median before it, and the median
# of the last three such offsets; and the step that had the phase before.
PHASE = records(
    *("mean", "shift", "factor", "rest", "error", "zeros", "count"),
    *("median", "offset", "usual_offset"),
    before=np.int64,
)
# Of each season, step and memory: that phase's means across cycles. `expected` is what the cycle's
# mean and the shorter seasons gave, and `excess` is what the label had over them.
PROFILE = records("weight", "label", "expected", "excess")
PROFILE_GAINS = np.array([0.3, 0.05])
N_HARMONICS = 4

# A track takes a label to be level × factor + shift. The first has no season. Each season has two
# that add its profile, two that multiply by it, and one with a smooth profile.
TRACK = records("factor", "shift", "weight", "age")
TRACKS_A_SEASON = 5
N_TRACKS = 1 + N_SEASONS * TRACKS_A_SEASON
TRACK_GAINS = np.array([1.0, 0.3, 0.05])
N_TRACK_LEVELS = len(TRACK_GAINS)

# The filters of the series without its seasons.
LEVEL_GAINS = np.array([1.0, 0.55, 0.25, 0.1, 0.03, 0.008, 0.002])
N_LEVELS = len(LEVEL_GAINS)
LATEST, CENTRAL, SLOW = 0, 2, 4
TREND = records("weight", "time", "level", "spread", "covariance", "drift")
TREND_GAINS = np.array([0.3, 0.09, 0.015])
N_TRENDS = len(TREND_GAINS)

# For pairs of a faster and a slower level: how much of the way between them the next label goes.
PULL = records("covariance", "spread")
PULLED = np.array([[0, 2], [2, 4], [3, 6], [4, 6]])
N_PULLS = len(PULLED)

# `least` and `greatest` bound the range for taming, which starts from the first few labels. No
# trait may come from them, since it would tell the network of labels after an early origin.
STATE = records(
    *(
        "count",
        "age",
        "least",
        "lowest",
        "highest",
        "greatest",
        "size",
        "usual_error",
        "recent_error",
        "bias",
        "slow_error",
        "calm_error",
    ),
    *("robust", "shifted", "since_shift", "surprise", "growth", "previous", "before"),
    *("is_positive", "recent_zeros", "zeros", "slow_zeros", "run", "unit", "factor", "shift"),
    "long_mean",
)

# The candidates. Those before N_TRACKED have a running error.
FIRST_CYCLE = N_TRACKS * N_TRACK_LEVELS
FROM_CYCLES = 6
FIRST_COURSE = FIRST_CYCLE + N_SEASONS * FROM_CYCLES
FROM_COURSES = 4
FIRST_LEVEL = FIRST_COURSE + N_SEASONS * FROM_COURSES
FIRST_ROBUST = FIRST_LEVEL + N_LEVELS
FIRST_TREND = FIRST_ROBUST + 4
FROM_TREND = 4
GROWTH = FIRST_TREND + N_TRENDS * FROM_TREND
LONG_MEAN = GROWTH + 1
N_TRACKED = LONG_MEAN + 1
FIRST_RECALLED = N_TRACKED
RECALLED = 3
ZERO = FIRST_RECALLED + N_SEASONS * RECALLED
RECENT_MEDIAN, ANALOGUE, MOVED_ANALOGUE, LIKELIEST = range(ZERO + 1, ZERO + 5)
N_CANDIDATES = LIKELIEST + 1
CENTRE = FIRST_LEVEL + CENTRAL  # The candidate from which an example is measured.

# The kind of each candidate that has a running error: the tracks of no season and of each season,
# the profiles, the courses, each level, the robust levels, the trends, and the long mean.
_SIZES = (
    [N_TRACK_LEVELS]
    + [N_TRACK_LEVELS * TRACKS_A_SEASON] * N_SEASONS
    + [N_SEASONS * FROM_CYCLES, N_SEASONS * FROM_COURSES]
    + [1] * N_LEVELS
    + [FIRST_TREND - FIRST_ROBUST, LONG_MEAN - FIRST_TREND, 1]
)
N_KINDS = len(_SIZES)
KINDS = np.arange(N_KINDS).repeat(_SIZES)

# An example has the candidates and other values, measured from a centre. Then come the candidates'
# errors, as their excess over the least; sizes in its scale; and numbers that have no unit.
FIRST_PHASE_VALUE = N_CANDIDATES
PHASE_VALUES = 5
FIRST_RECENT = FIRST_PHASE_VALUE + N_SEASONS * PHASE_VALUES
FIRST_CHANGE = FIRST_RECENT + 8
FIRST_ERROR = FIRST_CHANGE + 4
FIRST_PHASE_ERROR = FIRST_ERROR + N_TRACKED
FIRST_MEDIAN_ERROR = FIRST_PHASE_ERROR + N_SEASONS
FIRST_HORIZON_ERROR = FIRST_MEDIAN_ERROR + N_SEASONS
FIRST_SIZE = FIRST_HORIZON_ERROR + 4
FIRST_SEASON_TRAIT = FIRST_SIZE + 8
SEASON_TRAITS = 5
FIRST_TRAIT = FIRST_SEASON_TRAIT + N_SEASONS * SEASON_TRAITS
FIRST_PULL = FIRST_TRAIT + 16
FIRST_DEFICIT = FIRST_PULL + N_PULLS
WIDTH = FIRST_DEFICIT + N_KINDS
