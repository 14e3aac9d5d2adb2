"""The label's column: numbers within the bounds, or the names of stages."""

import math
from typing import Literal

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns.notation import not_a_number
from streamcp.files.sources.columns.parsing import MarkRows, ParsedColumn
from streamcp.files.sources.faults import Faults

OutOfBounds = Literal["error", "clip", "skip"]

MAX_LABEL = 1e140  # Sums of the squares of greater ones could overflow.


def staged_labels(cells: ParsedColumn, stages: dict[str, float], faults: Faults) -> Floats:
    labels = cells.each(lambda text, _: stages.get(fold(text), math.nan), math.nan)
    faults.check(
        cells.name,
        cells.is_present & np.isnan(labels),
        lambda row: f"the label {cells.text(row)!r:.60} is not among the --stages",
    )
    return np.where(cells.is_present, labels, np.nan)


def bounded_labels(
    cells: ParsedColumn, marks: MarkRows, bounds: LabelRange, rule: OutOfBounds, faults: Faults
) -> tuple[Floats, np.ndarray]:
    """The labels, and which of them were out of bounds."""
    numbers = cells.resolved(marks, faults, lambda text: f"the label {not_a_number(text)}")
    labels = np.clip(numbers, bounds.low, bounds.high)
    is_outside = (numbers < bounds.low) | (numbers > bounds.high)
    is_huge = np.abs(labels) > MAX_LABEL
    if rule == "skip":
        return np.where(is_outside | is_huge, np.nan, labels), is_outside | is_huge
    faults.check(
        cells.name,
        is_huge,
        lambda row: (
            f"the label {cells.text(row):.60} is over the limit of {MAX_LABEL:g} in size: "
            "correct it, or name it with --missing"
        ),
    )
    if rule == "error":
        faults.check(
            cells.name,
            is_outside,
            lambda row: (
                f"the label {cells.text(row)} is outside the bounds {bounds}: "
                "widen --bounds (a state keeps its own), or use --out-of-bounds clip or skip"
            ),
        )
    return labels, is_outside
