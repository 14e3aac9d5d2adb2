"""Where each key of a stream's rows goes: to a column of the linear expert, or to the sparse fit.

A column costs time in every row, and is learned in any shape. A key of the sparse fit costs time
only in the rows that have it, and is learned as a line.
"""

from collections.abc import Hashable
from typing import Protocol, Self

from streamcp._fields import Fields, Written
from streamcp.data.cells import Category, Cells
from streamcp.data.encoder import MAX_COLUMNS, Encoder, in_fixed_order
from streamcp.data.sightings import Sightings
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear.sparse import SparseFit

MISSING = "(missing)"  # The category of a numeric column in the rows that lack it.
# A column gets it once its gaps weigh this much. A new gap weighs more than a further row of one.
MIN_GAPS, NEW_GAP = 30, 3
# A row is dense if it has one in so many of all the keys of numbers, give or take a few.
DENSE_SHARE, SPARE_KEYS = 2, 8
# A key that so many rows in a row have had gets a column, up to so many for each key of a row.
STREAK, COLUMNS_PER_KEY = 16, 4


class Widening(Protocol):
    def widen(self, width: int) -> None: ...


class RowKeys:
    """Gives a key its place when it is learned for the second time, which keeps ids out.

    A number gets a column if its row is dense, and a category if its feature has room. A column
    that rows keep lacking gets the category MISSING, so that its absence may mean 0 or nothing.

    Attributes:
        encoder: the columns.
        sparse: the fit of all other keys.
    """

    def __init__(self, max_columns: int = MAX_COLUMNS) -> None:
        self.encoder = Encoder(max_columns)
        self.sparse = SparseFit()
        self._sightings = Sightings()
        self._n_gaps: dict[Hashable, int] = {}  # Of each numeric column that has had too few.
        self._gaps: dict[Hashable, Category] = {}  # The category of each of the others.
        self._lacked: list[Hashable] = []  # Those of the first kind that the last row lacked.
        self._steady: list[Hashable] = []  # The sparse keys that all rows of this streak have had.
        self._streak = 0

    def read(self, context: Context) -> float:
        """Fill in the context's features, and return the effect of the keys that have no column."""
        cells = self._with_gaps(context.cells) if self._gaps else context.cells
        context.packed, context.is_familiar = self.encoder.pack_known(cells)
        return self.sparse.effect(cells) if self.sparse.is_in_use else 0.0

    def admit(self, context: Context, expert: Widening, is_sparse_wanted: bool = True) -> float:
        """Give places to the new keys of a row that has its label, and `read` it as it now is.

        Behind another model's forecast the sparse fit is not wanted, since nothing would use it.
        """
        if context.is_familiar:
            self._lacked = []
        elif context.weight:
            width = self.encoder.width
            self._place(context.cells, is_sparse_wanted)
            if self.encoder.width > width:
                expert.widen(self.encoder.width)
        if self.sparse.is_in_use or len(context.packed) != 8 * self.encoder.width:
            return self.read(context)
        return 0.0

    def learn(self, context: Context, error: float) -> None:
        """Give the sparse fit the error that the linear expert has left."""
        self.sparse.learn(self._with_gaps(context.cells), error, context.weight)

    def to_fields(self) -> Written:
        return {
            "encoder": self.encoder,
            "sparse": self.sparse,
            "sightings": self._sightings,
            "n_gaps": self._n_gaps,
            "gapped": list(self._gaps),
            "lacked": self._lacked,
            "steady": self._steady,
            "streak": self._streak,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        keys = cls()
        keys.encoder = fields.get("encoder", Encoder)
        keys.sparse = fields.get("sparse", SparseFit)
        keys._sightings = fields.get("sightings", Sightings)
        keys._n_gaps = fields.table("n_gaps", int)
        keys._gaps = {name: Category(name, MISSING) for name in fields.get("gapped", list)}
        keys._lacked = fields.get("lacked", list)
        keys._steady = fields.get("steady", list)
        keys._streak = fields.count("streak")
        return keys

    def _place(self, cells: Cells, is_sparse_wanted: bool) -> None:
        encoder = self.encoder
        places = self.sparse.places
        news = encoder.unknown(cells) if is_sparse_wanted else self._may_get_columns(cells)
        if places:
            self._promote_steady_keys(cells, news)
            news = [key for key in news if key not in places and key not in encoder]
        repeats = list(filter(self._sightings.is_repeat, in_fixed_order(news))) if news else []
        if self._lacked or not self._n_gaps.keys() <= cells.keys():
            repeats += self._count_gaps(cells)
        if repeats:
            is_dense = self._is_dense(cells)
            self._add_columns([key for key in repeats if is_dense or isinstance(key, Category)])
            rest = [key for key in repeats if key not in encoder]
            if rest and is_sparse_wanted:
                self.sparse.add(rest)

    def _is_dense(self, cells: Cells) -> bool:
        return self._sightings.n_numbers <= DENSE_SHARE * len(cells) + SPARE_KEYS

    def _may_get_columns(self, cells: Cells) -> list[Hashable]:
        if self.encoder.width == self.encoder.max_columns:
            return []
        unknown = self.encoder.unknown(cells)
        return unknown if self._is_dense(cells) else [k for k in unknown if isinstance(k, Category)]

    def _with_gaps(self, cells: Cells) -> Cells:
        gaps = {gap: 1.0 for name, gap in self._gaps.items() if name not in cells}
        return cells | gaps if gaps else cells

    def _count_gaps(self, cells: Cells) -> list[Hashable]:
        """The categories of the columns that have now been missing often enough."""
        found: list[Hashable] = []
        lacked_before = set(self._lacked)
        self._lacked = [name for name in self._n_gaps if name not in cells]
        for name in self._lacked:
            self._n_gaps[name] += 1 if name in lacked_before else NEW_GAP
            if self._n_gaps[name] >= MIN_GAPS:
                del self._n_gaps[name]
                self._gaps[name] = Category(name, MISSING)
                found.append(self._gaps[name])
        return [gap for gap in found if gap not in self.encoder and gap not in self.sparse.places]

    def _add_columns(self, keys: list[Hashable]) -> list[Hashable]:
        added = self.encoder.add(keys)
        self._n_gaps |= {key: 0 for key in added if not isinstance(key, Category)}
        return added

    def _promote_steady_keys(self, cells: Cells, unknown: list[Hashable]) -> None:
        places = self.sparse.places
        if self._streak == 0:
            self._steady = [key for key in unknown if not isinstance(key, Category)]
        elif self._steady:
            self._steady = [key for key in self._steady if key in cells]
        self._streak = (self._streak + 1) % STREAK
        if self._streak == 0 and self._steady:
            n_numbers = len(self._n_gaps) + len(self._gaps)
            room = max(COLUMNS_PER_KEY * len(cells) + SPARE_KEYS - n_numbers, 0)
            steady = in_fixed_order(key for key in self._steady if key in places)
            self.sparse.remove(self._add_columns(steady[:room]))
