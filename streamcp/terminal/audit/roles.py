"""Which columns an audit reads: by the options, and else by their usual names."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from streamcp.audit.claims import level_named
from streamcp.files.sources.cells import fold
from streamcp.files.sources.text_table import TextTable
from streamcp.terminal.audit.options import ClaimOptions, TimingOptions
from streamcp.terminal.audit.records import Record
from streamcp.terminal.audit.times import holds_dates
from streamcp.terminal.console import warn
from streamcp.terminal.job.options import as_level
from streamcp.terminal.options import TableOptions, split_lists, split_names

# Besides our own names, these are those of the hubverse, the COVID-19 hubs and scoringutils.
LABELS = "label", "observed", "observation", "oracle_value", "true_value"
_LEVELS = "quantile", "quantile_level", "output_type_id"
_VALUES = "value", "predicted", "prediction", "forecast"
_TIMES = "target_end_date", "target_date"
_ISSUES = "forecast_date", "reference_date", "origin_date"
# In the output of `predict` and `learn`, these columns are computed from the label.
FROM_THE_LABEL = ("label", "covered", "p_value", "alarm", "status")
_OUR_COLUMNS = (
    *("origin", "horizon", "forecast", "mean", "lower", "upper", "baseline", "scale"),
    *("confidence_level", *FROM_THE_LABEL),
)


class Timing(NamedTuple):
    """`is_issue` says that `origin` has the day of issue, whose own label was not yet known."""

    time: tuple[str, ...] = ()
    origin: str | None = None
    horizon: str | None = None
    is_issue: bool = False


class AuditedColumns(NamedTuple):
    """Columns as the table spells them, and what the forecasts claim.

    Attributes:
        unused: the columns that could have been features.
        levels: of the quantiles. A long table that is audited at all its levels has none yet.
        has_interval: whether the last two forecasts are an interval's ends.
        level_column: that of a long table, which has a row for each quantile.
    """

    label: str
    forecasts: list[str]
    rivals: list[str]
    features: list[str]
    unused: list[str]
    levels: tuple[float, ...]
    has_interval: bool
    level_column: str | None
    timing: Timing

    @property
    def is_mean(self) -> bool:
        return not (self.levels or self.has_interval or self.level_column)

    @property
    def forecast_name(self) -> str:
        return _listed(self.forecasts)

    @property
    def rival_name(self) -> str:
        return _listed(self.rivals)


def respell_our_columns(table: TextTable) -> None:
    """Our own output is known by its names, whose case a spreadsheet or a database may change."""
    folded = set(map(fold, table.names))
    if {"forecast", "lower", "upper"} <= folded and folded & {"covered", "baseline"}:
        quantiles = filter(level_named, folded)
        lacking = [ours for ours in (*_OUR_COLUMNS, *quantiles) if ours not in table.names]
        table.rename({name: ours for ours in lacking if (name := named(table.names, [ours]))})


def is_from_job(table: TextTable) -> bool:
    """Whether it is the output of `predict` or `learn`."""
    return {"covered", "lower", "upper"} <= set(table.names)


def is_from_validation(table: TextTable) -> bool:
    return {"origin", "horizon", "forecast", "lower", "upper"} <= set(table.names[1:])


def id_columns(table: TextTable) -> list[str]:
    """Those of `predict` and `learn` follow their own. By default they are the series and time."""
    names = table.names
    ends = ("status", "origin", "horizon", "confidence_level")
    later = names[names.index("alarm") + 1 :] if is_from_job(table) and "alarm" in names else []
    return list(takewhile(lambda name: name not in ends and not level_named(name), later))


def placing_columns(table: TextTable) -> list[str]:
    """In our own output, those that say which label a row is about."""
    if is_from_validation(table):
        return table.names[: table.names.index("origin")]
    return id_columns(table)


def named(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The first of the wanted names that is there, as it is spelled there."""
    spellings = {fold(name): name for name in names}
    return next((spellings[fold(name)] for name in wanted if fold(name) in spellings), None)


def choose_roles(
    table: TextTable,
    first: Record,
    options: TableOptions,
    claims: ClaimOptions,
    when: TimingOptions,
) -> AuditedColumns:
    """A column is a feature only if the user says so: a table cannot show when it became known."""

    def find(names: Sequence[str]) -> list[str]:
        return [table.find(name) for name in split_names(names, table.names)]

    label = table.target
    dropped = table.all_called(split_names(options.drop, table.names))
    kept = [name for name in table.names if name not in dropped]
    audited = find(claims.forecast)
    rivals = find(claims.against)
    levels = tuple(as_level(text, "--quantile") for text in split_lists(claims.quantile))
    level_column = _level_column(table, kept, audited, claims)
    timing = _timing(table, first, kept, when, is_long=level_column is not None)
    has_interval = claims.interval is not None
    if level_column:
        audited = audited or [_required(named(kept, _VALUES))]
    elif not audited and (levels or has_interval):
        audited = _usual_columns(table, levels, has_interval)
    elif not audited:
        audited, levels, has_interval = _all_claims(table, kept, options, timing, bool(rivals))
    elif not (levels or has_interval):
        levels = _levels_by_name(audited)
    n_columns = 1 if level_column else len(levels) + 2 * has_interval or 1
    for option, names in (("--forecast", audited), ("--against", rivals or audited)):
        if len(names) != n_columns:
            raise ValueError(
                f"{option} needs {n_columns} here, not {len(names)}: a column for a mean or for "
                "each --quantile, and two for an --interval"
            )
    if label in (*audited, *rivals) or audited == rivals:
        raise ValueError("--target, --forecast and --against need different columns")
    for name, level in zip(audited, levels or [None], strict=False):
        if not (level_column or has_interval) and level_named(name) not in (None, level):
            warn(f"{name!r} looks like a quantile: if it is one, give --quantile {name[1:]}")

    leaks = {label, *(FROM_THE_LABEL if is_from_job(table) else ())}
    placing = *timing.time, timing.origin, timing.horizon, level_column
    usable = [name for name in kept if name not in (*leaks, *audited, *placing, "confidence_level")]
    # In a long table, a rival's quantile belongs to one level and not to the whole forecast.
    usable = [name for name in usable if not (level_column and name in rivals)]
    chosen = usable if claims.all_features else options.feature_names(table)
    for name in (*audited, *rivals, *chosen, *filter(None, placing)):
        if name in leaks:
            raise ValueError(f"{name!r} was not known before the label, so it cannot be used")
        if name in dropped:
            raise ValueError(f"the audit needs the column {name!r}, which --drop leaves out")
    unused = [name for name in usable if name not in chosen]
    return AuditedColumns(
        label, audited, rivals, chosen, unused, levels, has_interval, level_column, timing
    )


def _level_column(
    table: TextTable, kept: list[str], audited: list[str], claims: ClaimOptions
) -> str | None:
    if claims.quantile_column is None:
        is_long = (
            claims.interval is None and named(audited or kept, _VALUES) and not is_from_job(table)
        )
        return named(kept, _LEVELS) if is_long else None
    if claims.interval is not None:
        raise ValueError("a table with a row for each quantile takes --quantile, not --interval")
    return table.find(claims.quantile_column)


def _usual_columns(table: TextTable, levels: Sequence[float], has_interval: bool) -> list[str]:
    by_level = {level_named(fold(name)): name for name in table.names}
    is_ours = is_from_job(table) or is_from_validation(table)
    # Our own `forecast` is never another quantile than the median.
    for level in [0.5] if is_ours else levels if len(levels) == 1 else []:
        if name := named(table.names, ["forecast"]):
            by_level.setdefault(level, name)
    quantiles = [_required(by_level.get(level), f"q{level:g}") for level in levels]
    ends = ("lower", "upper") if has_interval else ()
    return quantiles + [_required(named(table.names, [end]), end) for end in ends]


def _all_claims(
    table: TextTable, kept: list[str], options: TableOptions, timing: Timing, has_rival: bool
) -> tuple[list[str], tuple[float, ...], bool]:
    """The columns, the levels and whether there is an interval, when no option names any."""
    point = named(table.names, ["forecast"])
    is_ours = is_from_job(table) or is_from_validation(table)
    is_median = is_ours and bool(timing.time)
    if is_median and has_rival:
        return [_required(point)], (0.5,), False
    has_bounds = bool(options.stages) or options.label_range().is_finite
    if point and not is_median and (has_bounds or has_rival or not is_ours):
        return [point], (), False
    quantiles = sorted((level, name) for name in kept if (level := level_named(name)))
    audited = [name for _, name in quantiles] + ["lower", "upper"] * is_ours
    return audited or [_required(None)], tuple(level for level, _ in quantiles), is_ours


def _levels_by_name(audited: list[str]) -> tuple[float, ...]:
    levels = tuple(filter(None, map(level_named, audited)))
    return levels if len(levels) == len(audited) > 1 else ()


def _timing(
    table: TextTable, first: Record, kept: list[str], when: TimingOptions, *, is_long: bool
) -> Timing:
    time = tuple(table.find(name) for name in split_names(when.time, table.names))
    time = time or _usual_time(table, first, kept, is_long)
    if not time:
        if when.origin or when.horizon or is_long:
            raise ValueError("name the column with the time that a row is about, with --time")
        return Timing()
    horizon = table.find(when.horizon) if when.horizon else named(kept, ["horizon"])
    if when.origin:
        return Timing(time, table.find(when.origin), horizon)
    # Elsewhere, `origin` may well be a place.
    if (horizon or is_from_job(table)) and "origin" in kept and "origin" not in time:
        return Timing(time, "origin", horizon)
    issue = named((name for name in kept if name not in time), _ISSUES)
    return Timing(time, issue, horizon, issue is not None)


def _usual_time(table: TextTable, first: Record, kept: list[str], is_long: bool) -> tuple[str, ...]:
    names = table.names
    if is_from_validation(table):
        time = names[names.index("origin") - 1]
        if time in _OUR_COLUMNS:  # The columns have been moved.
            raise ValueError("name the column with the time that a row is about, with --time")
        return (time,)
    id = [name for name in id_columns(table) if name in kept]
    for start in range(len(id)):
        for columns in (tuple(id[start:]), (id[start],)):
            if holds_dates(columns, first, table):
                return columns
    found = named(kept, _TIMES) if is_long else None
    return (found,) if found else ()


def _required(name: str | None, usual: str | None = None) -> str:
    if name is None:
        lack = f"there is no column {usual!r}: " if usual else ""
        raise ValueError(f"{lack}name the forecasts' column with --forecast")
    return name


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) < 6 else f"{names[0]} to {names[-1]}"
