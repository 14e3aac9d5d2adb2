"""The gate, through which the library, the commands and Spark all bring their rows."""

from collections.abc import Collection, Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.forecasting.panel.gate.columns import KnownColumns, renamed, require
from streamcp.forecasting.panel.gate.keys import Spellings
from streamcp.forecasting.panel.gate.times import BelievedTimes
from streamcp.forecasting.panel.gate.unusual import N_EXAMPLES, Unusual
from streamcp.forecasting.panel.histories import Histories


class Gate:
    """What is plainly a mistake is refused or set aside, and what is doubtful gets a warning.

    Attributes:
        unusual: all that it has noted. A command starts that afresh with each run.
    """

    def __init__(self) -> None:
        self.columns = KnownColumns()
        self.times = BelievedTimes()
        self.unusual = Unusual()
        self._spellings = Spellings()

    def check_columns(
        self, names: Collection[Hashable], roles: Roles, histories: Histories, is_frame: bool
    ) -> None:
        """A dict row may leave out what it does not know, but a frame has no such excuse."""
        has_names = len(histories) > 0 and histories.codes(objects([None])).item() < 0
        what = "the frame" if is_frame else "the row"
        for role, needed in (
            ("series' column", roles.key_columns * has_names),
            ("feature", self.columns.needed),
        ):
            # Somebody else's forecasts may well fail to come.
            strict = [name for name in needed if name not in roles.forecasts] * is_frame
            require([*renamed(needed, names), *strict], names, what, role)

    def series(self, keys: list[Hashable], histories: Histories) -> list[Hashable]:
        """A batch's distinct keys, with the known series in place of any that stands for one."""
        known = histories.codes(objects(keys))
        if (known >= 0).all():
            return keys
        new = [keys[k] for k in np.flatnonzero(known < 0).tolist()]
        same = self._spellings.settle(new, set(keys), histories)
        if len(histories) + len(new) - len(same) > histories.max_series:
            warn_caller(
                f"a model remembers up to {histories.max_series:,} series, so further ones, such "
                f"as {new[-1]!r:.60}, are forecast as if they had no past: split them among models"
            )
        return [same.get(key, key) for key in keys]

    def is_far(self, rows: Table) -> np.ndarray:
        """Which of these rows, whose labels have come, have times that are not believed."""
        return self.times.is_far(rows.times) if rows.is_timed else np.zeros(len(rows), np.bool_)

    def believe(self, rows: Table, is_far: np.ndarray) -> None:
        """Act on what `is_far` found, once nothing else can go wrong."""
        if rows.is_timed:
            self.times.learn(rows.times, is_far)
        if n_far := int(is_far.sum()):
            examples = list(map(rows.describe, np.flatnonzero(is_far)[:N_EXAMPLES].tolist()))
            first = examples[0]
            self.unusual.note("set_aside", n_far, examples)
            warn_caller(
                f"{first} lies far from all other times, so its label is set aside"
                + f", as are those of {n_far - 1:,} more rows" * (n_far > 1)
                + ". If the date is right, give it again with the days that follow"
            )

    def note_past(self, rows: Table) -> None:
        """For rows that are forecast although labels that should come later have been learned."""
        self.unusual.note("not_scored", len(rows), map(rows.describe, range(len(rows))))
        warn_caller(
            "some rows were forecast after later labels of their series had been learned, or "
            "labels that the delay should have held back, so they count in no score. Give history "
            "in the order of time, or replay all of it on a new model"
        )

    def to_fields(self) -> Written:
        return {"columns": self.columns, "times": self.times, "unusual": self.unusual}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        gate = cls()
        gate.columns = fields.get("columns", KnownColumns)
        gate.times, gate.unusual = (
            fields.get("times", BelievedTimes),
            fields.get("unusual", Unusual),
        )
        return gate
