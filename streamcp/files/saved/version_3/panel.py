"""Version 4 has a network and a regression of effects in place of the local and global models.

Those two are not upgraded: a panel learns them from its histories as it is opened. Version 3 kept
no texts in its histories, so the effects of those are learned from the labels that follow.
"""

from collections.abc import Hashable

import numpy as np

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged

LABEL, STABILISED, N_LEADING = 0, 3, 5
MAX_NUMBERS, MAX_TREE_COLUMNS = 16, 200
N_LOCAL, MAX_REACH = 4, 1000


def upgrade_panel(component: Tagged) -> Tagged:
    fields = component.fields
    if component.tag == "adaptive-regressor" and fields["forecaster"].tag == "panel":
        replaced = _upgrade(fields["forecaster"].fields, keeps_regression=True)
        if columns := fields["rounds"].fields["columns"]:
            quantiles = columns["quantiles"]["records"]
            for name, values in quantiles.items():  # The network sat the open rounds out.
                blank = np.nan if values.dtype.kind == "f" else 0
                quantiles[name] = _spliced(values, replaced, np.full_like(values[:, :1], blank), 1)
    if component.tag == "horizon-job":
        panel = fields["panel"].fields
        _upgrade(panel, keeps_regression=False)
        network = panel["stack"].fields["network"].fields
        network["seasons"].fields["given"] = fields["seasons"]
        network["reach"] = fields["horizon"]
        panel["memory"].fields["histories"].fields["is_dated"] = bool(
            fields["timetable"].fields["is_dated"]
        )
    return component


def _upgrade(panel: Written, keeps_regression: bool) -> slice:
    """Change its fields in place. Returns the positions of the experts that are replaced."""
    team = panel["stack"].fields
    regression = team["regression"].fields
    panel["roles"] = roles = regression["roles"]
    n_lagged = 3 if regression["trees"] else 1
    replaced = slice(n_lagged * keeps_regression, n_lagged + N_LOCAL + bool(team["global_model"]))

    # The network starts with the weight that the experts which it replaces had together.
    mixture = panel["mixture"].fields
    sums, squares = np.moveaxis(mixture["regrets"][..., replaced], 1, 0)
    square = squares.mean(axis=1)
    merit = (np.maximum(sums, 0) / (squares + 1e-300)).sum(axis=1)
    regrets = np.column_stack([np.where(merit > 0, merit * square, sums.max(axis=1)), square])
    mixture["regrets"] = _spliced(mixture["regrets"], replaced, regrets[..., np.newaxis], 2)

    memory = panel["memory"].fields
    holidays = memory.pop("holidays")
    memory["past"] = tuple(roles.get("past", ()))
    memory["kept"] = _upgrade_histories(memory["histories"].fields, regression["columns"], roles)
    memory["effects"] = _effects(holidays.fields["sources"] if holidays else [])
    horizons = _horizons(panel["accounts"].fields)
    network = _network(min(max(horizons, default=1), MAX_REACH))
    panel["stack"] = Tagged(
        "team", {"regression": team["regression"] if keeps_regression else None, "network": network}
    )
    return replaced


def _upgrade_histories(histories: Written, columns: list[Hashable], roles: Written) -> Tagged:
    """Observations gain a column for the effect. Returns the features that they keep."""
    names: list[Hashable] = []
    for j, column in enumerate(columns):
        has_room = j < MAX_TREE_COLUMNS and len(names) < MAX_NUMBERS
        if column in roles.get("past", ()) or (has_room and not isinstance(column, Tagged)):
            names.append(column)
    old = histories["observations"]
    numbers = np.full((len(names), old.shape[1]), np.nan)
    numbers[: len(old) - N_LEADING] = old[N_LEADING:]
    numbers[[name in roles["forecasts"] for name in names]] = np.nan  # They were in other units.
    leading = old[:N_LEADING].copy()
    is_wild = np.isnan(leading[STABILISED])
    leading[STABILISED, is_wild] = _stabilised(leading[LABEL, is_wild], histories["bounds"].fields)
    histories["observations"] = np.vstack([leading, np.zeros(old.shape[1]), numbers])
    histories["is_dated"] = roles["time"] is not None
    histories["step"] = histories.pop("pace").item(0)
    least = np.fmin.reduce(numbers, axis=1, initial=np.inf)
    greatest = np.fmax.reduce(numbers, axis=1, initial=-np.inf)
    ranges = np.column_stack([least, greatest, (numbers == numbers).sum(axis=1)])
    return Tagged("kept-features", {"slots": [(name, False) for name in names], "ranges": ranges})


def _stabilised(labels: np.ndarray, bounds: Written) -> np.ndarray:
    is_rooted = bounds["low"] > -np.inf and bounds["high"] == np.inf
    return np.sqrt(labels - bounds["low"]) if is_rooted else labels.clip(-1e100, 1e100)


def _horizons(accounts: Written) -> list[int]:
    """Those at which forecasts have been judged."""
    return [int(horizon) for horizon, _ in accounts["groupings"][-1]["accounts"] if horizon]


def _effects(sources: list[object]) -> Tagged:
    tables = {name: np.zeros((0, 0), np.float32) for name in ("coefficients", "weeks")}
    fields = {"sources": sources, "pooled": None, "n_due": 0.0, "n_slots": 0}
    return Tagged(
        "effects", fields | tables | {"series": np.zeros((0, 4)), "usual": np.zeros((0, 0))}
    )


def _network(reach: int) -> Tagged:
    seasons = {
        "given": None,
        "seasons": np.zeros((0, 3)),
        "n_due": np.zeros(0),
    }
    fields = {"prior": "", "seasons": Tagged("found-seasons", seasons), "reach": reach}
    blank = {"further": None, "tuned": None, "n_new": np.zeros(0), "n_due": 0.0}
    return Tagged("network", fields | blank | {"random": np.random.default_rng(0)})


def _spliced(array: np.ndarray, part: slice, new: np.ndarray, axis: int) -> np.ndarray:
    before, _, after = np.split(array, [part.start, part.stop], axis)
    return np.concatenate([before, new, after], axis)
