"""Reading a table as an earlier one was read, whatever the order and spelling of its columns."""

from collections.abc import Collection
from dataclasses import replace

from streamcp.data.roles import nearest_name
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns.column import Column
from streamcp.files.sources.columns.reader import Columns
from streamcp.files.sources.text_table import TextTable


def rename_like(
    earlier: Columns, table: TextTable, *, by_position: bool, only: Collection[str] | None
) -> None:
    """Give the table's columns the earlier one's names.

    By position, the table has all the earlier columns, all but the label, or `only` these.
    """
    names = list(earlier.columns)
    if by_position:
        fewer = [n for n in names if (n != earlier.target if only is None else n in only)]
        known = dict(
            zip(table.names, fewer if len(fewer) == len(table.names) else names, strict=False)
        )
    else:
        folded = {fold(name): name for name in names}
        known = {
            n: folded[fold(n)]
            for n in (*table.names, table.target)
            if fold(n) in folded and n not in names
        }
    table.rename(known)
    table.target = earlier.target if by_position else table.target


def carry_over(
    earlier: Columns,
    columns: Columns,
    table: TextTable,
    only: Collection[str] | None = None,
    drops_new: bool = False,
) -> None:
    """Go on from what was learned of an earlier table. An option that contradicts it is refused.

    If `only` some columns are needed, the others are ignored. With `drops_new`, so are those
    that the earlier table lacked.
    """
    now = columns.columns
    read = earlier.columns.keys() - earlier.of_kind("dropped") if only is None else only
    for twin, first in table.twins.items():
        if first in read and twin not in earlier.columns and now[twin].kind != "dropped":
            raise table.twin_fault(twin)
    if only is not None:
        if lacking := [n for n in only if n not in table.names and not table.is_open_ended]:
            raise ValueError(f"the table lacks the column {lacking[0]!r}, which a label needs")
        now |= {name: Column("dropped") for name in table.names if name not in only}
    for position, (name, column) in enumerate(now.items(), start=1):
        if name not in earlier.columns and drops_new:
            column.kind = "dropped"
        if name not in earlier.columns and column.kind != "dropped" and name != str(position):
            raise ValueError(_unknown_column(name, earlier, now))
    carried = {
        name: _carried_over(name, before, now.get(name), table.is_open_ended)
        for name, before in earlier.columns.items()
        if only is None or name in only
    }
    if columns.stages != earlier.stages:
        stages = ", ".join(earlier.stages) or "none"
        raise ValueError(f"--stages contradicts the state, whose stages are: {stages}")
    notation = columns.notation
    before = earlier.notation
    if notation.decimal and before.decimal and notation.decimal != before.decimal:
        raise ValueError(f"--decimal contradicts the state, whose mark is {before.decimal!r}")
    columns.columns = carried | {name: now[name] for name in now if name not in carried}
    columns.newcomers = "dropped" if only is not None or drops_new else None
    columns.row_numbers = earlier.row_numbers
    notation.decimal = notation.decimal or before.decimal
    notation.footnotes |= before.footnotes
    notation.missing |= before.missing
    notation.marks = before.marks
    notation.likely_marks = before.likely_marks


def _unknown_column(name: str, earlier: Columns, present: Collection[str]) -> str:
    """The message for it, which names any column that it may have replaced."""
    gone = [
        old
        for old, column in earlier.columns.items()
        if old not in present and old != earlier.target and column.kind != "dropped"
    ]
    if not gone:
        return f"the state has no column {name!r}: leave it out with --drop"
    before = nearest_name(name, gone, cutoff=0.0)
    return (
        f"the state has no column {name!r}, and the table lacks the column {before!r}: "
        "if it was renamed, give it its old name, and else leave it out with --drop"
    )


def _carried_over(name: str, before: Column, now: Column | None, may_come: bool) -> Column:
    """The column as it was, unless this table lacks it or an option says otherwise."""
    if now is None:
        if before.kind in ("dropped", "empty") or may_come:
            return before
        raise ValueError(f"the table lacks the column {name!r}, which the state was taught on")
    if now.kind == "empty" and before.kind != "label":
        return before
    if now.kind == before.kind:
        return replace(before, declared_text=before.declared_text or now.declared_text)
    if before.kind == "empty" and now.kind != "label":
        return now
    if now.kind == "text" and before.kind in ("series", "key"):
        return before
    option = "--drop" if now.kind == "dropped" else "--text"
    if "label" in (now.kind, before.kind):
        option = "--target"
    raise ValueError(f"{option} contradicts the state, in which {name!r} is read as: {before.kind}")
