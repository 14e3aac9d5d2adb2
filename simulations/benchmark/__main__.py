"""streamcp beside its peers, as Markdown tables. Needs the `bench` extra.

python simulations/benchmark [--data FOLDER] [--cache FOLDER] [--released PYTHON] [PART ...]
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import alarms
import bad_days
import classes
import cyclopts
import horizons
import job
import large_table
import late
import pages
import plans
import pretrained
import reasons
import reconciling
import releases
import rentals
import scale
import series
import sharpness
import sparse_rows
import speed
import stress
import wrappers
from ahead import scores
from audits import comparisons, honesty, ourselves, panels, phishing, power, signs
from cache import Cache
from fleet import panel, state
from fleet import speed as fleet_speed
from leaderboard import standings
from leaderboard.tasks import LISTING

Part = Literal[
    "leaderboard",
    "horizons",
    "scale",
    "lead-times",
    "sums",
    "reconciling",
    "parts",
    "explaining",
    "holidays",
    "pretrained",
    "bad-days",
    "ahead",
    "sharpness",
    "stress",
    "late",
    "sparse",
    "classes",
    "rentals",
    "wrappers",
    "speed",
    "release",
    "series",
    "job",
    "large-table",
    "page",
    "growth",
    "alarms",
    "series-alarms",
    "honesty",
    "power",
    "signs",
    "honest-panels",
    "faulty-panels",
    "compare-panels",
    "ourselves",
    "compare",
    "flat",
    "venn-abers",
    "state",
    "spark",
    "spark-panel",
]
NEED_DATA = "lead-times sums pretrained bad-days sharpness late rentals ourselves"


def show(rows: Iterable[Sequence[str]]) -> None:
    for n, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if n == 0:
            print("|---|" + "--:|" * (len(row) - 1))
    print()


def benchmark(
    *parts: Part,
    data: Path | None = None,
    cache: Path | None = None,
    released: Path | None = None,
    keys: tuple[int, ...] = fleet_speed.N_KEYS,
) -> None:
    """Measure sharpness, coverage and speed.

    Args:
        parts: Which to run; all by default.
        data: The folder of public tables, under their published names. Several parts need it,
            and it gives `ahead` more tasks. Its folder `leaderboard` has the tasks of that part.
        cache: A folder that keeps the peers' results and times between runs, but never ours. It
            holds pickles, so use only your own. Empty it when a peer or the machine changes.
        released: The Python of an environment with an older streamcp, for the part `release`.
        keys: The sizes of the fleets that `spark` times. It needs the `spark` extra too.
    """
    kept = Cache(cache)
    leaderboard = data and data / "leaderboard"
    tables = {
        "leaderboard": partial(standings.table, leaderboard),
        "horizons": partial(horizons.table, kept),
        "scale": scale.table,
        "lead-times": partial(plans.lead_times, data),
        "sums": partial(plans.sums_of_series, data),
        "reconciling": partial(reconciling.table, leaderboard),
        "parts": reasons.sizes,
        "explaining": reasons.cost,
        "holidays": plans.holidays,
        "pretrained": partial(pretrained.table, data),
        "bad-days": partial(bad_days.table, data),
        "ahead": partial(scores.table, data, kept),
        "sharpness": partial(sharpness.table, data, kept),
        "stress": partial(stress.table, kept),
        "late": partial(late.table, data, kept),
        "sparse": sparse_rows.table,
        "classes": classes.table,
        "rentals": partial(rentals.table, data),
        "wrappers": wrappers.table,
        "speed": speed.ratios,
        "release": partial(releases.table, released),
        "series": series.table,
        "job": job.table,
        "large-table": large_table.table,
        "page": pages.table,
        "growth": speed.growth,
        "alarms": alarms.table,
        "series-alarms": alarms.of_series,
        "honesty": honesty.table,
        "power": power.table,
        "signs": signs.table,
        "honest-panels": panels.honest_table,
        "faulty-panels": panels.faulty_table,
        "compare-panels": panels.comparison_table,
        "ourselves": partial(ourselves.table, data, kept),
        "compare": comparisons.table,
        "flat": comparisons.growth,
        "venn-abers": phishing.table,
        "state": state.table,
        "spark": partial(fleet_speed.table, keys),
        "spark-panel": panel.table,
    }
    if data and not data.is_dir():
        raise SystemExit(f"{data} is not a folder")
    if released and not released.is_file():
        raise SystemExit(f"{released} is not a Python")
    for part in NEED_DATA.split():
        if part in (parts or tables) and not data:
            raise SystemExit(f"{part} needs --data FOLDER: docs/benchmarks.md lists its files")
    for part in ("leaderboard", "reconciling"):
        if part in (parts or tables) and not (data and (leaderboard / LISTING).is_file()):
            raise SystemExit(f"{part} needs --data FOLDER, with leaderboard/{LISTING} in it")
    if not released:
        del tables["release"]
        if "release" in parts:
            raise SystemExit("release needs --released PYTHON, of an older streamcp")
    for part in parts or tables:
        print(f"## {part}\n")
        show(tables[part]())


if __name__ == "__main__":
    cyclopts.run(benchmark)
