"""The default forecast."""

from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, flat, padded
from streamcp._numerics.compiling import compiled
from streamcp._numerics.least_squares import new_inverse, with_terms
from streamcp.data.bounds import LabelRange
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import fit
from streamcp.forecasting.experts.linear.fit import MODEL, N_FIXED, RIDGE
from streamcp.forecasting.experts.linear.slots import COLUMN, SLOT, promote
from streamcp.forecasting.features.fourier import N_FOURIER, draw_fourier
from streamcp.uncertainty.scale import CENTRE, OWN_FORECAST

MAX_SLOTS = 128


class Line(NamedTuple):
    """S(y) = stake + slope (y - centre), with y and S in the label's units."""

    centre: float
    stake: float
    slope: float


class LinearExpert:
    """Forecasts the root of a bet that is a line in y, fitted by recursive least squares.

    That is the Newton Sceptic's bet, and the defensive answer to it, so its capital never rises.
    But it is not one of `game`'s Sceptics: its Φ comes from no fixed kernel, since it draws on
    past rows and labels, it slowly forgets, and it caps the errors that it learns from.

    Args:
        memory: whether Φ also has the last row and the last labels.
        max_slots: how many columns get a row of the matrix. A round costs their square.
        least_relevance: what is added to a column's correlation with the label, to weigh it.

    Attributes:
        state: for the compiled functions of `fit`.
        lacks_slots: whether some columns have none, so that `reassign_slots` has work to do.
    """

    def __init__(
        self,
        bounds: LabelRange,
        *,
        memory: bool,
        seed: int,
        max_slots: int = MAX_SLOTS,
        least_relevance: float = 0.02,
    ) -> None:
        self._seed = seed
        self._max_slots = max_slots
        model = np.zeros(1, MODEL)
        model["low"], model["high"], model["origin"] = *bounds, bounds.first_guess
        model["memory"] = bool(memory)
        model["capital"] = 1.0
        model["least_relevance"] = least_relevance
        model["weights"][0, fit.Y] = fit.FIRST_SLOPE / fit.Y_WEIGHT
        model["phases"] = draw_fourier(0, seed)[0]
        self._hold(model, np.zeros(0, COLUMN), np.zeros(0, SLOT), new_inverse(N_FIXED, RIDGE))

    @property
    def capital(self) -> float:
        """Sceptic's, from 1, with labels measured on [-1, 1]."""
        return self._parts[0]["capital"].item()

    def predict(self, context: Context, offset: float = 0.0) -> tuple[float, Floats]:
        """The memo starts with the inputs of `uncertainty.scale`."""
        memo = np.empty(self.memo_size)
        return _predict(self.state, context.packed, offset, memo), memo

    def update(self, context: Context, memo: Floats, label: float, offset: float = 0.0) -> float:
        """Learn the label, and return the error that is left."""
        left = _update(self.state, context.packed, offset, memo, label, context.weight)
        if self.lacks_slots:
            self.reassign_slots(int(context.weight > 0))
        return left

    def reassign_slots(self, n_learned: int) -> None:
        """If it `lacks_slots`, each row that it has just learned lets one change columns."""
        models, columns, slots, inverse = self._parts
        for _ in range(n_learned):
            if not promote(columns, slots, inverse, N_FIXED, fit.terms_per_slot(models[0])):
                break

    def widen(self, width: int) -> None:
        """Take features of this width from now on. New columns get a slot while there are any."""
        model, columns, slots, inverse = fit.parts(self.state.copy())
        n_old = len(slots)
        n_slots = min(width, self._max_slots)
        columns, first_new = padded(columns, width), len(columns)
        columns["variances"][first_new:] = 1 / RIDGE
        if n_slots > n_old:
            columns["has_slot"][n_old:n_slots] = 1.0
            slots = padded(slots, n_slots)
            slots["column"][n_old:] = range(n_old, n_slots)
            slots["frequencies"][n_old:] = draw_fourier(n_slots, self._seed)[1][n_old:]
            inverse = with_terms(inverse, N_FIXED + fit.terms_per_slot(model[0]) * n_slots, RIDGE)
        self._hold(model, columns, slots, inverse)

    @staticmethod
    def line(memo: Floats) -> Line:
        """The bet of the round that has this memo."""
        return Line(memo.item(CENTRE), memo.item(fit.STAKE_AT_CENTRE), memo.item(fit.SLOPE))

    def weights(self, columns: list[str]) -> list[tuple[str, float]]:
        """The weight of each term of Φ, given the names of the columns."""
        pairs = (name for column in columns for name in (column, f"last {column}"))
        names = [*fit.TERMS, *(f"cos{k + 1}(x)" for k in range(N_FOURIER)), *pairs]
        values = np.append(self._parts[0]["weights"], self._parts[1]["weights"])
        return list(zip(names, values.tolist(), strict=True))

    def to_fields(self) -> Written:
        model, columns, slots, inverse = self._parts
        # A file has a row for every term. Those that are always 0 have stayed at the prior.
        whole = new_inverse(N_FIXED + 2 * len(slots), RIDGE)
        whole[_live_entries(model[0], len(slots))] = inverse
        return {
            "seed": self._seed,
            "max_slots": self._max_slots,
            "model": record_fields(model),
            "columns": record_fields(columns),
            "slots": record_fields(slots),
            "inverse": whole,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        expert = cls.__new__(cls)
        expert._seed, expert._max_slots = fields.get("seed", int), max(fields.count("max_slots"), 1)
        columns = fields.records("columns", COLUMN)
        slots = fields.records("slots", SLOT, min(len(columns), expert._max_slots))
        if (slots["column"] >= len(columns)).any():
            raise ValueError("a slot holds no column")
        inverse = fields.array("inverse", *[N_FIXED + 2 * len(slots)] * 2)
        model = fields.records("model", MODEL, 1)
        expert._hold(model, columns, slots, inverse[_live_entries(model[0], len(slots))])
        return expert

    @property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
        return fit.parts(self.state)

    def _hold(
        self, model: np.ndarray, columns: np.ndarray, slots: np.ndarray, inverse: Floats
    ) -> None:
        model["width"], model["n_slots"] = len(columns), len(slots)
        self.state = flat(model, columns, slots, inverse)
        self.width, self.has_memory = len(columns), bool(model[0]["memory"])
        self.lacks_slots = len(columns) > len(slots)
        self.n_slots, self.memo_size = len(slots), int(fit.memo_size(model[0]))


def _live_entries(model: np.void, n_slots: int) -> tuple[np.ndarray, ...]:
    """Where the state's matrix lies in one that has both terms of every slot."""
    terms = np.r_[:N_FIXED, N_FIXED : N_FIXED + 2 * n_slots : 2 // fit.terms_per_slot(model)]
    return np.ix_(terms, terms)


@compiled
def _predict(state: Floats, packed: bytes, offset: float, memo: Floats) -> float:
    return fit.predict_packed(state, packed, offset, memo)


@compiled
def _update(
    state: Floats, packed: bytes, offset: float, memo: Floats, label: float, weight: float
) -> float:
    issued = memo[OWN_FORECAST] if len(memo) else np.nan
    return fit.update_packed(state, packed, offset, memo, label, weight, issued, 0.0)[1]
