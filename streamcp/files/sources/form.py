"""What a state remembers of how its tables are read."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from streamcp._fields import SavedAsArguments
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.moments import Dash, DateOrder
from streamcp.files.sources.periods import Period

_SHOWN = "date_order", "is_dated", "period", "dash", "first_year"


@dataclass
class TimeForm(SavedAsArguments):
    """How times are written. Each part of that is None until a time has shown it.

    Attributes:
        time: the columns.
        date_order: that of day, month and year.
        is_dated: False if the times are whole numbers that count steps.
        period: what the number after a year counts.
        dash: whether one as in `04:00-05:00` makes a span or an offset from UTC.
        first_year: of the hundred that a year of two digits may mean.
    """

    time: tuple[str, ...] = ()
    date_order: DateOrder | None = field(default=None, kw_only=True)
    is_dated: bool | None = field(default=None, kw_only=True)
    period: Period | None = field(default=None, kw_only=True)
    dash: Dash | None = field(default=None, kw_only=True)
    first_year: int | None = field(default=None, kw_only=True)

    saved_arguments: ClassVar[tuple[str, ...]] = ("time", *_SHOWN)

    def learn_from(self, other: "TimeForm") -> None:
        """Take what is not yet known from the form of other times."""
        for name in _SHOWN:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))


@dataclass
class TableForm(TimeForm):
    """That of a model which a program made has only the columns that place a row.

    Attributes:
        series: the columns that say whose row it is.
        id: the columns that the user gave for the id.
        columns: what each column holds, once a table has been read.
        options: the options for a table that `columns` does not hold.
        is_wide: whether the last table was melted from a wide one.
        counts_rows: whether each row counts as 1, in place of a label.
        names_features: whether the user chose the features, so that a new column is left out.
    """

    series: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    columns: Columns | None = None
    options: dict[str, Any] = field(default_factory=dict)
    is_wide: bool = False
    counts_rows: bool = False
    names_features: bool = False

    saved_arguments = (
        *TimeForm.saved_arguments,
        *("series", "id", "columns", "options", "is_wide", "counts_rows", "names_features"),
    )

    @property
    def id_columns(self) -> tuple[str, ...]:
        """With a time, the id defaults to the series and the time."""
        return self.id if self.id or not self.time else (*self.series, *self.time)

    @property
    def target(self) -> str | None:
        """The label's column, if there is one and it is known."""
        if self.counts_rows:
            return None
        return self.columns.target if self.columns else self.options.get("target")
