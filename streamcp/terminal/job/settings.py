"""From the options to a new state, or to the finding that they agree with an old one."""

from typing import Any

from streamcp.data.times import Duration
from streamcp.files.saved.state import State
from streamcp.files.sources.cells import fold
from streamcp.files.sources.reader import TableReader
from streamcp.job.schedule import Schedule
from streamcp.online import AdaptiveConformalRegressor, InductiveConformalRegressor
from streamcp.online.batches import BatchRegressor
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.knowledge import as_arguments, knowledge_of, read_knowledge
from streamcp.terminal.job.naming import find_all, spelled
from streamcp.terminal.job.options import ModelOptions, as_level
from streamcp.terminal.options import split_lists

OPEN_ROUNDS_WITH_IDS, OPEN_ROUNDS_WITHOUT = 200_000, 20_000

Settings = dict[str, Any]


def read_settings(wanted: ModelOptions, names: KeyOptions, table: TableReader) -> Settings:
    """The options that were given, with their columns found and their durations read."""
    settings: Settings = vars(wanted) | {
        "group": wanted.group and table.find(wanted.group),
        "forecast": [f for value in wanted.forecast for f in _forecasts(value, table)] or None,
        "every": Schedule.of(wanted.every, None).every,
        "delay": _delay(wanted.delay),
        **read_knowledge(wanted.holidays, wanted.pretrained, names.date_order),
    }
    return {name: value for name, value in settings.items() if value is not None}


def new_state(settings: Settings, reader: TableReader, saved: State | None) -> State:
    """`saved` is a model from a program, which leaves the ids and the schedule to be chosen."""
    form = reader.form
    every, delay = settings.get("every"), settings.get("delay")
    if not form.time and (every or isinstance(delay, Duration)):
        option = f"--every {every}" if every else f"--delay {delay}"
        raise ValueError(f"{option} needs --time: without it, --delay counts rows")
    if form.time and delay and not isinstance(delay, Duration):
        raise ValueError(f"with --time, --delay needs a unit, as in {delay}d or {delay}h")
    model = saved.model if saved else _new_model(settings, reader)
    ledger = saved.ledger if saved and saved.form.options else None
    return State.new(model, form, every, delay, ledger)


def check_agreement(settings: Settings, state: State) -> None:
    model, form, (every, delay) = state.model, state.form, state.timing
    forest = getattr(model, "forest", False)
    held: Settings = {
        "every": every,
        "delay": delay if delay != Duration() else 0,
        "level": model.confidence_level,
        "forecast": getattr(model, "forecasts", None),
        "forest": bool(form.time) if forest is None else forest,
        "group": model.group_by,
        "method": "inductive" if hasattr(model, "n_train") else "adaptive",
        **knowledge_of(model),
    }
    for name, value in settings.items():
        before = held[name] if name in held else getattr(model, name, None)
        if value != before:
            raise ValueError(
                f"{spelled(name, value)} contradicts the state, which has {spelled(name, before)}"
            )
    if isinstance(delay, int) and delay + 2 > model.max_open_rounds:
        raise ValueError(f"the saved model can keep only {model.max_open_rounds} rounds open")


def _new_model(settings: Settings, reader: TableReader) -> BatchRegressor:
    form = reader.form
    settings = settings | {"time": form.time, "series": next(iter(form.series), None)}
    is_inductive, delay = settings.get("method") == "inductive", settings.get("delay")
    foreign = (
        ("time", "series", "forecast", "forest", "holidays", "pretrained")
        if is_inductive
        else ("n_train", "n_calibration")
    )
    for name in foreign:
        if settings.get(name):
            other = "adaptive" if is_inductive else "inductive"
            raise ValueError(f"--{name.replace('_', '-')} goes with --method {other}")
    if settings.get("holidays") and not form.time:
        raise ValueError("--holidays needs --time")
    if settings.get("pretrained") and not form.time and not form.series:
        raise ValueError("--pretrained needs --time or --series")
    n_open = OPEN_ROUNDS_WITH_IDS if form.id_columns else OPEN_ROUNDS_WITHOUT
    arguments: dict[str, Any] = {
        "confidence_level": settings.get("level"),
        "group_by": settings.get("group"),
        "time": next(iter(form.time), None),
        "forecasts": settings.get("forecast"),
        "forest": None if is_inductive else settings.get("forest"),
        "max_open_rounds": n_open + (delay if isinstance(delay, int) else 0),
        **as_arguments(settings),
    } | {name: settings.get(name) for name in ("series", "seed", "n_train", "n_calibration")}
    kind = InductiveConformalRegressor if is_inductive else AdaptiveConformalRegressor
    given = {name: value for name, value in arguments.items() if value is not None}
    return kind(reader.bounds, **given)


def _forecasts(value: str, table: TableReader) -> list[Any]:
    """Columns that are each an expert or, if they have levels, that together make one."""
    if "=" not in value or fold(value) in map(fold, table.names):
        return list(find_all([value], table) or ())
    pairs = (item.rpartition("=")[::2] for item in split_lists([value]))
    return [{table.find(name): as_level(level, "--forecast") for name, level in pairs}]


def _delay(text: str | None) -> Duration | int | None:
    try:
        return None if text is None else int(float(text))
    except ValueError:
        return duration if any(duration := Duration.of(text)) else 0
