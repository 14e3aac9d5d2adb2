"""A Sceptic who bets that p-values are too small, and rings when it has grown rich."""

import math

import numpy as np
from river import base

from streamcp._arrays import Floats
from streamcp._compiled import direct, lean, vectorised
from streamcp.online.arguments import whole_number

POWERS = (0.1, 0.25, 0.5, 0.75)
HORIZON = 1000
WINDOW = 1000
MIN_P_VALUE = 1e-12
MAX_THRESHOLD = 1e250


class ExchangeabilityAlarm(base.DriftDetector):
    """Rings when p-values stop looking uniform, as they do once a stream has changed.

    Each bet multiplies its stake by κ p^(κ - 1), for one of several κ < 1. Of a capital of 1, the
    share 1 / √(1 + n / 1000) is still held back after n rows, and some is put into play in every
    row, so a long calm does not make the alarm deaf. If the p-values are independent and uniform
    (or larger), the capital is a supermartingale, and by Ville's inequality the alarm ever rings
    with probability at most 1 / threshold. After ringing it starts afresh.

    P-values against one fixed calibration set are not independent. Give such scores to
    `update_score` instead; an alarm takes either p-values or scores, not both.

    >>> alarm = ExchangeabilityAlarm(threshold=100)
    >>> for p_value in [0.6, 0.3, 0.001, 0.001, 0.001, 0.001]:
    ...     alarm.update(p_value)
    >>> alarm.drift_detected, alarm.n_alarms
    (True, 1)

    Args:
        threshold: the capital at which it rings.
        seed: for the draws that smooth the ranks of `update_score`.

    Attributes:
        capital: after the last update.
        n_alarms: how often it has rung.
    """

    def __init__(self, threshold: float = 100, *, seed: int = 0) -> None:
        super().__init__()
        if not 1 < threshold <= MAX_THRESHOLD:
            raise ValueError(f"the threshold must be above 1 and at most 1e250, not {threshold}")
        self.threshold = threshold
        self.seed = whole_number(seed, "seed")
        self.capital = 1.0
        self.n_alarms = 0
        self._stakes = np.zeros(len(POWERS))
        self._scores = np.zeros(WINDOW)
        self._n_bets = 0
        self._draws: list[float] = []
        self._generator = np.random.default_rng(seed)

    def update(self, x: float) -> None:
        """Bet on a p-value."""
        if not 0 <= x <= 1:
            raise ValueError(f"a p-value lies in [0, 1], not at {x}")
        self._settle(_bet(self._stakes, self._n_bets, float(x)))

    def update_score(self, score: float, resolution: float = 0.0) -> None:
        """Bet on a score's smoothed rank among the last 1,000 since the start; larger is stranger.

        The ranks of exchangeable scores are uniform, and independent until the window is full.
        From then on they are only nearly so, and the bound is no longer proven.

        Args:
            score: any finite number.
            resolution: the usual size of a noise that is added to every score before ranking.
                It hides the small shifts that come from a model that keeps learning.
        """
        if not (score - score == 0.0 <= resolution):
            raise ValueError(
                f"a score is finite and a resolution not negative: {score}, {resolution}"
            )
        draw = (self._draws or self._draw_more()).pop()
        self._settle(
            _bet_on_score(
                self._stakes, self._scores, self._n_bets, float(score), float(resolution), draw
            )
        )

    def _would_ring(self, score: float, resolution: float) -> bool:
        draw = (self._draws or self._draw_more())[-1]
        copies = self._stakes.copy(), self._scores.copy()
        capital = _bet_on_score(*copies, self._n_bets, float(score), resolution, draw)
        return capital >= self.threshold

    def _draw_more(self) -> list[float]:
        """In batches: a single draw costs as much as the rest of an update."""
        self._draws = self._generator.random(64).tolist()
        return self._draws

    def _settle(self, capital: float) -> None:
        self.capital = capital
        self._n_bets += 1
        self._drift_detected = capital >= self.threshold
        if self._drift_detected:
            self.n_alarms += 1
            self._stakes[:] = 0.0
            self._n_bets = 0


@lean
def _bet(stakes: Floats, n_bets: int, p_value: float) -> float:
    """Put this row's share into play, settle every bet, and return the whole capital."""
    held_back = 1 / math.sqrt(1 + (n_bets + 1) / HORIZON)
    fresh = (1 / math.sqrt(1 + n_bets / HORIZON) - held_back) / len(POWERS)
    log_p, capital = math.log(max(p_value, MIN_P_VALUE)), held_back
    for k in range(len(POWERS)):
        stakes[k] = (stakes[k] + fresh) * POWERS[k] * math.exp((POWERS[k] - 1) * log_p)
        capital += stakes[k]
    return capital


@vectorised
def _smoothed_rank(scores: Floats, score: float, resolution: float, draw: float) -> float:
    """The chance that one of these scores or the new one, with fresh noise, beats the new one.

    The noise exceeds t with the chance (1 - t / (8 resolution))⁸, which is nearly exponential: a
    small shift of a score then scales its rank, and cannot bring it to 0.
    """
    sharpness, own_noise = 1 / max(8 * resolution, 1e-300), math.sqrt(math.sqrt(math.sqrt(draw)))
    beaten = draw
    for i in range(len(scores)):
        root = (scores[i] - score) * sharpness + own_noise
        root = 0.0 if root < 0 else 1.0 if root > 1 else root
        beaten += root**8
    return beaten / (len(scores) + 1)


@direct
def _bet_on_score(
    stakes: Floats, scores: Floats, n_bets: int, score: float, resolution: float, draw: float
) -> float:
    p_value = _smoothed_rank(scores[:n_bets], score, resolution, draw)
    scores[n_bets % len(scores)] = score
    return _bet(stakes, n_bets, p_value)
