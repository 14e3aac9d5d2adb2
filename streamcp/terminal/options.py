"""Options that several commands share. Take one as `table: TableOptions = NO_TABLE`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter, Token, validators

from streamcp.terminal.console import warn
from streamcp.terminal.empty_values import refuse_option_as_value

if TYPE_CHECKING:
    from streamcp.data import Examples
    from streamcp.data.bounds import LabelRange
    from streamcp.files.sources.columns import Columns
    from streamcp.files.sources.layout import TableLayout
    from streamcp.files.sources.text_table import TextTable


def refuse_option(_: type, path: Path | None) -> None:
    """Refuse a misspelt option in the place of a file. A lone `-` is standard input."""
    if str(path).startswith("-") and str(path) != "-" and not Path(str(path)).exists():
        raise ValueError("There is no such option.")


def _file(_: type, tokens: Sequence[Token]) -> Path:
    """A path, or the name of a table that comes with river."""
    from streamcp.files.sources.bundled import PREFIX, bundled_path

    text = tokens[0].value
    return bundled_path(text) if text.startswith(PREFIX) else Path(text)


def _whole(_: type, tokens: Sequence[Token]) -> int:
    """Read a whole number strictly, since cyclopts would round 0.8 to 1."""
    text = tokens[0].value
    with suppress(ValueError):
        return int(text, 0)
    with suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise ValueError(f"{tokens[0].keyword} takes a whole number, not {text!r:.40}")


Whole = Annotated[int, Parameter(converter=_whole)]
File = Annotated[
    Path, Parameter(allow_leading_hyphen=True, converter=_file, validator=refuse_option)
]
Flag = Annotated[bool, Parameter(show_default=False)]
Seed = Annotated[Whole, Parameter(validator=validators.Number(gte=0))]
Count = Annotated[Whole, Parameter(validator=validators.Number(gte=1))]
Names = Annotated[tuple[str, ...], Parameter(show_default=False)]
# A value may start with a hyphen, as in -200,-999.
_Values = Annotated[Names, Parameter(allow_leading_hyphen=True, validator=refuse_option_as_value)]


@Parameter(name="*", group=Group("Reading a table", sort_key=8))
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table.

    Args:
        target: The label's column, by name or by position from 1.
        bounds: The least and the greatest label possible, as in `--bounds 0 20`. For
            `forecast`, `predict` and `audit`, they may be `-inf` or `inf`.
        stages: For a label that is text, its values in order. They count as 0, 1, 2 and so on.
        drop: Columns to leave out. Repeat the option, or separate names by commas.
        features: The only columns to use as features, or `none`. By default they are all that are
            not dropped, but `audit` has none.
        count: Each row counts as 1, as in a log of sales, so there is no `--target`.
        text: Columns to read as categories, whatever they hold.
        missing: More spellings of a missing value, such as -200.
        out_of_bounds: What to do with a label outside the bounds. By default it is an error.
        no_header: The first line is data. Columns are then called 1, 2, 3 and so on.
        skip_lines: Lines that are no data, such as a row of units, as in `3,4`, `2-5` or,
            to the end, `90-`.
        footnotes: Read past a mark that follows a number, as in `31.2 b`.
        sheet: The sheet of a workbook, by name or by position from 1.
        separator: One character, `tab`, `space`, or `tabs` for a run of them. By default it is
            recognised.
        decimal: The decimal mark, `.` or `,`, for a table that does not show which it is.
        encoding: Such as cp1252. By default it is recognised, and a pipe is UTF-8.
        time_format: The form of the times that `--time` names, in strptime's codes, such as
            `%Y/%j`. By default, and with `auto`, the usual forms are recognised.
    """

    target: str | None = None
    bounds: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None
    stages: _Values = ()
    drop: Names = ()
    features: Names = ()
    count: Flag = False
    text: Names = ()
    missing: _Values = ()
    out_of_bounds: Literal["error", "clip", "skip"] | None = None
    no_header: Flag = False
    skip_lines: Names = ()
    footnotes: Flag = False
    sheet: str | None = None
    separator: str | None = None
    decimal: Annotated[Literal[".", ","] | None, Parameter(show_choices=False)] = None
    encoding: str | None = None
    time_format: str | None = None

    @property
    def stage_names(self) -> list[str]:
        """The stages. If the option was repeated, commas belong to the names."""
        return split_lists(self.stages, lambda _: len(self.stages) > 1)

    def feature_names(self, table: TextTable) -> list[str]:
        """Those of --features, in which `none` stands for no column unless one is called so."""
        names = split_names(self.features, table.names)
        if names == ["none"] and "none" not in map(str.casefold, table.names):
            return []
        return list(dict.fromkeys(map(table.expect, names)))

    def layout(self, known: Sequence[str] = (), skipped: Sequence[str] = ()) -> TableLayout:
        from streamcp.files.sources.layout import TableLayout
        from streamcp.files.sources.time_format import TimeFormat

        if self.target is None:
            raise ValueError(
                "name the label's column with --target or, for a log of events, --count"
            )
        self.label_range()
        codes = None if self.time_format == "auto" else self.time_format
        return TableLayout(
            self.target,
            not self.no_header,
            self.encoding,
            self.separator,
            self.sheet,
            split_lists(self.skip_lines),
            list(skipped),
            known,
            time_format=TimeFormat(codes) if codes else None,
        )

    def require_no_time_format(self) -> None:
        """For a run that reads no times."""
        if self.time_format not in (None, "auto"):
            raise ValueError("--time-format describes the columns of --time, but none is named")

    def require_no_count(self) -> None:
        """For a run that adds up no rows."""
        if self.count:
            raise ValueError("--count is for forecasting a log: name the label with --target")

    def label_range(self) -> LabelRange:
        from streamcp.data.bounds import LabelRange
        from streamcp.files.sources.cells import fold

        stages = self.stage_names
        if stages and not 2 <= len(stages) == len(set(map(fold, stages))):
            raise ValueError("--stages needs at least two values, all different")
        if stages and self.bounds not in (None, (0, len(stages) - 1)):
            raise ValueError("--stages count as 0, 1, 2 and so on: leave out --bounds")
        if not stages and self.bounds is None:
            raise ValueError("give the label's range with --bounds LO HI, or its --stages")
        return LabelRange(*(self.bounds or (0, len(stages) - 1)))

    def columns(self, table: TextTable) -> Columns:
        from streamcp.files.sources.columns import Columns
        from streamcp.files.sources.numerals import parse_numeral

        return Columns(
            table,
            self.label_range(),
            drop=split_names(self.drop, table.names),
            text=split_names(self.text, table.names),
            missing=split_lists(self.missing, parse_numeral),
            decimal=self.decimal,
            footnotes=self.footnotes,
            stages=self.stage_names,
        )

    def read(self, path: Path) -> Examples:
        """The table's labelled rows, with a warning if it has others."""
        from streamcp.files.sources.examples import read_examples
        from streamcp.files.sources.formats import open_table

        self.require_no_count()
        self.require_no_time_format()
        with open_table(path, self.layout()) as table:
            columns = self.columns(table)
            if self.features:
                columns.keep_only([table.target, *self.feature_names(table)], table)
            examples, n_left_out = read_examples(table, columns, self.out_of_bounds or "error")
        if n_left_out:
            total = n_left_out + len(examples)
            warn(f"left out {n_left_out:,} of {total:,} rows, for want of a usable label")
        return examples

    def require_unused(self) -> None:
        """For a run without a file: these options would be ignored, so refuse them."""
        for name, value in vars(self).items():
            if value != getattr(NO_TABLE, name):
                raise ValueError(f"--{name.replace('_', '-')} describes a table: name its file")


@Parameter(name="*", group=Group("Where it runs", sort_key=9))
@dataclass(frozen=True, kw_only=True)
class ParallelOptions:
    """Where many independent tasks run. The results do not depend on it.

    Args:
        jobs: How many local cores to use; -1 for all.
        scheduler: The address of a running Dask scheduler. It needs the `cluster` extra.
    """

    jobs: Whole = 1
    scheduler: str | None = None


NO_TABLE = TableOptions()
SERIAL = ParallelOptions()


def split_lists(
    values: Iterable[str], is_whole: Callable[[str], object] = lambda _: False
) -> list[str]:
    """The items of a repeated option. A value is split at commas unless it is one item as it is."""
    items: list[str] = []
    for value in values:
        items += map(str.strip, [value] if is_whole(value) else value.split(","))
        if not all(items):
            raise ValueError(
                f"the list {value!r:.60} has an empty item: is a shell variable not set?"
            )
    return items


def split_names(values: Iterable[str], columns: Iterable[str]) -> list[str]:
    """`split_lists` for names of columns, which may have commas of their own."""
    from streamcp.files.sources.cells import fold

    names = set(map(fold, columns))
    return split_lists(values, lambda value: fold(value) in names)
