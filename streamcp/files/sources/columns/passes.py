"""A pass through a table's blocks, which ends at the first fault and says all that is wrong."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import chain

from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.columns.column import FEATURES, Column
from streamcp.files.sources.columns.labels import OutOfBounds
from streamcp.files.sources.columns.reader import Columns, Draft
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.text_table import TextTable

MANY_FEATURES = 10
MAX_TROUBLES = 20


def drafts(
    table: TextTable,
    columns: Columns,
    rule: OutOfBounds,
    *,
    blocks: Iterable[TextBlock] | None = None,
    spare: Collection[str] = (),
) -> Iterator[Draft]:
    """Each block, checked. The caller may note further faults, and then accepts it.

    Args:
        blocks: the table's, if the caller has changed them.
        spare: the columns in which a fault stops nothing.
    """
    blocks = iter(table if blocks is None else blocks)
    for position, block in enumerate(blocks):
        faults = Faults(block, spare)
        if position == 0:
            columns.look_ahead(table, faults)
        yield columns.check(block, rule, faults)
        if faults.first:
            rest = chain([block[faults.n_good :]], blocks if table.source.is_stored else ())
            raise _explained(faults, columns, rest)


def _explained(faults: Faults, columns: Columns, rest: Iterator[TextBlock]) -> ValueError:
    """The first fault. If it is in a feature, those of all other features are listed with it."""
    features = columns.of_kind(*FEATURES, "date")
    if faults.culprit not in features:
        return ValueError(faults.first)
    troubles = _troubles(deepcopy(columns), rest) | faults.by_column
    others = [str(troubles[n]) for n in features if n in troubles and n != faults.culprit]
    if not others and len(features) <= MANY_FEATURES:
        return ValueError(faults.first)
    message = f"{faults.first}."
    if others:  # The advice that follows each cause would be much the same.
        causes = [": ".join(error.split(": ")[:2]) for error in others[:MAX_TROUBLES]]
        if len(others) > MAX_TROUBLES:
            causes.append(f"and {len(others) - MAX_TROUBLES:,} more")
        message += f" Other columns have faults too: {'; '.join(causes)}."
    return ValueError(
        f"{message} If only some of the {len(features):,} features are wanted, name those with "
        "--features"
    )


def _troubles(columns: Columns, blocks: Iterator[TextBlock]) -> dict[str, ValueError]:
    """The first fault of each column, as far as the table can be read."""
    troubles: dict[str, ValueError] = {}
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        for block in blocks:
            faults = Faults(block, spare=block.columns)
            columns.accept(columns.check(block, "skip", faults))
            troubles |= faults.by_column
            columns.columns |= {name: Column("dropped") for name in faults.by_column}
    return troubles
