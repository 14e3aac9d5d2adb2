"""Features that an argument names, such as the group's, and what to say when rows lack them."""

import difflib
from collections.abc import Hashable, Iterable

from streamcp._text import warn_caller
from streamcp.data.cells import Row
from streamcp.data.times import wall_clock

PATIENCE = 20  # Rows may well lack a feature now and then, the first ones too.


class Roles:
    """Warns once of each feature that no row has had: at once if a row has a name like it."""

    def __init__(self, features: Iterable[tuple[str, Hashable]]) -> None:
        self.unseen = {feature: role for role, feature in features if feature is not None}
        self._n_rows = 0

    def keep_only(self, features: Iterable[Hashable]) -> None:
        self.unseen = {feature: self.unseen[feature] for feature in features}

    def check(self, row: Row) -> None:
        self._n_rows += 1
        for feature in list(self.unseen):
            if feature in row:
                del self.unseen[feature]
            elif nearest_name(feature, row) is not None or self._n_rows >= PATIENCE:
                warn_caller(lacking(self.unseen.pop(feature), feature, row))


def moment_in(row: Row, time: Hashable) -> float:
    if time not in row:
        raise ValueError(lacking("time", time, row))
    try:
        return wall_clock(row[time])
    except ValueError as error:
        raise ValueError(f"the feature {time!r}: {error}") from None


def lacking(role: str, feature: Hashable, names: Iterable[Hashable]) -> str:
    """The message for a row without the feature."""
    nearest = nearest_name(feature, names)
    listed = ", ".join(f"{name!r:.40}" for name in list(names)[:20]) or "none"
    hint = f"its features are {listed}" if nearest is None else f"did you mean {nearest!r}?"
    return f"{role} names the feature {feature!r}, which the row lacks: {hint}"


def nearest_name(feature: Hashable, names: Iterable[Hashable]) -> Hashable:
    spellings = {str(name).casefold(): name for name in names}
    close = difflib.get_close_matches(str(feature).casefold(), spellings, n=1, cutoff=0.75)
    return spellings[close[0]] if close else None
