"""Different rows of one series at one time, as in the hour that a change of the clock repeats.

Where the id is only the series and the time, such rows form a family. Its second member has the
id (id, 2), and so on.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from streamcp.data.cells import Row, read_cells
from streamcp.job.entries import Entry
from streamcp.job.ledger import Ledger


@dataclass(slots=True)
class _Member:
    row: Row | None  # None once the round has closed.
    label: float | None
    has_come: bool = False
    number: int = -1  # How many rows had been forecast before it last was.

    def is_like(self, row: Row) -> bool:
        return self.row is not None and read_cells(self.row) == read_cells(row)

    def n_agreeing(self, texts: dict[str, Hashable]) -> int:
        """How many of its features these cells of a table spell."""
        n = 0
        for name, value in (self.row or {}).items():
            with suppress(KeyError, ValueError):
                text = str(texts[name]).strip()
                n += value == (float(text) if isinstance(value, float) else text)
        return n


class Duplicates:
    """Gives each row the id of its own round, by its features, else its label, else its turn.

    Attributes:
        n_found: how many rows have had to be numbered.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.n_found, self._ledger = 0, ledger
        self._families: dict[Hashable, list[_Member]] = {}

    def forget(self) -> None:
        """For a new period or a new file, whose rows take their turns afresh."""
        self._families = {}

    def tell_apart(self, entry: Entry) -> Entry:
        """For a row with its features. It may be a duplicate that is new."""
        family = self._family(entry.id)
        place = next((k for k, member in enumerate(family) if member.is_like(entry.row)), None)
        if len(family) == 1 and family[0].label is None and entry.label is not None:
            place = 0  # It has come again with its label, whatever its features now say.
        place = _in_turn(family, entry.label) if place is None else place
        if place is None:
            place = len(family)
            family.append(_Member(None, None))
            self.n_found += place > 0
        label = family[place].label if entry.label is None else entry.label
        family[place] = _Member(entry.row, label, has_come=True)
        return entry._replace(id=_member_id(entry.id, place))

    def find(self, entry: Entry, n_labels: int) -> Entry:
        """For a label on its own, of which its file has so many under this id.

        If they are fewer than the open rows, they go to those whose features the file repeats, or
        else to those that were issued last, which are taken to have corrected the others.
        """
        is_first = entry.id not in self._families
        family = [] if entry.id is None else self._family(entry.id)
        if is_first and len(family) > n_labels and all(m.label is None for m in family):
            texts = dict(entry.dropped)
            for member in sorted(family, key=lambda m: (m.n_agreeing(texts), m.number))[:-n_labels]:
                member.has_come = True
        if (place := _in_turn(family, entry.label)) is None:
            place = next((k for k, member in enumerate(family) if member.label == entry.label), 0)
        else:
            family[place] = _Member(None, entry.label, has_come=True)
        return entry._replace(id=_member_id(entry.id, place))

    def _family(self, id: Hashable) -> list[_Member]:
        """It starts with the duplicates that the ledger knows, if there are several."""
        if id not in self._families:
            ledger, family = self._ledger, self._families.setdefault(id, [])
            while ledger.find(_member_id(id, max(len(family), 1))):
                issued = ledger.find(member := _member_id(id, len(family)))
                pending = ledger.model.pending(member)
                family.append(_Member(pending.context.row if pending else None, None))
                if issued:
                    family[-1].label, family[-1].number = issued.label, issued.record["number"]
        return self._families[id]


def _in_turn(family: list[_Member], label: float | None) -> int | None:
    """Pick among the members that have not come yet in this period or file.

    One that has this label is preferred, and then one that has no label.
    """
    waiting = [k for k, member in enumerate(family) if not member.has_come]
    if label is not None:
        waiting.sort(key=lambda k: (family[k].label != label, family[k].label is not None))
    return next(iter(waiting), None)


def _member_id(id: Hashable, place: int) -> Hashable:
    return (id, place + 1) if place else id
