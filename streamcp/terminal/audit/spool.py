"""Putting more rows in order than memory should hold, in a temporary file of this process's own."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any


class Spool:
    """Takes items under distinct positions, each with a number to sort by."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.n_items = 0
        database.execute("CREATE TABLE items (position INTEGER PRIMARY KEY, rank REAL, item BLOB)")

    def add(self, position: int, item: Any, rank: float = 0.0) -> None:
        values = position, rank, pickle.dumps(item)
        self._database.execute("INSERT INTO items VALUES (?, ?, ?)", values)
        self.n_items += 1

    def pop(self, position: int) -> Any:
        """The item at this position, or None."""
        query = "SELECT item FROM items WHERE position = ?"
        found = self._database.execute(query, [position]).fetchone() if self.n_items else None
        self.n_items -= found is not None
        return found and pickle.loads(found[0])

    def by_rank(self) -> Iterator[tuple[float, int, Any]]:
        query = "SELECT rank, position, item FROM items ORDER BY rank, position"
        for rank, position, item in self._database.execute(query):
            yield rank, position, pickle.loads(item)


@contextmanager
def open_spool() -> Iterator[Spool]:
    try:
        with closing(sqlite3.connect("")) as database:  # SQLite deletes it, even after a kill.
            yield Spool(database)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot keep the rows in a temporary file: {error}") from None
