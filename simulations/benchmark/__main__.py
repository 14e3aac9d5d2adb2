"""streamcp beside river, crepes, MAPIE and online-cp, as Markdown tables. Needs the `bench` extra.

python simulations/benchmark --data FOLDER [PART ...]
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import alarms
import cyclopts
import sharpness
import speed
import stress

Part = Literal["sharpness", "stress", "speed", "growth", "alarms"]


def show(rows: Iterable[Sequence[str]]) -> None:
    for n, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if n == 0:
            print("|---|" + "--:|" * (len(row) - 1))
    print()


def benchmark(*parts: Part, data: Path | None = None) -> None:
    """Measure sharpness, coverage and speed.

    Args:
        parts: Which to run; all by default.
        data: The folder of public tables that `sharpness` needs, under their published names.
    """
    tables = {
        "sharpness": partial(sharpness.table, data),
        "stress": stress.table,
        "speed": speed.ratios,
        "growth": speed.growth,
        "alarms": alarms.table,
    }
    if "sharpness" in (parts or tables) and not (data and data.is_dir()):
        raise SystemExit("sharpness needs --data FOLDER: docs/benchmarks.md lists its files")
    for part in parts or tables:
        print(f"## {part}\n")
        show(tables[part]())


if __name__ == "__main__":
    cyclopts.run(benchmark)
