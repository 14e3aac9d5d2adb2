"""The options that say what a table's forecasts are, and when they were made."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import Group, Parameter

from streamcp.terminal.options import Flag, Names, Whole

_EXPLANATION = """\
The audit is a game: Sceptics bet against the forecasts at the odds that those offer, and never
stake more than they have. If their capital grows from 1 to 1,000, that is evidence at p = 0.001.

A forecast is honest if, given all that was known when it was made, the label has the mean or the
chances that it states. Nobody can then expect to gain from it, even if it is vague.
"""


@Parameter(name="*", group=Group("The forecasts", help=_EXPLANATION, sort_key=0))
@dataclass(frozen=True, kw_only=True)
class ClaimOptions:
    """What is audited. The output of `predict`, `learn` and `forecast --validate` needs none.

    Args:
        forecast: Their columns, in the order of the levels and then an interval's two. By default
            `forecast`, or such as `q0.9`, or `lower` and `upper`.
        quantile: The levels, as in `0.1,0.5,0.9`, if they are quantiles and not means or
            probabilities. The label then needs no bounds.
        interval: The share of labels that an interval should hold. It needs no bounds either.
        quantile_column: For a table with a row for each quantile, the column of the levels. By
            default `quantile`, `quantile_level` or `output_type_id`.
        all_features: Let the Sceptics use every other column, and not only those of --features.
            Any that was measured with the label or after it would convict honest forecasts, so
            --drop those.
        against: A rival's columns, to compare the forecasts with.
    """

    forecast: Names = ()
    quantile: Names = ()
    interval: float | None = None
    quantile_column: str | None = None
    all_features: Flag = False
    against: Names = ()


@Parameter(name="*", group=Group("Their times", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class TimingOptions:
    """When the forecasts were made.

    Args:
        time: The column with the moment that a row is about, or a date's and an hour's. The rows
            of one time are then one round, and the table may be in any order.
        origin: The column with the last time whose labels were known when the row was forecast.
        horizon: The column that says how many steps ahead that was. Each horizon is audited at its
            own lag. By default `horizon`, if there are times.
        lag: How many further rounds were forecast, at most, before a round's labels were known.
            It is added to each horizon's own.
        date_order: For dates such as 01/02/2030, where no other date shows which is the day.
    """

    time: Names = ()
    origin: str | None = None
    horizon: str | None = None
    lag: Whole | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None


USUAL_CLAIMS, USUAL_TIMING = ClaimOptions(), TimingOptions()
