"""From the options of `predict`, and its state if there is one, to a run that is ready to start."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from streamcp.terminal.options import Count, Seed, TableOptions

if TYPE_CHECKING:
    from streamcp.files.saved.state import State
    from streamcp.files.sources.columns import Columns
    from streamcp.files.sources.table import Table
    from streamcp.online.conformal import ConformalRegressor

MAX_DELAY = 100_000
# What `Columns` does not remember of the options for a table.
_REMEMBERED = ("stages", "out_of_bounds", "no_header", "separator", "encoding")


@Parameter(name="*", group=Group("The model (a state remembers these)", sort_key=5))
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Which model to start, or to expect in the state.

    Args:
        method: `adaptive`, the default, keeps learning and holds long-run coverage on any stream.
            `inductive` learns, freezes and calibrates, and needs rows in random order.
        level: The share of labels that the intervals should hold; 0.9 by default.
        group: A column by whose values coverage is reported. The adaptive method also holds it.
        delay: Learn each label only after this many more rows were forecast; 0 by default.
        n_train: The rows that the inductive method learns from; 500 by default.
        n_calibration: The rows that it then calibrates on; 100 by default.
        seed: For the model's random features and the alarm; 0 by default.
    """

    method: Literal["adaptive", "inductive"] | None = None
    level: float | None = None
    group: str | None = None
    delay: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=MAX_DELAY))] = (
        None
    )
    n_train: Count | None = None
    n_calibration: Count | None = None
    seed: Seed | None = None


DEFAULT_MODEL = ModelOptions()


@contextmanager
def start(
    file: Path, options: TableOptions, wanted: ModelOptions, path: Path | None
) -> Iterator[tuple[Table, State]]:
    """The open table, and the state to start from. Nothing has been written yet."""
    from streamcp.files.saved.state import State, read_state
    from streamcp.online.replay import DelayedReplay

    saved = read_state(path) if path and path.exists() else {}
    options = _completed(options, **saved) if saved else options
    with options.open(file) as (table, columns):
        if "columns" in saved:
            columns.carry_over(saved["columns"], table, by_position=options.no_header)
        wanted = replace(wanted, group=wanted.group and _group(wanted.group, table, columns))
        model = saved.get("model") or _new_model(wanted, columns)
        replay = saved.get("replay") or DelayedReplay(model, wanted.delay or 0)
        reading = {name: getattr(options, name) for name in _REMEMBERED}
        # A later part of a file may lack the header without the next file's lacking it too.
        reading["no_header"] = saved.get("reading", reading)["no_header"]
        state = State(model, replay, columns, reading)
        _check_agreement(wanted, state)
        yield table, state


def _completed(
    options: TableOptions,
    model: ConformalRegressor,
    columns: Columns | None = None,
    reading: dict[str, Any] | None = None,
    **_: Any,
) -> TableOptions:
    """The options, with the state's in place of those that were left out."""
    from streamcp.files.sources.table import fold

    remembered = dict(reading or {})
    if not options.stages:
        remembered["bounds"] = tuple(model.bounds)
    options = replace(options, **{n: v for n, v in remembered.items() if not getattr(options, n)})
    if columns is None:
        return options
    target = options.target or columns.target
    if options.no_header and fold(target) == fold(columns.target):
        target = str(list(columns.columns).index(columns.target) + 1)
    return replace(options, target=target)


def _group(name: str, table: Table, columns: Columns) -> str:
    name = table.find(name)
    if columns.columns[name].kind in ("label", "dropped"):
        raise ValueError(f"--group needs a feature, but {name!r} is the label or is dropped")
    return name


def _new_model(wanted: ModelOptions, columns: Columns) -> ConformalRegressor:
    from streamcp.online import AdaptiveConformalRegressor, InductiveConformalRegressor
    from streamcp.online.regressor import MAX_OPEN_ROUNDS

    arguments: dict[str, Any] = {
        "confidence_level": wanted.level,
        "group_by": wanted.group,
        "seed": wanted.seed,
        "n_train": wanted.n_train,
        "n_calibration": wanted.n_calibration,
        "max_open_rounds": MAX_OPEN_ROUNDS + (wanted.delay or 0),
    }
    inductive = wanted.method == "inductive"
    if not inductive and (wanted.n_train or wanted.n_calibration):
        raise ValueError("--n-train and --n-calibration go with --method inductive")
    kind = InductiveConformalRegressor if inductive else AdaptiveConformalRegressor
    given = {name: value for name, value in arguments.items() if value is not None}
    return kind((columns.bounds.low, columns.bounds.high), **given)


def _check_agreement(wanted: ModelOptions, state: State) -> None:
    model = state.model
    held = ModelOptions(
        method="inductive" if hasattr(model, "n_train") else "adaptive",
        level=model.confidence_level,
        group=None if model.group_by is None else str(model.group_by),
        delay=state.replay.delay,
        n_train=getattr(model, "n_train", None),
        n_calibration=getattr(model, "n_calibration", None),
        seed=model.seed,
    )
    for name, value in vars(wanted).items():
        if value is not None and value != (before := getattr(held, name)):
            option = "--" + name.replace("_", "-")
            was = f"no {option}" if before is None else f"{option} {before}"
            raise ValueError(f"{option} {value} contradicts the state, which has {was}")
    if tuple(state.columns.bounds) != tuple(model.bounds):
        low, high = model.bounds
        raise ValueError(f"--bounds contradicts the state, which has --bounds {low:g} {high:g}")
    if state.replay.delay + 2 > model.max_open_rounds:
        raise ValueError(f"the saved model can keep only {model.max_open_rounds} rounds open")
