"""The tasks in a folder, and their windows.

The folder has `NAME.csv.gz` for each task, with the columns `id`, `time`, the targets and the
features. Its `tasks.json` maps each name to the fields of `Task`, and to its `targets`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

LISTING = "tasks.json"
KEY = ["id", "variable"]  # Each target of each item is a series.


class Window(NamedTuple):
    history: pd.DataFrame
    future: pd.DataFrame


@dataclass(frozen=True)
class Task:
    """`rows` has the key, `time`, `label` and the features, with each series in order of time.

    Attributes:
        cutoffs: for each window, the last date of its history, or minus the number of rows that
            each series has after it.
        season: the lag of the changes by which fev-bench scales a loss.
        known: the features that are known ahead.
        past: those that come with the label.
        published: the scores of other models, by name.
    """

    name: str
    rows: pd.DataFrame
    benchmark: Literal["fev-bench", "gift-eval"]
    horizon: int
    cutoffs: list[int | str]
    season: int
    known: list[str]
    past: list[str]
    published: dict[str, float]

    def windows(self) -> Iterator[Window]:
        """A series takes part in a window if it has a history there, and a whole horizon after."""
        series = self.rows.groupby(KEY).ngroup()
        positions = series.groupby(series).cumcount()
        lengths = series.map(series.value_counts())
        for cutoff in self.cutoffs:
            if isinstance(cutoff, str):
                n_seen = self.rows["time"].le(cutoff).groupby(series).transform("sum")
            else:
                n_seen = lengths + cutoff
            takes_part = n_seen.between(1, lengths - self.horizon)
            steps_ahead = (positions + 1 - n_seen).where(takes_part)
            history = self.rows[steps_ahead <= 0]
            future = self.rows[steps_ahead.between(1, self.horizon)]
            yield Window(history, future)


def read_tasks(folder: Path) -> Iterator[Task]:
    fields = "benchmark", "horizon", "cutoffs", "season", "known", "past", "published"
    for name, entry in json.loads((folder / LISTING).read_text("utf-8")).items():
        table = pd.read_csv(folder / f"{name}.csv.gz", dtype={"id": str}, parse_dates=["time"])
        kept = ["id", "time", *entry["known"], *entry["past"]]
        rows = table.melt(kept, entry["targets"], var_name="variable", value_name="label")
        yield Task(name, rows, **{field: entry[field] for field in fields})
