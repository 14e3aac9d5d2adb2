"""A job's state: the ledger's own table of open rounds becomes columns in the model's."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp._fields import Written, column_field
from streamcp.files.saved.schema import Tagged

SIGNIFICANCES = 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7
RECORD = np.dtype(
    [
        *((name, np.float64) for name in ("time", "horizon", "label", "p_value")),
        *((name, np.float64, 10) for name in ("numbers", "baseline")),
        ("intervals", np.float32, (len(SIGNIFICANCES), 2)),
        *[("row_key", np.uint64), ("number", np.int64), ("series", np.int32)],
        *[("is_counted", np.bool_), ("is_recorded", np.bool_)],
    ]
)
_SETTLED = {"moment": "time", "ours": "numbers", "naive": "baseline", "counts": "is_counted"}


def upgrade_job(document: Written) -> None:
    """Change the parts of a state in place."""
    table = document["model"].fields["rounds"].fields
    replay = document["replay"]
    if "unbooked" in document:
        _book_version_1(document, table)
    document["key_columns"], ledger = document.pop("naming"), document["ledger"].fields
    book = ledger["book"].fields
    positions = {key: page.fields["position"] for key, page in book["pages"].items()}
    table["columns"] |= _columns(table, [issued.fields for issued in ledger.pop("open")], positions)
    table["n_replaced"] = max(table["n_replaced"], ledger.pop("n_replaced"))

    book["pages"] = [
        Tagged("series-page", page.fields | {"series": key, "baseline": page.fields["naive"]})
        for key, page in book["pages"].items()
    ]
    for name in ("by_series", "by_horizon"):
        sums = np.reshape([*book[name].values()], (-1, 2, 4, 2))
        book[name] = Tagged("tallies", {"keys": list(book[name]), "sums": sums})
    settled = book["settled"].fields
    settled["rounds"] = {
        _SETTLED.get(name, name): column for name, column in settled["rounds"].items()
    }
    settled["rounds"]["horizon"] = np.full(len(settled["rounds"]["time"]), np.nan)

    waiting = replay["waiting"]
    replay["now"] = 0.0
    if isinstance(delay := replay["delay"], int):  # There was an id, or None, for each late row.
        replay |= {"every": (0, 1.0), "delay": (0, float(delay)), "now": float(len(waiting))}
        waiting = [(n, n + 1.0 + delay, [id]) for n, id in enumerate(waiting) if id is not None]
    replay["waiting"] = [
        Tagged("period", {"start": float(start), "arrival": arrival, "ids": ids})
        for start, arrival, ids in waiting
    ]


def _ends(table: Written) -> dict[Hashable, tuple[int, list[float]]]:
    """The position, the forecast and the interval of each of the model's rounds, by its id."""
    names = "forecast", "lower", "upper"
    if "rounds" in table:
        ids = [pending.fields["id"] for pending in table["rounds"]]
        ends = [[pending.fields[name] for name in names] for pending in table["rounds"]]
    elif ids := table["ids"]:
        ends = np.transpose(
            [table["columns"]["issued"]["records"][name] for name in names]
        ).tolist()
    return {id: (i, ends[i]) for i, id in enumerate(ids)}


def _columns(table: Written, entries: list[Written], positions: dict[Hashable, int]) -> Written:
    """A round that a program has since closed, or forecast again, loses its entry."""
    rounds = _ends(table)
    n = len(table["rounds"] if "rounds" in table else table["ids"])
    columns: dict[str, np.ndarray] = {"ledger": np.zeros(n, RECORD)}
    for issued in entries:
        i, ends = rounds.get(issued["id"], (0, []))
        if ends[1:] != issued["ours"][1:3]:
            continue
        sets = {level: interval for level, *interval in issued["sets"]}
        intervals = np.array([sets.get(level, [math.nan] * 2) for level in SIGNIFICANCES])
        known = [
            math.nan if issued[name] is None else issued[name] for name in ("label", "p_value")
        ]
        with np.errstate(over="ignore"):
            columns["ledger"][i] = (
                *(issued["moment"], issued["horizon"], *known, issued["ours"], issued["naive"]),
                intervals - issued["ours"][0],
                *(issued["likeness"] or 0, issued["number"], positions.get(issued["series"], -1)),
                *(issued["counts"], True),
            )
        for level, quantile in issued["quantiles"].items():
            if (name := f"quantile {level!r}") not in columns:
                columns[name] = np.full(n, np.nan)
            columns[name][i] = quantile
        if issued["marks"]:
            if "dropped cells" not in columns:
                columns["dropped cells"] = np.full(n, None, object)
            columns["dropped cells"][i] = tuple(issued["marks"].items())
    return {name: column_field(column) for name, column in columns.items()}


def _book_version_1(document: Written, table: Written) -> None:
    """A state that began in version 1 had no ledger. Give it one of version 2."""
    unbooked = document.pop("unbooked")
    rounds = _ends(table)
    unknown = [math.nan] * 10
    blank: Written = {"series": None, "moment": 1.0, "horizon": math.nan, "naive": unknown}
    blank |= {"quantiles": {}, "sets": [], "counts": True, "marks": {}, "likeness": None}
    blank |= {"p_value": None, "number": unbooked["n_rows"]}
    entries = []
    waiting = list[Any]()
    for id, row, label in unbooked["rounds"]:
        waiting.append(id if id in rounds and label is not None else None)
        if id in rounds:
            i, ends = rounds[id]
            table["rounds"][i].fields["row"] = row
            entries.append(
                Tagged("issued", blank | {"id": id, "ours": ends + unknown[3:], "label": label})
            )

    baseline = {
        "latest": (-math.inf, math.nan),
        "by_phase": np.zeros((0, 2)),
        "errors": np.zeros(0),
    }
    page = {
        "position": 0,
        "naive": Tagged("baseline", baseline),
        "n_issued": 0,
        "alarms": [],
        "forgotten": -math.inf,
    }
    settled = {name: np.zeros(0) for name in ("moment", "label", "p_value")}
    settled |= {
        "key": np.zeros(0, np.uint64),
        "ours": np.zeros((0, 10)),
        "naive": np.zeros((0, 4), np.float32),
    }
    settled |= {"series": np.zeros(0, np.int32), "counts": np.zeros(0, np.bool_)}
    book = {
        "is_timed": False,
        "settled": Tagged("settled-rounds", {"capacity": 2000, "rounds": settled}),
        "pages": {None: Tagged("series-page", page)},
        "by_series": {},
        "by_horizon": {},
        "latest_number": -1,
    }
    ledger = {"book": Tagged("scorebook", book), "open": entries, "n_rows": unbooked["n_rows"]}
    document["ledger"] = Tagged("ledger", ledger | {"n_replaced": 0, "n_expired": 0})
    document["naming"] = Tagged(
        "key-columns", {"time": (), "series": None, "id": (), "date_order": None}
    )
    document["replay"]["waiting"] = waiting
