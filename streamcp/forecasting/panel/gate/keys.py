"""A series' key that is new, but may be an old one in another spelling."""

import re
from collections.abc import Hashable, Sequence
from decimal import Decimal

from streamcp._text import warn_caller
from streamcp.data.roles import nearest_name
from streamcp.forecasting.panel.histories import Histories

MAX_COMPARED = 2000


class Spellings:
    """An index of the histories' keys, which catches up with them when a key is new."""

    def __init__(self) -> None:
        self._alike: dict[Hashable, Hashable] = {}
        self._kinds: set[Hashable] = set()
        self._n_keys = 0

    def settle(
        self, new: list[Hashable], present: set[Hashable], histories: Histories
    ) -> dict[Hashable, Hashable]:
        """The known series that any of these new keys plainly stand for. It warns of doubtful ones.

        A number and a text that shows it are one series, unless both are `present` together.
        """
        known = histories.series
        for key in known[self._n_keys :]:
            self._alike.setdefault(_bare(key), key)
            self._kinds.add(_kind(key))
        self._n_keys, same, doubts = len(known), {}, list[str]()
        for key in new if known else ():
            twin = self._alike.get(_bare(key), key)
            if twin != key and twin not in present and _is_retyped(key, twin):
                same[key] = twin
                if list(map(str, _parts(key))) != list(map(str, _parts(twin))):
                    doubts.append(f"the series {key!r:.60} is taken for {twin!r:.60}")
            elif twin != key:
                doubts.append(f"the series {key!r:.60} is new, and is kept apart from {twin!r:.60}")
            elif _kind(key) not in self._kinds:
                nearest = nearest_name(key, known[-MAX_COMPARED:] * (not doubts), cutoff=0.0)
                fault = "is blank" if None in _kind(key) else "has another type than the others"
                doubts.append(
                    f"the series {key!r:.60} {fault}, and starts afresh. The nearest that is known "
                    f"is {nearest!r:.60}"
                )
        if doubts:
            warn_caller(doubts[0] + f". {len(doubts):,} keys are in doubt" * (len(doubts) > 1))
        return same


def warn_of_unknown(keys: Sequence[Hashable], known: Sequence[Hashable]) -> None:
    """Of series that are to be taken back. A mistyped name would leave the damage in place."""
    if unknown := set(keys).difference(known):
        key = min(unknown, key=str)
        nearest = f": the nearest is {nearest_name(key, known, cutoff=0.0)!r:.60}" if known else ""
        warn_caller(f"there is no series {key!r:.60} to take back{nearest}")


def _parts(key: Hashable) -> tuple[Hashable, ...]:
    return key if isinstance(key, tuple) else (key,)


def _is_number(part: Hashable) -> bool:
    return isinstance(part, int | float | Decimal)


def _kind(key: Hashable) -> tuple[Hashable, ...]:
    return tuple(
        None if part in (None, "") else "number" if _is_number(part) else type(part)
        for part in _parts(key)
    )


def _bare(key: Hashable) -> Hashable:
    """The same for 7, 7.0 and "007", and for texts that differ in case or spacing."""
    texts = (re.sub(r"[\s_]", "", str(part).casefold()) for part in _parts(key))
    return tuple(Decimal(t) if re.fullmatch(r"-?\d{1,30}(\.\d{1,30})?", t) else t for t in texts)


def _is_retyped(key: Hashable, twin: Hashable) -> bool:
    pairs = zip(_parts(key), _parts(twin), strict=True)
    return all(a == b or _is_number(a) or _is_number(b) for a, b in pairs)
