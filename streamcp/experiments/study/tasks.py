"""What a study asks: the stages that it gives p-values to, and its two-class tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamcp._numerics.arrays import Floats
from streamcp.data import STAGES, Examples

Group = Sequence[float | tuple[float, float]]

MAX_WHOLE_STAGES = 101


@dataclass(frozen=True)
class Task:
    """Section 4.5: tell the examples whose label is in one group from those in the other.

    A group lists labels and (least, greatest) ranges of labels, in the user's units.
    """

    name: str
    first: Group
    second: Group

    def members(self, labels: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which of the labels are in the first group, and which in the second."""
        return _within(self.first, labels), _within(self.second, labels)

    def check(self, labels: Floats, stages: Floats) -> None:
        """Refuse a task that this table and these stages cannot pose."""
        if np.logical_and(*self.members(np.append(labels, stages))).any():
            raise ValueError(f"the two groups of task {self.name!r} overlap")
        for values, lack in ((labels, "no example in the table"), (stages, "no stage")):
            for side, members in zip(("first", "second"), self.members(values), strict=True):
                if not members.any():
                    raise ValueError(f"the {side} group of task {self.name!r} has {lack}")


# "MCI" in task B is read as the non-converters alone. The paper's Poly(3, 1) row is close to the
# share of each second group, and its 0.42 is 119 / (164 + 119); with converters it would be 0.63.
PAPER_TASKS = (
    Task("A", [-1], [1]),
    Task("B", [-1], [0]),
    Task("C", [0], [(0.1, 0.9)]),
    Task("C1", [0], [(0.8, 0.9)]),
)


def default_stages(examples: Examples) -> Floats:
    """The whole numbers within the bounds if the labels are such; else 21 even steps."""
    low, high = examples.bounds
    if high - low < MAX_WHOLE_STAGES and not (examples.labels % 1).any():
        return np.arange(np.ceil(low), np.floor(high) + 1)
    steps = np.arange(len(STAGES))
    return np.clip((low * steps[::-1] + high * steps) / steps[-1], low, high)


def default_tasks(labels: Floats, stages: Floats) -> list[Task]:
    """The paper's tasks on its own stages. Otherwise, cuts between stages that the labels suggest.

    "halves" is the cut that parts the labels most evenly, and "ends" sets about the lowest tenth
    of them against the highest tenth.
    """
    has_examples = (side.any() for task in PAPER_TASKS for side in task.members(labels))
    if np.isin(labels, STAGES).all() and tuple(stages) == STAGES and all(has_examples):
        return list(PAPER_TASKS)
    below = np.array([np.mean(labels <= stage) for stage in stages[:-1]])
    above = np.array([np.mean(labels >= stage) for stage in stages[1:]])
    cuts = np.flatnonzero(below * above)
    if not len(cuts):
        return []
    middle = min(cuts, key=lambda cut: abs(below[cut] - above[cut]))
    lowest = min(cuts[cuts <= middle], key=lambda cut: abs(below[cut] - 0.1))
    highest = min(cuts[cuts >= middle], key=lambda cut: abs(above[cut] - 0.1))
    values = stages.tolist()
    names = {(lowest, highest): "ends", (middle, middle): "halves"}
    return [
        Task(name, [(values[0], values[lower])], [(values[upper + 1], values[-1])])
        for (lower, upper), name in names.items()
    ]


def spans(group: Group) -> list[tuple[float, float]]:
    """The group as ranges only."""
    return [(float(np.min(part)), float(np.max(part))) for part in group]


def _within(group: Group, labels: Floats) -> NDArray[np.bool_]:
    members = np.zeros(len(labels), np.bool_)
    for least, greatest in spans(group):
        members |= (least <= labels) & (labels <= greatest)
    return members
