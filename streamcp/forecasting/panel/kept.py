"""The features that an observation keeps, and the range that each number has had."""

from collections.abc import Collection, Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.cells import Category, source_of

MAX_KEPT = 200
N_FOR_RANGE = 30  # A range says nothing until the feature has had this many values.
FAR = 0.5  # In ranges; or, for a feature that never varied, in sizes of its one value.
LEAST, GREATEST, COUNT = range(3)


class KeptFeatures:
    """A slot for each numeric feature, and one for each feature with texts.

    A text is kept as the number of its category's column in the encoder.

    Attributes:
        slots: the name of each, and whether it is for texts.
    """

    def __init__(self) -> None:
        self.slots: list[tuple[Hashable, bool]] = []
        self._ranges = np.zeros((0, 3))

    def __len__(self) -> int:
        return len(self.slots)

    def places(self, names: Collection[Hashable]) -> list[int | None]:
        """The slots of these numeric features, with None for one that has none."""
        known = {name: k for k, (name, is_text) in enumerate(self.slots) if not is_text}
        return [known.get(name) for name in names]

    def widen(self, columns: list[Hashable]) -> None:
        """Give a slot to each of the encoder's columns that needs one."""
        wanted = dict.fromkeys([*self.slots, *map(_slot_of, columns)])
        if len(wanted) > MAX_KEPT > len(self):
            warn_caller(
                f"a history keeps {MAX_KEPT} features, so the network and the effects do not see "
                f"further ones, such as {list(wanted)[MAX_KEPT][0]!r:.60}"
            )
        self.slots = list(wanted)[:MAX_KEPT]
        blank = np.tile([np.inf, -np.inf, 0], (len(self) - len(self._ranges), 1))
        self._ranges = np.vstack([self._ranges, blank])

    def numbers(self, features: Floats, columns: list[Hashable]) -> Floats:
        """From encoded rows, a value for each slot, with NaN for none."""
        numbers = np.full((len(features), len(self)), np.nan)
        places = {slot: k for k, slot in enumerate(self.slots)}
        for j, column in enumerate(columns):
            if (k := places.get(_slot_of(column))) is None:
                continue
            if isinstance(column, Category):
                numbers[features[:, j] > 0, k] = j
            else:
                numbers[:, k] = features[:, j]
        return numbers

    def learn(self, numbers: Floats) -> None:
        least, greatest, counts = self._ranges.T
        np.fmin(least, np.fmin.reduce(numbers, initial=np.inf), out=least)
        np.fmax(greatest, np.fmax.reduce(numbers, initial=-np.inf), out=greatest)
        counts += np.count_nonzero(numbers == numbers, axis=0)

    def warn_of_far(self, numbers: Floats, ignored: Collection[Hashable]) -> None:
        """Name each numeric feature that has a value far outside all that it has had."""
        least, greatest, counts = self._ranges.T
        with np.errstate(all="ignore"):
            reach = FAR * np.where(greatest > least, greatest - least, np.abs(least))
            is_far = (numbers < least - reach) | (numbers > greatest + reach)
        for k in np.flatnonzero(is_far.any(axis=0) & (counts >= N_FOR_RANGE)).tolist():
            name, is_text = self.slots[k]
            if not is_text and name not in ignored:
                value = numbers[is_far[:, k].argmax(), k]
                warn_caller(
                    f"the feature {name!r:.60} is {value:g}, but it has only been from "
                    f"{least[k]:g} to {greatest[k]:g}. The forecast cannot know what such a value "
                    "does, so check it and its unit"
                )

    def to_fields(self) -> Written:
        return {"slots": self.slots, "ranges": self._ranges}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        kept = cls()
        kept.slots = fields.each("slots", tuple)
        kept._ranges = fields.array("ranges", len(kept), 3)
        return kept


def _slot_of(column: Hashable) -> tuple[Hashable, bool]:
    return source_of(column), isinstance(column, Category)
