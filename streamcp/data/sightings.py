"""The keys that a stream has shown only once, which may be ids."""

from collections.abc import Hashable
from typing import Self

from streamcp._fields import Fields, Written
from streamcp.data.cells import Category

TEXTS_ROOM, NUMBERS_ROOM, MAX_FEATURES = 128, 4096, 4000
ROOM_PER_REPEAT, MAX_ROOM = 64, 200_000
_NUMBERS = ("streamcp", "numbers")  # Their keys wait together, as the texts of a feature do.


class Sightings:
    """Remembers a few texts of each feature, and more for each one that has come again.

    So a column of ids costs a fixed memory, and one of 10,000 shops is learned. The earliest texts
    stay when the room is full, or shops that come in turn would never be seen to repeat.
    """

    def __init__(self) -> None:
        self._waiting: dict[Hashable, dict[Hashable, None]] = {}
        self._n_repeats: dict[Hashable, int] = {}

    @property
    def n_numbers(self) -> int:
        """How many keys of numbers it knows to have come, once or more."""
        return len(self._waiting.get(_NUMBERS, ())) + self._n_repeats.get(_NUMBERS, 0)

    def is_repeat(self, key: Hashable) -> bool:
        """Whether the key was waiting for a second sighting. If not, it now is."""
        is_text = isinstance(key, Category)
        feature = key.feature if isinstance(key, Category) else _NUMBERS
        waiting = self._waiting.setdefault(feature, {})
        n_repeats = self._n_repeats.get(feature, 0)
        if key in waiting:
            del waiting[key]
            self._n_repeats[feature] = n_repeats + 1
            return True
        waiting[key] = None
        room = (TEXTS_ROOM if is_text else NUMBERS_ROOM) + ROOM_PER_REPEAT * n_repeats
        if len(waiting) > min(room, MAX_ROOM):
            keys = list(waiting)
            quarter = len(keys) // 4
            self._waiting[feature] = dict.fromkeys(keys[:quarter] + keys[2 * quarter :])
        if len(self._waiting) > MAX_FEATURES:
            oldest = next(name for name in self._waiting if name != _NUMBERS)
            del self._waiting[oldest]
            self._n_repeats.pop(oldest, None)
        return False

    def to_fields(self) -> Written:
        waiting = {feature: list(keys) for feature, keys in self._waiting.items()}
        return {"waiting": waiting, "n_repeats": self._n_repeats}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        sightings = cls()
        for feature, keys in fields.table("waiting", list).items():
            sightings._waiting[feature] = dict.fromkeys(keys)
        sightings._n_repeats = fields.table("n_repeats", int)
        return sightings
