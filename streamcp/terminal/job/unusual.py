"""What was unusual in a run, in words and as JSON."""

import json
from pathlib import Path
from typing import Any

from streamcp.files.saved.replacing import replace_file
from streamcp.forecasting.panel.gate.unusual import Unusual

N_LISTED = 12

_WORDS = {
    "new_series": ("New", "series"),
    "silent_series": ("Silent", "series had no row"),
    "set_aside": ("Set aside", "rows were dated far from all others"),
    "not_scored": ("Not scored", "rows were forecast with later labels in view"),
    "revised": ("Revised", "labels"),
    "wild": ("Wild", "labels lay wildly far from the others"),
}


def facts(unusual: Unusual) -> list[tuple[str, str]]:
    return [
        (title, f"{n:,} {what}: {listed(unusual.examples[kind], n)}")
        for kind, (title, what) in _WORDS.items()
        if (n := unusual.counts.get(kind))
    ]


def write_summary(path: Path | None, unusual: Unusual, counts: dict[str, Any]) -> None:
    if path:
        document = counts | {"unusual": unusual.as_json()}
        replace_file(path, json.dumps(document, indent=2, allow_nan=False).encode() + b"\n")


def listed(first: list[str], n_in_all: int) -> str:
    rest = n_in_all - len(first)
    return ", ".join(first) + (f" and {rest:,} more" if rest > 0 else "")
