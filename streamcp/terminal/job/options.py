"""The options that say what a job is, and what its commands write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter, validators

from streamcp.terminal.options import Count, Flag, Names, Seed, split_lists

MAX_DELAY = 100_000

Seconds = Annotated[float, Parameter(validator=validators.Number(gte=0))]
_MODEL = Group("The model (a state remembers these)", sort_key=5)


def _check_delay(_: type, delay: str | None) -> None:
    try:
        n_rows = float(delay or 0)
    except ValueError:
        return  # A duration, which the library reads.
    if not (0 <= n_rows <= MAX_DELAY and n_rows.is_integer()):
        raise ValueError(f"Must be a whole number of rows up to {MAX_DELAY:,}, or such as 2d.")


@Parameter(name="*", group=_MODEL)
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What every model takes.

    Args:
        level: The share of labels that the intervals should hold; 0.9 by default.
        holidays: With `--time`, a country such as US or DE-BY, or a table of dates and names.
        pretrained: A further expert such as amazon/chronos-2, or its folder. It needs the
            `pretrained` extra.
        seed: For all that the model draws at random; 0 by default.
    """

    level: float | None = None
    holidays: Names = ()
    pretrained: str | None = None
    seed: Seed | None = None


@Parameter(name="*", group=_MODEL)
@dataclass(frozen=True, kw_only=True)
class RowOptions:
    """What a model takes that forecasts rows as they come.

    Args:
        every: How far apart forecasts are made, as a duration such as 1d or a number of steps. A
            period's rows are forecast together as it starts. By default, each moment is one.
        delay: How long a row's label is held back: a number of rows or, with `--time`, a duration
            from the end of its period, such as 2d; 0 by default.
        forecast: A column with somebody's forecasts, to combine with ours. Give a set of quantiles
            with their levels, as in `low=0.05,high=0.95`.
        forest: Whether to grow trees; by default, with `--time`.
        group: A column by whose values coverage is reported. The adaptive method also holds it.
        method: `adaptive`, the default, keeps learning and holds long-run coverage on any stream.
            `inductive` learns, freezes and calibrates, and needs rows in random order.
        n_train: The rows that the inductive method learns from; 500 by default.
        n_calibration: The rows that it then calibrates on; 100 by default.
    """

    every: str | None = None
    delay: Annotated[str | None, Parameter(validator=_check_delay)] = None
    forecast: Names = ()
    forest: Annotated[bool | None, Parameter(negative="--no-forest")] = None
    group: str | None = None
    method: Literal["adaptive", "inductive"] | None = None
    n_train: Count | None = None
    n_calibration: Count | None = None


@Parameter(name="*", group=_MODEL)
@dataclass(frozen=True, kw_only=True)
class StepOptions:
    """What a model takes that forecasts each series' next steps.

    Args:
        horizon: How many steps to forecast.
        step: Such as 1h, 1d, 1b for business days, 1w or 1mo. By default it is found.
        seasons: Up to three lengths in steps, as in `7,365`, or 1 for none; found by default.
        absent: What a step without a row means. With `zero`, as for transactions, the rows of one
            step are also added up. By default it is `missing`, unless that is in doubt.
        past_features: The columns of numbers that are known only with the label.
    """

    horizon: Count | None = None
    step: str | None = None
    seasons: Names = ()
    absent: Literal["missing", "zero"] | None = None
    past_features: Names = ()


@Parameter(name="*", group=Group("The output", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What to write for each row.

    Args:
        quantiles: The levels of further columns, as in `0.1,0.5,0.9`.
        keep: Input columns to copy to the output. Repeat the option, or separate names by commas.
        origins: With `--time`, add the column `origin`: the time of the series' last label when
            the row was forecast. `audit` then knows how far ahead that was.
        json: Write JSON lines instead of CSV.
        summary: Write this run's counts, and what needs attention, to this file as JSON.
    """

    quantiles: Names = ()
    keep: Names = ()
    origins: Flag = False
    json: Annotated[Flag, Parameter(alias="--jsonl")] = False
    summary: Path | None = None

    @property
    def levels(self) -> list[float]:
        levels = [as_level(text, "--quantiles") for text in split_lists(self.quantiles)]
        return list(dict.fromkeys(levels))


DEFAULT_MODEL = ModelOptions()
DEFAULT_ROWS = RowOptions()
DEFAULT_STEPS = StepOptions()
PLAIN_OUTPUT = OutputOptions()


def as_level(text: str, option: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{option} takes levels between 0 and 1, as in 0.1,0.9, not {text!r:.40}")
