"""Each class of version 1 as a component of version 2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged
from streamcp.files.saved.version_1 import default_model
from streamcp.files.saved.version_1.default_model import joined_inverse, scalers

# Classes that only change their names: the tag, and the fields that are kept.
_RENAMED = {
    "Constant": ("constant-kernel", "value"),
    "Sum": ("sum-kernel", "left right"),
    "Product": ("product-kernel", "left right"),
    "Polynomial": ("polynomial-kernel", "power on offset"),
    "Linear": ("linear-kernel", "on"),
    "Gaussian": ("gaussian-kernel", "bandwidth on"),
    "Fourier": ("fourier-kernel", "bandwidth on n_features seed"),
    "Bounds": ("bounds", "low high"),
    "Category": ("category", "feature text"),
    "Weights": ("weights", "kernel width values"),
    "KernelSceptic": ("kernel-sceptic", "kernel explicit _memory"),
    "StarSceptic": ("star-sceptic", "kernel explicit _memory"),
    "NewtonSceptic": ("newton-sceptic", "kernel ridge _memory"),
    "StepSceptic": ("step-sceptic", "at ramp"),
    "Snapshot": ("snapshot", "_sceptic n_rounds capital width"),
    "InductiveConformal": ("inductive-conformal", "snapshot score calibration"),
    "Column": ("column", "kind declared_text first_line first_text n_values n_numbers spellings"),
}
_UNKNOWN_COUNT = 2**53  # More than any group has, so the label counts as prompt there.
_ARGUMENTS = "bounds clip_labels max_open_rounds seed"
_CONFORMAL_ARGUMENTS = f"{_ARGUMENTS} regressor confidence_level group_by"


def upgraded(value: Any) -> Any:
    if isinstance(value, Tagged):
        if value.tag in _RENAMED:
            tag, names = _RENAMED[value.tag]
            return Tagged(tag, _kept(value.fields, names))
        if value.tag not in _REBUILT:
            raise ValueError(f"it holds something unknown, {value.tag!r:.60}")
        return _REBUILT[value.tag](value.fields)
    if isinstance(value, dict):
        return {upgraded(key): upgraded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [upgraded(item) for item in value]
    return type(value)(map(upgraded, value)) if isinstance(value, tuple | frozenset) else value


def _kept(old: Written, names: str) -> Written:
    return {name.lstrip("_"): upgraded(old[name]) for name in names.split()}


def _columns(old: Written) -> Tagged:
    notation = _kept(old, "decimal missing marks likely_marks") | {"footnotes": False}
    fields = _kept(old, "target bounds stages columns row_numbers")
    return Tagged("columns", fields | {"notation": Tagged("notation", notation)})


def _poly(old: Written) -> Tagged:
    return Tagged(
        "poly-kernel", {"d": old["left"].fields["power"], "e": old["right"].fields["power"]}
    )


def _newton_weights(old: Written) -> Tagged:
    inverse = joined_inverse(old["_triangle"], old["_diagonal"], len(old["values"]))
    fields = _kept(old, "kernel width values") | {"ridge": float(old["ridge"]), "inverse": inverse}
    return Tagged("newton-weights", fields)


def _history(old: Written) -> Tagged:
    past = {
        name: old[f"_{name}"][: old["n_rounds"]] for name in ("objects", "forecasts", "residuals")
    }
    return Tagged("history", _kept(old, "kernel") | past)


def _calibration(old: Written) -> Tagged:
    scores = {
        "scores": np.array(old["_arrivals"], np.float64),
        "capacity": old["_arrivals"].capacity,
    }
    return Tagged("calibration", scores | _kept(old, "_seed _generator"))


def _encoder(old: Written) -> Tagged:
    candidates = {feature: list(keys) for feature, keys in old["_candidates"].items()}
    fields = {"max_columns": 2000, "columns": list(old["_blank"]), "candidates": candidates}
    return Tagged("encoder", upgraded(fields))


def _alarm(old: Written) -> Tagged:
    bets = {
        "capital": float(old["capital"]),
        "has_rung": float(old["_drift_detected"]),
        "n_bets": old["_n_bets"],
        "n_alarms": old["n_alarms"],
        "n_draws": len(old["_draws"]),
        "stakes": old["_stakes"],
        "draws": old["_draws"] + [0.0] * (64 - len(old["_draws"])),
        "scores": old["_scores"],
    }
    record = {name: np.array([value]) for name, value in bets.items()}
    return Tagged("alarm", _kept(old, "threshold seed _generator") | {"bets": record})


def _defensive(old: Written) -> Tagged:
    seat = old["_seat"].fields
    bounds = _ends(old)
    n_labels = old["n_rounds"]
    width = seat["encoder"].fields["width"]

    def issued(unit: float, stake: float, kept: Any) -> Written:
        if "forecaster" in seat:
            memo: Any = default_model.linear_memo(kept[0], kept[1][0], width, bounds)
        else:
            memo = Tagged("moves", {"x": kept[0], "forecast": unit, "stake": stake})
        forecast = default_model.in_user_units(unit, bounds)
        return {"forecast": forecast, "lower": bounds[0], "upper": bounds[1], "memo": memo}

    if "forecaster" in seat:
        expert = default_model.linear_expert(seat, bounds, old["capital"])
    else:
        fields = _kept(seat, "sceptic _first_width") | _kept(old, "_bounds capital n_rounds")
        moments = seat["_scaler"].fields["moments"]
        expert = Tagged("sceptic-expert", fields | {"scalers": scalers(moments)})
    fields = {
        "arguments": _kept(old, f"{_ARGUMENTS} sceptic memory"),
        "rounds": _rounds(old, n_labels, issued),
        "encoder": upgraded(seat["encoder"]),
        "expert": expert,
    }
    return Tagged("defensive-regressor", fields)


def _adaptive(old: Written) -> Tagged:
    seat = old["_seat"].fields
    widths = old["_widths"].fields
    bounds = _ends(old)
    lattice = old["_lattice"].fields
    columns = list(seat["encoder"].fields["_blank"])

    def issued(forecast: float, lower: float, upper: float, x: np.ndarray, *kept: Any) -> Written:
        pairs = zip(columns, x.tolist(), strict=False)
        return {
            "forecast": forecast,
            "lower": lower,
            "upper": upper,
            "n_labels": int(kept[2][0]["sight"]["n_labels"]),
            "cells": {key: v for key, v in pairs if v == v and (v or not isinstance(key, Tagged))},
            "features": x,
            "group_counts": [] if old["_groups"].fields["feature"] is None else [_UNKNOWN_COUNT],
            "memo": default_model.adaptive_memo(*kept, width=len(x), bounds=bounds),
        }

    linear = {
        "expert": default_model.linear_expert(seat, bounds, 1.0),
        "errors": default_model.error_model(widths, len(columns), old["_resolution"]),
    }
    forecaster = {
        "bounds": Tagged("label-range", old["_bounds"].fields),
        "level": float(1 - 2 * old["_share"]) if _was_changed(old) else old["confidence_level"],
        "accounts": _accounts(old["_groups"].fields, **widths["accounts"].fields),
        "encoder": upgraded(seat["encoder"]),
        "linear": Tagged("scaled-linear", linear),
        "discrete": Tagged("discrete-labels", _kept(lattice, "_values _n_labels")),
    }
    fields: Written = _conformal(old, _CONFORMAL_ARGUMENTS) | {
        "rounds": _rounds(old, old["_groups"].fields["n_rows"][0], issued),
        "forecaster": Tagged("linear-forecaster", forecaster),
    }
    fields["arguments"] |= dict.fromkeys(["time", "series", "forest", "forecasts", "experts"])
    fields |= {"alarms": [], "latest_series": []}
    fields["arguments"]["confidence_level"] = forecaster["level"]
    return Tagged("adaptive-regressor", fields)


def _was_changed(old: Written) -> bool:
    """Version 1 let a level be set anew, and went on with the old one."""
    return abs(1 - 2 * old["_share"] - float(old["confidence_level"])) > 1e-6


def _inductive(old: Written) -> Tagged:
    def issued(tag: str, ends: Written) -> Written:
        lower = float(ends["lower"])
        upper = float(ends["upper"])
        middle = (lower + upper) / 2  # Its forecast was not kept.
        return {"forecast": middle, "lower": lower, "upper": upper, "memo": ends["calibrated"]}

    calibration = upgraded(old["calibration"])
    fields = _conformal(old, f"{_CONFORMAL_ARGUMENTS} n_train n_calibration score") | {
        "rounds": _rounds(old, old["n_rows"], issued),
        "own_regressor": upgraded(old["_model"]) if old["regressor"] is None else None,
        "calibration": calibration,
        "errors": Tagged("calibration", calibration.fields | {"scores": np.zeros(0)}),
        "accounts": _accounts(old["_groups"].fields, np.zeros((1001, 2)), np.zeros(1)),
    }
    return Tagged("inductive-regressor", fields)


def _conformal(old: Written, arguments: str) -> Written:
    return {"arguments": _kept(old, arguments), "alarm": upgraded(old["alarm"]), "unseen": []}


def _ends(old: Written) -> tuple[float, float]:
    return old["_bounds"].fields["low"], old["_bounds"].fields["high"]


def _accounts(groups: Written, debts: np.ndarray, max_delay: np.ndarray) -> Tagged:
    """Version 1 divided the debts by its patience as it used them."""
    delay = max_delay.item()

    def account(n: int) -> Tagged:
        below, above = (debts[n] / min(1 + delay / 20, 10)).tolist()
        counts = {"n_labels": groups["n_rows"][n], "n_covered": groups["n_covered"][n]}
        delays = {"usual_delay": delay, "longest_delay": int(delay), "is_overdrawn": False}
        return Tagged("account", counts | {"below": below, "above": above} | delays)

    accounts = [(value, account(n)) for value, n in groups["numbers"].items()]
    grouping = {"feature": groups["feature"], "cap": 1000, "accounts": accounts}
    groupings = [] if groups["feature"] is None else [grouping]
    return Tagged("accounts", {"overall": account(0), "groupings": groupings})


def _rounds(model: Written, n_labels: int, issued: Callable[..., Written]) -> Tagged:
    """`issued` upgrades what a round kept. Only a lone one, or one without an id, kept its row."""
    old = model["_rounds"].fields
    entries = [
        (None, dict(key), kept) if isinstance(key, frozenset) else (key[0], None, kept)
        for key, kept in old["_table"].items()
    ]
    rounds = []
    for id, cells, kept in [*entries, *filter(None, [old["_lone"]])]:
        blank: Written = {
            "n_labels": n_labels,
            "id": id,
            "cells": {},
            "row": {},
            "features": np.zeros(0),
        }
        fields: Written = blank | {"group_counts": []} | issued(*kept)
        fields["cells"] = upgraded(fields["cells"] if cells is None else cells)
        rounds.append(Tagged("pending-round", fields))
    counts = _kept(old, "capacity n_unmatched n_evicted") | {"n_closed": n_labels, "n_replaced": 0}
    return Tagged("open-rounds", counts | {"rounds": rounds})


_REBUILT: dict[str, Callable[[Written], Tagged]] = {
    "Columns": _columns,
    "Poly": _poly,
    "NewtonWeights": _newton_weights,
    "History": _history,
    "Calibration": _calibration,
    "Encoder": _encoder,
    "ExchangeabilityAlarm": _alarm,
    "DefensiveRegressor": _defensive,
    "AdaptiveConformalRegressor": _adaptive,
    "InductiveConformalRegressor": _inductive,
}
