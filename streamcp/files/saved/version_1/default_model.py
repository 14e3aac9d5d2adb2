"""The arrays of the default model. Version 1 measured labels on [-1, 1], and kept spare columns."""

from typing import Any

import numpy as np

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged

Ends = tuple[float, float]

N_FIXED_TERMS, N_FIXED_SCALE_TERMS, N_CLUES = 39, 12, 8
MIN_SLOTS, PRIOR_VARIANCE = 128, 2.5
OLD_ZERO, NEW_ZERO = 1e-12, 1e-150  # What stands for a size of 0.
# The power of the label's unit in each sum of a column's profile.
_PROFILE = {
    "z": 0,
    "zz": 0,
    "zy": 1,
    "y": 1,
    "yy": 2,
    "between_bins": 2,
    "n_bins": 0,
    "bin_count": 0,
    "bin_y": 1,
}
_BLOCK = ("is_wild", "count", "mean", "squares", "steps", "changes")


def in_user_units(label: float, bounds: Ends) -> float:
    return min(bounds[0] + (float(label) + 1) * _half_width(bounds), bounds[1])


def joined_inverse(triangle: np.ndarray, diagonal: np.ndarray, n_terms: int) -> np.ndarray:
    return triangle[:n_terms, :n_terms] + np.diag(diagonal[:n_terms])


def scalers(moments: np.ndarray) -> Written:
    blank = dict.fromkeys(
        ["latest", "patience", "n_calm", "calm_mean", *(f"block_{name}" for name in _BLOCK)],
        np.zeros(len(moments)),
    )
    return {name: moments[name] for name in ("count", "mean", "squares")} | blank


def linear_expert(seat: Written, bounds: Ends, capital: float) -> Tagged:
    """Every column keeps its slot, and so a wide model its full matrix."""
    old = seat["forecaster"].fields
    width = seat["encoder"].fields["width"]
    unit = _half_width(bounds)
    fit = old["fit"].fields
    labels = old["labels"]
    ring = old["neighbours"].fields
    n_terms = N_FIXED_TERMS + 2 * width
    profiles = old["profiles"][:width]
    constants = {
        "low": bounds[0],
        "high": bounds[1],
        "memory": old["memory"],
        "least_relevance": 0.02,
        "capital": capital,
        "origin": bounds[0] + unit,
    }
    model: Written = {name: np.array([value], np.float64) for name, value in constants.items()}
    model |= {name: labels[name] * unit for name in ("mean", "last", "before_last", "recent")}
    model |= {
        "squares": labels["squares"] * unit * unit,
        "n_labels": labels["count"],
        "width": np.array([width]),
        "n_slots": np.array([width]),
        "weights": fit["weights"][:, :N_FIXED_TERMS],
        "phases": old["waves"][:1],
        "neighbours": {
            "unit": unit * (labels["count"] > 0),
            "labels": ring["labels"][np.newaxis],
            "errors": ring["errors"][np.newaxis],
        },
    }
    columns = {
        "relevance": old["relevance"][:width],
        "last": old["last_row"][:width],
        "has_slot": np.ones(width),
        "weights": fit["weights"][0, N_FIXED_TERMS:n_terms].reshape(width, 2),
        "variances": np.full((width, 2), PRIOR_VARIANCE),
        "scaler": scalers(old["moments"][:width]),
        "profile": {"n_rows": profiles["count"]}
        | {name: profiles[name] * unit**power for name, power in _PROFILE.items()},
    }
    slots = {
        "column": np.arange(width),
        "frequencies": old["waves"][1 : 1 + width],
        "values": ring["objects"][:width],
    }
    fields = {
        "seed": seat["_seed"],
        "max_slots": max(width, MIN_SLOTS),
        "model": model,
        "columns": columns,
        "slots": slots,
        "inverse": joined_inverse(fit["triangle"], fit["diagonal"], n_terms),
    }
    return Tagged("linear-expert", fields)


def error_model(widths: Written, width: int, resolution: float) -> Tagged:
    spread = widths["spread"].fields
    window = widths["window"].fields
    fit = spread["fit"].fields
    old = spread["errors"]
    n_terms = N_FIXED_SCALE_TERMS + width
    unit = _half_width((widths["low"], widths["high"]))
    errors = {name: old[name] * unit for name in ("fast", "medium", "slow")}
    errors |= {"count": old["count"], "square": old["square"] * unit * unit}
    errors |= {name: np.array([widths[name]]) for name in ("low", "high")}
    fields = {
        "record": {
            "resolution": np.array([resolution]),
            "thinning": np.zeros(1),
            "n_terms": np.array([n_terms]),
            "n_scores": window["n_added"],
            "errors": errors,
        },
        "weights": fit["weights"][:, :n_terms],
        "inverse": joined_inverse(fit["triangle"], fit["diagonal"], n_terms),
        "capacity": window["ring"].shape[1],
        "scores": window["ring"][:, : window["n_added"].item()],
    }
    return Tagged("error-model", fields)


def linear_memo(phi: np.ndarray, sight: Any, width: int, bounds: Ends) -> np.ndarray:
    """The clues that an update reads, room for the others, Φ, and the notes."""
    width = min(width, (len(phi) - N_FIXED_TERMS) // 2)
    (at_zero, slope) = sight["betting"]
    clues = np.zeros(N_CLUES + width)
    clues[:2] = in_user_units(sight["forecast"], bounds), in_user_units(sight["centre"], bounds)
    clues[2] = _size(sight["scale"], bounds)
    stake = (at_zero + slope * sight["centre"]) * _half_width(bounds)
    notes = [width, sight["n_labels"] == 0, stake, slope]
    return np.concatenate([clues, phi[: N_FIXED_TERMS + 2 * width], notes])


def adaptive_memo(
    phi: np.ndarray, hints: np.ndarray, notes: np.ndarray, *, width: int, bounds: Ends
) -> np.ndarray:
    note = notes[0]
    sizes = [
        _size(size, bounds) for size in (note["usual"], *note["spreads"], note["sight"]["scale"])
    ]
    errors = [*sizes, *hints[: N_FIXED_SCALE_TERMS + width]]
    return np.concatenate(
        [[0, 0, 3 + len(errors)], errors, linear_memo(phi, note["sight"], width, bounds)]
    )


def _half_width(bounds: Ends) -> float:
    return (bounds[1] - bounds[0]) / 2


def _size(size: float, bounds: Ends) -> float:
    return NEW_ZERO if size == OLD_ZERO else size * _half_width(bounds)
