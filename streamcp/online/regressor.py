"""The public round, which every regressor of ours plays, and river's two methods on top of it."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row, read_cells
from streamcp.data.keys import plain_key
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.online.arguments import as_weight, whole_number
from streamcp.online.estimator import Estimator
from streamcp.online.keywords import Keywords

MAX_OPEN_ROUNDS = 4096


class RoundRegressor(Estimator, base.Regressor):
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
        self.bounds, self._bounds, self.clip_labels = bounds, checked, clip_labels
        self.max_open_rounds = whole_number(max_open_rounds, "max_open_rounds", least=1)
        self.seed = whole_number(seed, "seed")
        self._rounds = OpenRounds(self.max_open_rounds)
        self.attachments: dict[str, Any] = {}  # What its file held beside it, to be saved again.
        # These two are set here, since Python is slower to look up a default of the class.
        self._wrapped: Any = None
        self._numbered_group: Hashable = None  # A number under this feature is a category too.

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

    def pending(self, id: Hashable) -> PendingRound | None:
        """The open round with this id, if there is one."""
        with self.lock:
            return None if id is None else self._rounds.find(Context({}, {}, plain_key(id), {}))

    def open_now(self) -> list[PendingRound]:
        """The rounds that are waiting for their labels, oldest first."""
        with self.lock:
            return list(self._rounds)

    def drop_round(self, id: Hashable) -> None:
        """Give up on the open round with this id, whose label will never come."""
        with self.lock:
            if found := self.pending(id):
                self._rounds.drop(found)

    def check_keywords(self, keywords: Keywords) -> None:
        """Refuse any further keyword of a call that no wrapped regressor takes."""
        for name in keywords:
            raise TypeError(f"nothing in this model takes the keyword {name!r}")

    @property
    def is_wrapped(self) -> bool:
        """Whether another model wraps this one, and so gives the warnings about its rounds."""
        return not self._rounds.warns

    @is_wrapped.setter
    def is_wrapped(self, is_wrapped: bool) -> None:
        self._rounds.warns = not is_wrapped

    @property
    def n_labels(self) -> int:
        """How many labels have come."""
        return self._rounds.n_closed

    @property
    def n_open(self) -> int:
        """Forecasts that are waiting for their labels."""
        return len(self._rounds)

    @property
    def n_unmatched(self) -> int:
        """Labels that found no open round, and were forecast on the spot."""
        return self._rounds.n_unmatched

    @property
    def n_evicted(self) -> int:
        """Open rounds that were dropped, oldest first, to stay within `max_open_rounds`."""
        return self._rounds.n_evicted

    @property
    def n_replaced(self) -> int:
        """Open rounds that were forecast again after other labels had come, or by a command."""
        return self._rounds.n_replaced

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

    def _context(self, x: Row, id: Hashable, keywords: Keywords) -> Context:
        if keywords:
            self.check_keywords(keywords)
        id = None if id is None else plain_key(id)
        return Context(x, read_cells(x, self._numbered_group), id, keywords)

    def _open(self, x: Row, id: Hashable, keywords: Keywords) -> PendingRound:
        return self._keep(self._predict(self._context(x, id, keywords), True))

    def _keep(self, pending: PendingRound) -> PendingRound:
        context = pending.context
        context.row = {**context.row}  # The caller may go on to change its own.
        self._rounds.open(pending)
        return pending

    def _find(self, x: Row, id: Hashable, kwargs: Keywords) -> tuple[PendingRound | None, Context]:
        """The open round, and the row as it is now known."""
        context = self._context(x, id, kwargs)
        found = self._rounds.find(context)
        if found is None:
            return None, context
        before = found.context
        if context.id is not None and not before.row.keys() <= x.keys():
            context = self._context({**before.row, **x}, context.id, kwargs)
        if context.id is None or context.cells == before.cells:
            context.packed = before.packed
        if before.keywords:
            context.keywords = before.keywords | kwargs
        return found, context

    def _close(
        self, x: Row, y: float, id: Hashable, w: float, keywords: Keywords
    ) -> tuple[PendingRound, float]:
        label, rounds = self._bounds.check(y, self.clip_labels), self._rounds
        is_plain = w == 1.0 and not keywords and self._wrapped is None
        if is_plain and (found := rounds.find_alike(id, x)) is not None:
            issued, context = found, found.context
        else:
            found, context = self._find(x, id, keywords)
            context.weight = as_weight(w)
            issued = found or self._predict(context, opening=False)
        self._update(issued, context, label)
        rounds.close(found)
        return issued, label

    @classmethod
    def _unit_test_params(cls) -> Iterator[Keywords]:
        yield {"bounds": (0, 100)}
