"""The lines of a table of adjustments, checked."""

import math
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

from streamcp.data.cells import Row, is_missing
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles, nearest_name

UNTIL, FACTOR, ADD, REASON = OWN_COLUMNS = "until", "factor", "add", "reason"
NOTES = "comment", "note", "remark", "author"  # Such columns are left unread.
NO_REASON = "(none)"


class Adjustment(NamedTuple):
    """One line. A value of None in `key` or in a time stands for all.

    Attributes:
        place: what to call the line in a message.
        key: a value for each column of the series' key.
        time, until: the first and the last period or moment, as they were written.
    """

    place: str
    key: tuple[Hashable, ...]
    time: Any
    until: Any
    factor: float
    add: float
    reason: str


def read_adjustments(lines: Iterable[tuple[str, Row]], roles: Roles) -> list[Adjustment]:
    """Check rows, each of which comes with what to call it."""
    adjustments = []
    for place, row in lines:
        check_columns(row, roles)
        cells = {name: cell for name, cell in row.items() if not _is_blank(cell)}
        for name in (*roles.key_columns, roles.time_column):
            if isinstance(cells.get(name), list | set | dict):
                raise ValueError(f"{place} has several values of {name!r}: give a line to each")
        key = tuple(plain_key(cells.pop(name, None)) for name in roles.key_columns)
        time = cells.pop(roles.time_column, None)
        if FACTOR not in cells and ADD not in cells:
            raise ValueError(f"{place} has neither a `factor` nor an `add`")
        factor = cells.get(FACTOR, 1.0)
        add = cells.get(ADD, 0.0)
        if not (_is_number(factor) and factor >= 0):
            raise ValueError(
                f"{place}: `factor` is a number from 0, such as 1.1 for 10% more or 0.9 for 10% "
                f"less, not {factor!r:.60}"
            )
        if not _is_number(add):
            raise ValueError(f"{place}: `add` is a number in the label's units, not {add!r:.60}")
        reason = " ".join(str(cells.get(REASON, NO_REASON)).split())
        adjustments.append(
            Adjustment(place, key, time, cells.get(UNTIL), float(factor), float(add), reason)
        )
    return adjustments


def adjustment_columns(roles: Roles) -> list[Hashable]:
    return [*roles.key_columns, roles.time_column, *OWN_COLUMNS]


def check_columns(names: Collection[Hashable], roles: Roles) -> None:
    """Refuse any other column, since one that is misspelled would widen a line to all series."""
    known = adjustment_columns(roles)
    for name in names:
        if name not in known and str(name).casefold().removesuffix("s") not in NOTES:
            nearest = nearest_name(name, known)
            hint = "" if nearest is None else f". Is it {nearest!r}?"
            raise ValueError(
                f"the adjustments have the column {name!r:.60}, but they take only "
                f"{', '.join(map(str, known))} and comment{hint}"
            )


def _is_blank(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _is_number(cell: Any) -> bool:
    is_real = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    return is_real and math.isfinite(cell)
