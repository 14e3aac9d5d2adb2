"""Version 4 has one panel, in place of the regressor's and the forecaster's with its job."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp._fields import Cached, Fields, Written, column_field
from streamcp.data.steps import Step
from streamcp.files.saved.schema import Tagged

DAY, TIME_BITS, EXPERTS_VERSION = 86_400.0, 42, 1
KEPT = [3, 4, 7, 12, 17, 20, 21]  # The positions of the levels that are scored.
ACCOUNTS = "bounds level accounts quantile_accounts discrete recalibrations n_taught leanings"
SETTLED = {name: np.zeros(0) for name in ("time", "horizon", "label", "p_value")} | {
    "key": np.zeros(0, np.uint64),
    "numbers": np.zeros((0, 10)),
    "baseline": np.zeros((0, 4), np.float32),
    "series": np.zeros(0, np.int32),
    "is_counted": np.zeros(0, np.bool_),
}
NO_TALLIES = Tagged("tallies", {"keys": [], "sums": np.zeros((0, 2, 4, 2))})


def merge_panels(component: Tagged) -> Tagged:
    fields = component.fields
    if component.tag == "conformal-forecaster":
        style = Tagged("frame-style", fields["style"].fields | {"numbers": None})
        panel = _of_forecaster(fields["job"].fields, fields["arguments"])
        return Tagged(
            component.tag, {"arguments": fields["arguments"], "panel": panel, "style": style}
        )
    if component.tag == "adaptive-regressor" and fields["forecaster"].tag == "panel":
        kept = {name: fields[name] for name in ("arguments", "unseen")}
        return Tagged(component.tag, kept | {"panel": _of_regressor(fields)})
    return component


def new_forecasts(
    unit: str, level: float, capacity: int, max_series: int, keys: list[Any]
) -> Tagged:
    book = {"unit": unit, "level": level, "capacity": 2000, "knows_ids": False, "n_settled": 0}
    book |= {"by_series": NO_TALLIES, "by_horizon": NO_TALLIES, "alarms": {}, "forgotten": {}}
    book["by_reason"] = Tagged("adjustment-tallies", {"reasons": [], "sums": np.zeros((0, 5))})
    counts = "n_closed", "n_unmatched", "n_skipped", "n_replaced", "n_evicted", "n_expired"
    fields = {"capacity": capacity, "max_series": max_series, "keys": keys, "blocks": []}
    scorebook = Tagged("scorebook", book | {"settled": SETTLED})
    return Tagged("forecasts", fields | dict.fromkeys(counts, 0) | {"scorebook": scorebook})


def new_records(n_rows: int, **given: Any) -> Written:
    knots = {"least": np.full(n_rows, np.nan), "greatest": np.full(n_rows, np.nan)}
    found = {name: np.full(n_rows, np.nan) for name in ("time", "origin", "lower", "upper")}
    return (
        found
        | {
            "code": np.zeros(n_rows, np.int32),
            "horizon": np.zeros(n_rows, np.float32),
            "knots": knots | {"shares": np.zeros((n_rows, 25), np.uint16)},
            "counts": np.zeros((n_rows, 4), np.uint32),
            "is_whole": np.zeros(n_rows, np.bool_),
            "is_counted": np.ones(n_rows, np.bool_),
        }
        | given
    )


def bare_table(ids: list[Hashable], labels: Any = math.nan) -> Tagged:
    numbers = np.full((3, len(ids)), np.nan)
    numbers[2] = labels
    fields = {
        "keys": [None],
        "codes": np.zeros(len(ids), np.int64),
        "numbers": numbers,
        "names": (),
    }
    fields |= {
        "cells": column_field(np.empty((len(ids), 0), object)),
        "values": np.zeros((len(ids), 0)),
    }
    named = {"ids": column_field(np.fromiter(ids, object)), "groups": None, "is_dated": True}
    return Tagged("table", fields | named)


def _of_forecaster(job: Written, arguments: Written) -> Tagged:
    old = job["panel"].fields
    timetable = job["timetable"].fields
    histories = old["memory"].fields["histories"].fields
    series = arguments["series"]
    parts = tuple(dict.fromkeys(series)) if isinstance(series, list) else ()
    roles = old["roles"] | {"parts": parts if len(parts) > 1 else ()}
    settings = {"roles": roles, "max_open": 30_000_000, "horizon": job["horizon"]}
    settings |= {"step": timetable["seconds"] if job["has_step"] else None}
    settings |= {"seasons": job["seasons"], "absent": arguments["absent"]}
    home = math.nan if timetable["offset"] is None else timetable["offset"]
    axis = {name: timetable[name] for name in ("seconds", "is_dated", "day")} | {
        "is_on_steps": True
    }

    forecasts = new_forecasts("steps", old["level"], 30_000_000, 100_000, histories["series"])
    forecasts.fields["blocks"] = [_due(block, timetable) for block in old["due"]]
    forecasts.fields["n_closed"] = old["accounts"].fields["overall"].fields["n_labels"]
    forecasts.fields["n_expired"] = old["n_expired"]
    forecasts.fields["n_skipped"] = job["n_skipped"]
    forecasts.fields["scorebook"].fields.update(
        {name: job[name] for name in ("by_series", "by_horizon")}
    )

    panel = _panel(
        old, arguments, settings, axis, forecasts, _alarms([], 100.0, -1, arguments), home
    )
    panel["memory"] |= {name: job[name] for name in ("names", "turns", "n_rows")}
    panel |= {"ranks": old["ranks"], "random": old["random"]}
    if job["fills_zeros"]:
        panel["transactions"] = _transactions(histories)
        panel["experts"].read(EXPERTS_VERSION)["histories"] = panel.pop("histories")
    return Tagged("panel", panel)


def _due(block: Written, timetable: Written) -> Tagged:
    addresses = block["address"]
    horizons = block["horizon"]
    times = ((addresses & (1 << TIME_BITS) - 1) - (1 << TIME_BITS - 1)).astype(np.float64)
    found = new_records(
        len(times),
        time=times,
        origin=Step(timetable["seconds"] or DAY).after(times, -horizons, timetable["day"]),
        code=(addresses >> TIME_BITS).astype(np.int32),
        horizon=horizons.astype(np.float32),
        counts=np.pad(block["counts"], ((0, 0), (0, 1))),
        **{name: block[name] for name in ("lower", "upper", "knots", "is_whole")},
    )
    return Tagged("issued", {"records": found, "rows": None, "columns": {}})


def _transactions(histories: Written) -> Tagged:
    """Version 3 kept only the sums. Its zeros count as assumed, but for each series' first."""
    lengths = histories["lengths"]
    (labels, times, walls, *_) = histories["observations"]
    codes = np.arange(len(lengths)).repeat(lengths)
    is_kept = (labels != 0) | (np.diff(codes, prepend=-1) != 0)
    rows = bare_table([None] * int(is_kept.sum()), labels[is_kept])
    rows.fields["numbers"][0] = times[is_kept]
    rows.fields.update({"keys": histories["series"], "codes": codes[is_kept], "ids": None})
    until = float(times.max(initial=-math.inf))
    left_out: Any = [] if len(walls) else None
    fields = {"rows": rows, "until": until, "summed_until": until, "left_out": left_out}
    return Tagged("transactions", fields | {"is_trickling": False})


def _of_regressor(model: Written) -> Tagged:
    old = model["forecaster"].fields
    arguments = model["arguments"]
    rounds = model["rounds"].fields
    roles = old["roles"]
    is_timed = roles["time"] is not None
    settings = {"roles": roles, "max_open": rounds["capacity"], "forecasts": arguments["forecasts"]}
    settings["forest"] = is_timed if arguments["forest"] is None else arguments["forest"]
    settings["has_regressor"] = arguments["regressor"] is not None
    axis = {"is_on_steps": False, "seconds": None, "is_dated": None, "day": 1}

    columns = Fields(rounds["columns"])
    waiting = columns.column("series", len(rounds["ids"])).tolist() if rounds["ids"] else []
    watched = dict(model["alarms"]) if roles["series"] is not None else {None: model["alarm"]}
    keys = list(
        dict.fromkeys([*watched, *old["memory"].fields["histories"].fields["series"], *waiting])
    )
    unit = "seconds" if is_timed else "rows"
    forecasts = new_forecasts(unit, old["level"], rounds["capacity"], 10_000, keys)
    forecasts.fields.update(
        {
            name: rounds[name]
            for name in forecasts.fields
            if name.startswith("n_") and name in rounds
        }
    )
    latest = (
        keys.index(model["latest_series"][0])
        if model["latest_series"]
        else -int(roles["series"] is not None)
    )
    alarms = _alarms(list(watched.values()), model["alarm"].fields["threshold"], latest, arguments)
    panel = _panel(old, arguments, settings, axis, forecasts, alarms, None)
    if waiting:
        clocks = panel["memory"]["axis"].fields["clocks"].fields
        forecasts.fields["blocks"] = [_open_rounds(rounds, waiting, keys, clocks)]
    return Tagged("panel", panel)


def _open_rounds(
    rounds: Written, series: list[Hashable], keys: list[Any], clocks: Written
) -> Tagged:
    columns = dict(rounds["columns"])
    issued = columns.pop("issued")["records"]
    knots = columns.pop("knots")["records"]
    walls = columns.pop("times")
    offsets = columns.pop("offsets")
    counts = columns.pop("counts")
    steady = dict(zip(clocks["series"], clocks["readings"][:, 0].tolist(), strict=True))
    times = walls + np.nan_to_num(np.array([steady.get(key, np.nan) for key in series]) - offsets)
    places = {key: code for code, key in enumerate(keys)}
    codes = np.array([places[key] for key in series])
    found = new_records(
        len(series),
        time=np.where(np.isnan(times), np.nan_to_num(issued["origin"] + DAY), times),
        code=codes.astype(np.int32),
        horizon=np.minimum(issued["horizon"], 1e9).astype(np.float32),
        knots=knots,
        counts=np.pad(counts, ((0, 0), (0, 4 - counts.shape[1]))).astype(np.uint32),
        is_counted=~issued["is_past"],
        **{name: issued[name] for name in ("origin", "lower", "upper")},
    )
    rows = bare_table(rounds["ids"])
    rows.fields["numbers"][:2] = walls, offsets
    rows.fields.update({"keys": keys, "codes": codes, "cells": columns.pop("keys")})
    rows.fields.update({"values": columns.pop("values"), "groups": columns.pop("groups")})
    names = (
        getattr(key, "fields", {"feature": key})["feature"]
        for key in rows.fields["cells"]["values"]
    )
    rows.fields["names"] = tuple(name for name in dict.fromkeys(names) if name is not None)

    least = knots["least"][:, np.newaxis]
    greatest = knots["greatest"][:, np.newaxis]
    quantiles = least + (greatest - least) * (knots["shares"][:, KEPT] / 65_535)
    columns["numbers"] = np.column_stack(
        [*(issued[n] for n in ("forecast", "lower", "upper")), quantiles]
    )
    lesson = {name: issued[name] for name in ("low", "span", "scale", "is_new")}
    columns |= {"lesson": {"ndim": 1, "records": lesson}, "experts": columns.pop("quantiles")}
    del columns["series"]
    return Tagged("issued", {"records": found, "rows": rows, "columns": columns})


def _alarms(alarms: list[Tagged], threshold: float, latest: int, arguments: Written) -> Tagged:
    """Their thresholds are set again at their series' next labels."""
    shapes = {"capital": (), "has_rung": (), "stakes": (4,), "draws": (64,), "scores": (1000,)}
    bets = {name: np.zeros((0, *shape)) for name, shape in shapes.items()}
    bets |= {name: np.zeros(0, np.int64) for name in ("n_bets", "n_alarms", "n_draws")}
    bets = {
        name: np.concatenate([blank, *(a.fields["bets"][name] for a in alarms)])
        for name, blank in bets.items()
    }
    bets["threshold"] = np.full(len(alarms), float(threshold))
    fields = {"threshold": float(threshold), "codes": list(range(len(alarms))), "bets": bets}
    fields["usual_spans"] = np.full(len(alarms), np.nan)
    return Tagged(
        "series-alarms",
        fields | {"latest": latest, "random": np.random.default_rng(arguments["seed"])},
    )


def _panel(
    old: Written,
    arguments: Written,
    settings: Written,
    axis: Written,
    forecasts: Tagged,
    alarms: Tagged,
    home: float | None,
) -> Written:
    """`home` is the offset of the one clock that all series kept to, if they did."""
    memory = old["memory"].fields
    clocks = (
        memory["clocks"] or Tagged("", {"zone": None, "series": [], "readings": np.zeros((0, 3))})
    ).fields
    if home is not None:
        clocks["readings"][:, 0] = home
    clocks["home"] = float(clocks["readings"][0, 0]) if clocks["series"] else math.nan
    profiles = (
        memory["profiles"].fields if memory["profiles"] else {"cells": {}, "varying": frozenset()}
    )
    n_series = len(memory["histories"].fields["series"])
    blank: Written = {
        "horizon": None,
        "step": None,
        "seasons": None,
        "absent": None,
        "forest": False,
    }
    blank |= {
        "forecasts": None,
        "has_regressor": False,
        "experts": list(arguments["experts"] or ()),
    }
    given = {"bounds": old["bounds"], "level": old["level"], "seed": arguments["seed"]}
    given["holidays"] = memory["effects"].fields["sources"]
    streaks = Tagged("streaks", {"codes": [], "streaks": np.zeros((0, 7))})
    ranks = {"addresses": np.zeros(0, np.int64), "paths": np.zeros((0, 1), np.uint8)}
    experts = {"stack": old["stack"], "mixture": old["mixture"], "effects": memory["effects"]}
    return {
        "settings": Tagged("panel-settings", blank | given | settings),
        "memory": {
            "axis": Tagged("axis", axis | {"clocks": Tagged("clocks", clocks)}),
            "profiles": Tagged("profiles", profiles | {"counts": {}, "events": []}),
            **{"encoder": old["encoder"], "kept": memory["kept"], "gate": memory["gate"]},
            **{"names": [], "turns": np.arange(n_series), "n_rows": {}},
        },
        "histories": memory["histories"],
        "accounts": {name: old[name] for name in ACCOUNTS.split()},
        "transactions": None,
        "keeper": Tagged(
            "score-keeper", {"forecasts": forecasts, "alarms": alarms, "streaks": streaks}
        ),
        "ranks": Tagged("ranks", ranks),
        "random": np.random.default_rng(arguments["seed"]),
        "experts": Cached(EXPERTS_VERSION, experts),
    }
