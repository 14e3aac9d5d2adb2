"""The options that say where a table has its series, and how they are forecast."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import Group, Parameter

from streamcp.terminal.options import Count, Flag, Names, Seed


@Parameter(name="*", group=Group("The series (a state remembers these)", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class SeriesOptions:
    """The series, and the model to start or to expect in the state.

    Args:
        horizon: How many steps to forecast.
        time: The column of dates or whole numbers, or those of a year and a month. Without it,
            each series' rows are its consecutive steps.
        series: The columns that say whose row it is, as in `store,item`.
        wide: Each column is a series, beside those of --time, or a time, beside those of --series.
        step: Such as 1h, 1d, 1b for business days, 1w or 1mo. By default it is found.
        seasons: Up to three lengths in steps, as in `7,365`, or 1 for none; found by default.
        absent: What a step without a row means; `missing` by default. With `zero`, as for
            transactions, the rows of one step are also added up.
        holidays: A country such as US or DE-BY, or a table of dates and names.
        past_features: The columns of numbers that are known only with the label.
        pretrained: A further expert such as amazon/chronos-2, or its folder. It needs the
            `pretrained` extra.
        level: The share of labels that the intervals should hold; 0.9 by default.
        date_order: For dates such as 01/02/2030, where no other date shows which is the day.
        seed: For the trees; 0 by default.
    """

    horizon: Count | None = None
    time: Names = ()
    series: Names = ()
    wide: Flag = False
    step: str | None = None
    seasons: Names = ()
    absent: Literal["missing", "zero"] | None = None
    holidays: Names = ()
    past_features: Names = ()
    pretrained: str | None = None
    level: float | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    seed: Seed | None = None


NO_SERIES = SeriesOptions()
