"""A Sceptic who bets that p-values are too small, and rings when it has grown rich."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from river import base

from streamcp._fields import Fields, Written, record_fields
from streamcp.online.arguments import whole_number
from streamcp.online.estimator import Estimator
from streamcp.uncertainty.bets import (
    BETS,
    N_DRAWS,
    OUT_OF_DRAWS,
    RANG,
    bet_on_p_value,
    bet_on_score,
    new_bets,
)

MAX_THRESHOLD = 1e250
_ADVICE = "give errors and other scores to update_score"
_SAVED = [name for name in BETS.names or () if name != "threshold"]  # That is saved as an argument.
# Positions in the state, since viewing it as a record takes as long as several bets.
_N_DRAWS_AT, _DRAWS_AT = (BETS.fields[name][1] // 8 for name in ("n_draws", "draws"))  # type: ignore[index]


def _check_threshold(threshold: float) -> None:
    if not 1 < threshold <= MAX_THRESHOLD:
        raise ValueError(f"the threshold must be above 1 and at most 1e250, not {threshold}")


class ExchangeabilityAlarm(Estimator, base.DriftDetector):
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
        patience: it rings at `threshold` to this power. A model whose errors come in runs raises
            it, since each run is the same evidence many times over.
        bets: the state, for the compiled functions of `uncertainty.bets`.
    """

    _changeable: ClassVar[dict[str, Any]] = {"threshold": _check_threshold}
    patience = 1
    _takes_p_values = False  # Whether a value between 0 and 1 has shown them not to be errors.

    def __init__(self, threshold: float = 100, *, seed: int = 0) -> None:
        super().__init__()
        self.bets = new_bets()
        self.threshold = threshold
        self.seed = whole_number(seed, "seed")
        self._generator = np.random.default_rng(seed)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("threshold", "patience"):
            exponent = min(self.patience, math.log(MAX_THRESHOLD, self.threshold))
            self.bets.view(BETS)["threshold"] = float(self.threshold) ** max(exponent, 1)

    @property
    def capital(self) -> float:
        """After the last update."""
        return self.bets.view(BETS)["capital"].item()

    @property
    def n_alarms(self) -> int:
        """How often it has rung."""
        return self.bets.view(BETS)["n_alarms"].item()

    @property
    def drift_detected(self) -> bool:
        """Whether it rang at the last update."""
        return self.bets.item(1) > 0

    def update(self, x: float) -> None:
        """Bet on a p-value.

        river gives its drift detectors errors, in which a 0 is the best news and not the worst.
        So a truth value is refused, and so is a 0 while every value has been 0 or 1.
        """
        if not 0 <= x <= 1:
            raise ValueError(f"a p-value lies in [0, 1], not at {x}: {_ADVICE}")
        if not 0 < x < 1:
            if isinstance(x, bool | np.bool_) or not (x or self._takes_p_values):
                raise ValueError(f"{x} looks like an error of 0 or 1, not a p-value: {_ADVICE}")
        elif not self._takes_p_values:
            self._takes_p_values = True
        bet_on_p_value(self.bets, float(x))

    def update_score(self, score: float, resolution: float = 0.0) -> None:
        """Bet on a score's smoothed rank among the last 1,000 since the start; larger is stranger.

        The ranks of exchangeable scores are uniform, and independent until the window is full.
        From then on they are only nearly so, and the bound is no longer proven.

        Args:
            score: any finite number.
            resolution: the usual size of a noise that is added to every score before ranking.
                It hides the small shifts that come from a model that keeps learning.
        """
        score = float(score)
        resolution = float(resolution)
        if not (score - score == 0.0 <= resolution):
            raise ValueError(
                f"a score is finite and a resolution not negative: {score}, {resolution}"
            )
        while bet_on_score(self.bets, score, resolution) == OUT_OF_DRAWS:
            self.draw_more()

    def would_ring(self, score: float, resolution: float = 0.0) -> bool:
        """What `update_score` would make of `drift_detected`. It changes no later result."""
        self.draw_more()
        return bet_on_score(self.bets.copy(), float(score), float(resolution)) == RANG

    def to_fields(self) -> Written:
        return {
            "threshold": self.threshold,
            "seed": self.seed,
            "bets": record_fields(self.bets.copy().view(BETS)[_SAVED]),
            "generator": self._generator,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        alarm = cls(fields["threshold"], seed=fields["seed"])
        alarm.bets.view(BETS)[_SAVED] = fields.records("bets", BETS[_SAVED], 1)
        alarm._generator = fields.get("generator", np.random.Generator)
        alarm._takes_p_values = alarm.capital != 1
        return alarm

    def draw_more(self) -> bool:
        """Renew the draws if they have run out, and say so. One alone would cost a whole bet."""
        with self.lock:
            n_draws = self.bets[_N_DRAWS_AT:].view(np.int64)
            if 0 < n_draws.item(0) <= N_DRAWS:
                return False
            self._generator.random(out=self.bets[_DRAWS_AT : _DRAWS_AT + N_DRAWS])
            n_draws[0] = N_DRAWS
            return True
