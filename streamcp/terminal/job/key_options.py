"""The options that name the columns which place a row."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import Group, Parameter

from streamcp.terminal.options import Flag, Names


@Parameter(name="*", group=Group("Which row is which (a state remembers these)", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class KeyOptions:
    """The columns that place a row.

    Args:
        time: The column with the moment that a row is about, or a date's and an hour's.
        series: The columns that say whose row it is, as in `store,item`.
        id: The columns that name a row. With `--time`, by default the series and the time.
        date_order: For dates such as 01/02/2030, where no other date shows which is the day.
        wide: Each column is a series, beside those of `--time`, or a time, beside `--series`.
    """

    time: Names = ()
    series: Names = ()
    id: Names = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    wide: Flag = False


NO_KEYS = KeyOptions()
