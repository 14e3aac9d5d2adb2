"""Some rows of a table, held in columns whose cells are still text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.files.sources.cells import Unreadable


class Vocabulary:
    """The texts that a column's cells have. A rule is applied to each once, and not to each cell.

    Those that pyarrow holds can also be cast whole where they are plain. See `formats.arrow`.
    """

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, codes: Integers) -> list[str]:
        return [self.texts[code] for code in codes.tolist()]

    def are_unreadable(self) -> np.ndarray:
        return np.array([isinstance(text, Unreadable) for text in self.texts], np.bool_)

    def plain_numbers(self, mark: str) -> Floats:
        """The finite numbers with no other sign than this decimal mark, and NaN for the rest."""
        return np.full(len(self), np.nan)

    def plain_times(self) -> Floats:
        """A row with the wall clock and the offset of each ISO time, and NaN for the rest."""
        return np.full((len(self), 2), np.nan)

    def followed_by(self, others: Sequence["Vocabulary"]) -> "Vocabulary":
        return Vocabulary([text for part in (self, *others) for text in part.texts])


@dataclass(slots=True)
class TextColumn:
    """Each row has the spelling at its code. Index it by a slice, a mask or positions."""

    vocabulary: Vocabulary
    codes: Integers

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        cells = list(cells)
        if len(set(map(type, cells))) > 1:  # A stored number is not the text that looks like it.
            pairs, codes = factorised(list(zip(cells, map(type, cells), strict=True)))
            return cls(Vocabulary([cell for cell, _ in pairs]), codes)
        texts, codes = factorised(cells)
        return cls(Vocabulary(texts), codes)

    def __getitem__(self, which: Any) -> "TextColumn":
        return TextColumn(self.vocabulary, self.codes[which])

    def at(self, row: int) -> str:
        return self.vocabulary.texts[self.codes[row]]

    def tolist(self) -> list[str]:
        texts, _, codes = self.distinct()
        return [texts[code] for code in codes.tolist()]

    def distinct(self) -> tuple[list[str], Integers, Integers]:
        """The texts in the order in which they come, their first rows, and which each row has."""
        firsts, codes = first_rows(self.codes, len(self.vocabulary))
        return self.vocabulary.take(self.codes[firsts]), firsts, codes


@dataclass
class TextBlock:
    """Index it by a slice, a mask or positions.

    Attributes:
        lines: the number of each row's first line.
    """

    lines: Integers
    columns: dict[str, TextColumn]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: Any) -> Self:
        columns = {name: column[which] for name, column in self.columns.items()}
        return replace(self, lines=self.lines[which], columns=columns)

    def column(self, name: str) -> TextColumn:
        """One that the block lacks, as JSON lines may, is empty."""
        return self.columns.get(name) or TextColumn(Vocabulary([""]), np.zeros(len(self), np.int64))

    def distinct(self, names: Sequence[str]) -> tuple[list[tuple[str, ...]], Integers, Integers]:
        """As a column's `distinct`, for the cells that the rows have in these columns together."""
        columns = [self.column(name) for name in names]
        firsts, codes = combined([(column.codes, len(column.vocabulary)) for column in columns])
        cells = zip(*(column[firsts].tolist() for column in columns), strict=True)
        return list(cells), firsts, codes

    def fault(self, row: int, name: str, cause: object) -> ValueError:
        """The error for one cell."""
        return ValueError(f"line {self.lines[row]}, column {name!r}: {cause}")


def first_rows(codes: Integers, n_codes: int) -> tuple[Integers, Integers]:
    """The rows at which a code comes for the first time, and the codes renumbered in that order.

    >>> [part.tolist() for part in first_rows(np.array([4, 4, 1, 4, 2]), 5)]
    [[0, 2, 4], [0, 0, 1, 0, 2]]
    """
    if n_codes > 4 * len(codes) + 1000:
        used, codes = np.unique(codes, return_inverse=True)
        n_codes = len(used)
    rows = np.full(n_codes, len(codes))
    np.minimum.at(rows, codes, np.arange(len(codes)))
    firsts = np.sort(rows[rows < len(codes)])
    ranks = np.empty(n_codes, np.int64)
    ranks[codes[firsts]] = np.arange(len(firsts))
    return firsts, ranks[codes]


def combined(columns: Sequence[tuple[Integers, int]]) -> tuple[Integers, Integers]:
    """`first_rows` for several columns of codes together. Each comes with its number of codes."""
    firsts, codes = first_rows(*columns[0])
    for more, n_more in columns[1:]:
        firsts, codes = first_rows(codes * n_more + more, len(firsts) * n_more)
    return firsts, codes
