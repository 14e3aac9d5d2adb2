"""Different rows of one series at one time, as in the hour that a change of the clock repeats.

Where the id is only the series and the time, such rows form a family. Its second member has the
id (id, 2), and so on.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from streamcp.data.cells import Cells
from streamcp.data.features import objects
from streamcp.data.table import Table


@dataclass(slots=True)
class Member:
    """A row of a family.

    Attributes:
        cells: its features; None once its round has closed.
        number: how many rows had been forecast before it last was.
    """

    cells: Cells | None
    label: float | None
    number: int = -1
    has_come: bool = False


class Duplicates:
    """Gives each row the id of its own round, by its features, else its label, else its turn.

    Args:
        recall: gives the member that a job knows under an id, if any.

    Attributes:
        n_found: how many rows have had to be numbered.
    """

    def __init__(self, recall: Callable[[Hashable], Member | None]) -> None:
        self.n_found = 0
        self._recall = recall
        self._families: dict[Hashable, list[Member]] = {}

    def forget(self) -> None:
        """For a new period or a new file, whose rows take their turns afresh."""
        self._families = {}

    def tell_apart(self, rows: Table) -> Table:
        """For rows with their features. Each may be a duplicate that is new."""
        ids = []
        for i, (id, label) in enumerate(_labelled_ids(rows)):
            family = self._family(id)
            cells = rows.features.cells(i)
            place = next((k for k, member in enumerate(family) if member.cells == cells), None)
            if len(family) == 1 and family[0].label is None and label is not None:
                place = 0  # It has come again with its label, whatever its features now say.
            place = _in_turn(family, label) if place is None else place
            if place is None:
                place = len(family)
                family.append(Member(None, None))
                self.n_found += place > 0
            known = family[place].label if label is None else label
            family[place] = Member(cells, known, has_come=True)
            ids.append(_member_id(id, place))
        return replace(rows, ids=objects(ids))

    def find(self, rows: Table) -> Table:
        """For a file of labels.

        If they are fewer than a family's open rows, they go to those whose features the file
        repeats, or else to those that were issued last, which are taken to have corrected the rest.
        """
        pairs = _labelled_ids(rows)
        counts = Counter(id for id, _ in pairs)
        ids = []
        for i, (id, label) in enumerate(pairs):
            is_first = id not in self._families
            family = self._family(id)
            if is_first and len(family) > counts[id] and all(m.label is None for m in family):
                cells = rows.features.cells(i).items()
                ranked = sorted(
                    family, key=lambda m: (len(cells & (m.cells or {}).items()), m.number)
                )
                for member in ranked[: -counts[id]]:
                    member.has_come = True
            if (place := _in_turn(family, label)) is None:
                place = next((k for k, member in enumerate(family) if member.label == label), 0)
            else:
                family[place] = Member(None, label, has_come=True)
            ids.append(_member_id(id, place))
        return replace(rows, ids=objects(ids))

    def _family(self, id: Hashable) -> list[Member]:
        """It starts with the duplicates that the job knows, if there are several."""
        if id not in self._families:
            family = self._families[id] = []
            while self._recall(_member_id(id, max(len(family), 1))):
                family.append(self._recall(_member_id(id, len(family))) or Member(None, None))
        return self._families[id]


def _labelled_ids(rows: Table) -> list[tuple[Hashable, float | None]]:
    assert rows.ids is not None
    labels = [label if label == label else None for label in rows.labels.tolist()]
    return list(zip(rows.ids.tolist(), labels, strict=True))


def _in_turn(family: list[Member], label: float | None) -> int | None:
    """Pick among the members that have not come yet in this period or file.

    One that has this label is preferred, and then one that has no label.
    """
    waiting = [k for k, member in enumerate(family) if not member.has_come]
    if label is not None:
        waiting.sort(key=lambda k: (family[k].label != label, family[k].label is not None))
    return next(iter(waiting), None)


def _member_id(id: Hashable, place: int) -> Hashable:
    return (id, place + 1) if place else id
