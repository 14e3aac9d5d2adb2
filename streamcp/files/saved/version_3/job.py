"""A command's state: its ledger becomes a part of the model's table of forecasts, and a job."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.files.saved.schema import Tagged
from streamcp.files.saved.version_3.merging import DAY, bare_table, new_forecasts, new_records
from streamcp.files.saved.version_3.tables import table_form

SCORED = 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95
LEVELS = np.array([0.005, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.995])


def upgrade_state(document: Written) -> None:
    """Change its parts in place. A forecaster's state gets its job when it is next used."""
    if "ledger" not in document:
        if "layout" in document:
            document["form"] = table_form(document)
        return
    is_dated = document["key_columns"].fields.get("is_dated", True)
    document["form"] = table_form(document)
    ledger = document.pop("ledger").fields
    replay = document.pop("replay")
    model = document["model"].fields
    book = ledger["book"].fields
    if "panel" in model:
        forecasts = model["panel"].fields["keeper"].fields["forecasts"].fields
        model["panel"].fields["memory"]["axis"].fields["is_dated"] = is_dated
    else:
        document["rounds"] = _rounds(model, book)
        forecasts = document["rounds"]["forecasts"].fields
    forecasts["n_expired"] = ledger["n_expired"]
    _take_book(book, forecasts)
    in_hand, alike = (
        _take_records(forecasts["blocks"][0].fields) if forecasts["blocks"] else ({}, {})
    )
    document["job"] = {
        **{name: replay[name] for name in ("every", "delay", "now")},
        "waiting": [_period(period.fields, in_hand) for period in replay["waiting"]],
        "n_rows": ledger["n_rows"],
        "latest_number": book["latest_number"],
        "alike": Tagged("alike-rows", {"waiting": alike}),
        "recent_rows": {"digest": np.zeros(0, np.uint64), "is_end": np.zeros(0, np.bool_)},
    }


def _take_book(book: Written, forecasts: Written) -> None:
    """Without a time, version 3 counted in rows, where version 4 takes each row for a day."""
    pages = [page.fields for page in book["pages"]]
    forecasts["keys"] = keys = list(
        dict.fromkeys([*forecasts["keys"], *(page["series"] for page in pages)])
    )
    places = {key: code for code, key in enumerate(keys)}
    codes = np.array([*(places[page["series"]] for page in pages), -1], np.int32)
    unit = 1.0 if book["is_timed"] else DAY
    settled = dict(book["settled"].fields["rounds"])
    settled |= {name: settled[name] * unit for name in ("time", "horizon")}
    settled["series"] = codes[settled["series"]]
    by_series = book["by_series"].fields
    by_code = list(zip(codes.tolist(), pages, strict=False))
    forecasts["scorebook"].fields.update(
        capacity=book["settled"].fields["capacity"],
        knows_ids=True,
        n_settled=len(settled["time"]),
        settled=settled,
        by_series=Tagged("tallies", by_series | {"keys": codes[by_series["keys"]].tolist()}),
        by_horizon=book["by_horizon"],
        alarms={
            code: [unit * time for time in page["alarms"]]
            for code, page in by_code
            if page["alarms"]
        },
        forgotten={
            code: page["forgotten"] for code, page in by_code if page["forgotten"] > -math.inf
        },
    )


def _take_records(issued: Written) -> tuple[dict[Hashable, float], dict[int, list[Any]]]:
    """Make the ledger's columns the table's. Returns the labels in hand, and the likenesses."""
    columns = issued["columns"]
    if "ledger" not in columns:
        return {}, {}
    records = columns.pop("ledger")["records"]
    is_recorded = records["is_recorded"]
    ids = Fields(issued["rows"].fields).column("ids", len(is_recorded)).tolist()
    dropped = (
        Fields(columns).column("dropped cells", len(ids)) if "dropped cells" in columns else None
    )
    columns.pop("dropped cells", None)
    is_told = is_recorded[:, np.newaxis] & ~np.isnan(records["numbers"])
    columns["numbers"] = np.where(is_told, records["numbers"], columns["numbers"])
    columns["number"] = np.where(is_recorded, records["number"], np.nan)
    columns["p-value"] = np.where(is_recorded, records["p_value"], np.nan)
    columns["intervals"] = np.where(is_recorded[:, None, None], records["intervals"], np.nan)
    issued["records"]["is_counted"] &= records["is_counted"] | ~is_recorded
    in_hand = {}
    alike = dict[int, list[Any]]()
    for i in np.flatnonzero(is_recorded).tolist():
        if not math.isnan(label := records["label"].item(i)):
            in_hand[ids[i]] = label
        elif key := records["row_key"].item(i):
            alike.setdefault(key, []).append((ids[i], () if dropped is None else dropped[i] or ()))
    return in_hand, alike


def _rounds(model: Written, book: Written) -> Written:
    """For a model that plays one row at a time, and keeps its open rounds itself."""
    table = model["rounds"].fields
    level = model["arguments"]["confidence_level"]
    forecasts = new_forecasts("rows", level, table["capacity"], 1, [None])
    columns = table.pop("columns")
    table["columns"] = {}
    if "ledger" in columns:
        records = columns["ledger"]["records"]
        kept = np.flatnonzero(records["is_recorded"])
        ids = [table["rounds"][i].fields["id"] for i in kept.tolist()]
        columns = {name: _taken(column, kept) for name, column in columns.items()}
        records = columns["ledger"]["records"]
        numbers = records["numbers"]
        times = DAY * (records["time"] - 1)
        found = new_records(len(ids), time=times, origin=times - DAY * records["horizon"])
        found |= {"lower": numbers[:, 1], "upper": numbers[:, 2], "knots": _knots(numbers)}
        found["origin"][np.isinf(found["origin"])] = np.nan
        columns |= {"numbers": numbers, "baseline": records["baseline"]}
        issued = {"records": found, "rows": bare_table(ids), "columns": columns}
        forecasts.fields["blocks"] = [Tagged("issued", issued)] * bool(ids)
    page = book["pages"][0].fields if book["pages"] else None
    baseline = page["baseline"].fields if page else {"latest": (math.nan,) * 2, "errors": []}
    time, label = baseline["latest"]
    errors = np.abs(baseline["errors"])
    naive = (
        DAY * (time - 1) if math.isfinite(time) else math.nan,
        label,
        errors.mean() if len(errors) else math.nan,
    )
    counts = {"n_issued": page["n_issued"] if page else 0, "n_changes": len(errors)}
    return {"forecasts": forecasts, "baseline": np.array(naive)} | counts


def _taken(column: Any, rows: np.ndarray) -> Any:
    if isinstance(column, np.ndarray):
        return column[rows]
    if "codes" in column:
        return column | {"codes": column["codes"][rows]}
    return column | {"records": {name: values[rows] for name, values in column["records"].items()}}


def _knots(numbers: np.ndarray) -> Written:
    """Only the scored quantiles were kept, so the others lie on lines between those."""
    knots = np.array([np.interp(LEVELS, SCORED, row) for row in numbers[:, 3:]]).reshape(
        -1, len(LEVELS)
    )
    least = knots[:, :1]
    greatest = knots[:, -1:]
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(np.rint((knots - least) / (greatest - least) * 65_535))
    return {"least": least[:, 0], "greatest": greatest[:, 0], "shares": shares.astype(np.uint16)}


def _period(period: Written, in_hand: dict[Hashable, float]) -> Tagged:
    ids = [id for id in period["ids"] if id in in_hand]
    labels = bare_table(ids, [in_hand[id] for id in ids])
    return Tagged(
        "period", {"start": period["start"], "arrival": period["arrival"], "labels": labels}
    )
