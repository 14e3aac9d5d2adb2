"""The public round, which every regressor of ours plays, and river's two methods on top of it."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.forecasting.row_rounds import MAX_OPEN_ROUNDS
from streamcp.online.arguments import as_weight, whole_number
from streamcp.online.keywords import Keywords
from streamcp.online.round_keeper import RoundKeeper

__all__ = ["MAX_OPEN_ROUNDS", "RoundRegressor"]


class RoundRegressor(RoundKeeper, base.Regressor):
    """Judges each label against what was issued for its row, however late it comes.

    `open_round` leaves a `PendingRound`, under an id or else the row's content. `close_round` gives
    it its label, and returns the `Outcome`.
    """

    _changeable: ClassVar[dict[str, Any]] = {"clip_labels": bool}
    _saved_arguments: ClassVar[tuple[str, ...]] = (
        "bounds",
        "clip_labels",
        "max_open_rounds",
        "seed",
    )

    def __init__(
        self, bounds: Any, checked: LabelRange, clip_labels: bool, max_open_rounds: int, seed: int
    ) -> None:
        super().__init__()
        self.bounds = bounds
        self._bounds = checked
        self.clip_labels = clip_labels
        self._keep_rounds(max_open_rounds)
        self.seed = whole_number(seed, "seed")
        self.attachments: dict[str, Any] = {}  # What its file held beside it, to be saved again.
        self._wrapped: Any = None  # Python is slower to look up a default of the class.

    def open_round(self, x: Row, *, id: Hashable = None, **kwargs: Any) -> PendingRound:
        """Forecast a row, and keep what was issued until its label comes."""
        with self.lock:
            return self._open(x, id, kwargs)

    def close_round(
        self, x: Row, y: float, *, id: Hashable = None, w: float = 1.0, **kwargs: Any
    ) -> Outcome:
        """Judge a label against its open round, and learn from it.

        Args:
            x: the row. With an id, the features that it lacks come from the round.
            y: the label.
            id: what the round was opened under.
            w: how much the label weighs in the fit. At 0 it is only judged.
            kwargs: for a wrapped regressor.
        """
        with self.lock:
            n_unmatched = self.n_unmatched
            issued, label = self._close(x, y, id, w, kwargs)
            return Outcome(issued, label, n_unmatched == self.n_unmatched, self._has_rung(issued))

    def learn_one(
        self, x: Row, y: float, *, id: Hashable = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """`close_round`, for river. A label with no open round is forecast on the spot."""
        with self.lock:
            self._close(x, y, id, w, kwargs)

    def peek(self, x: Row, **kwargs: Any) -> PendingRound:
        """What `open_round` would give. It opens no round, and changes nothing."""
        with self.lock:
            return self._predict(self._context(x, None, kwargs), opening=False)

    def judge(self, x: Row, y: float, *, id: Hashable = None, **kwargs: Any) -> Outcome:
        """What `close_round` would give. It changes nothing."""
        with self.lock:
            label = self._bounds.check(y, clip=self.clip_labels)
            found, context = self._find(x, id, kwargs)
            issued = found or self._predict(context, opening=False)
            return Outcome(
                issued, label, found is not None, self._would_ring(issued, context, label)
            )

    def to_fields(self) -> Written:
        arguments = {name: getattr(self, name) for name in self._saved_arguments}
        return {"arguments": arguments, "rounds": self._rounds}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        arguments = Fields(fields["arguments"])
        model = cls(**{name: arguments[name] for name in cls._saved_arguments})
        model._rounds = fields.get("rounds", type(model._rounds))
        return model

    @abstractmethod
    def _predict(self, context: Context, opening: bool) -> PendingRound:
        """Unless a round is opening, a wrapped regressor of ours must not open one either."""

    @abstractmethod
    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        """Learn the label, or raise and stay as before."""

    def _has_rung(self, issued: PendingRound) -> bool:
        return False

    def _would_ring(self, issued: PendingRound, context: Context, label: float) -> bool:
        return False

    def _open(self, x: Row, id: Hashable, keywords: Keywords) -> PendingRound:
        return self._keep(self._predict(self._context(x, id, keywords), True))

    def _close(
        self, x: Row, y: float, id: Hashable, w: float, keywords: Keywords
    ) -> tuple[PendingRound, float]:
        label = self._bounds.check(y, self.clip_labels)
        rounds = self._rounds
        is_plain = w == 1.0 and not keywords and self._wrapped is None
        if is_plain and (found := rounds.find_alike(id, x)) is not None:
            issued = found
            context = found.context
        else:
            found, context = self._find(x, id, keywords)
            context.weight = as_weight(w)
            issued = found or self._predict(context, opening=False)
        self._update(issued, context, label)
        rounds.close(found, context)
        return issued, label

    @classmethod
    def _unit_test_params(cls) -> Iterator[Keywords]:
        yield {"bounds": (0, 100)}
