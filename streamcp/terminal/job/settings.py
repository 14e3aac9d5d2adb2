"""From the options to a new state, or to the finding that they agree with an old one."""

from typing import Any

from streamcp.data.times import Duration
from streamcp.files.saved.state import State, panel_model
from streamcp.files.sources.cells import fold
from streamcp.files.sources.reader import TableReader
from streamcp.online.panels import FORECASTER, REGRESSOR, forecaster_panel, regressor_panel
from streamcp.terminal.job.knowledge import as_arguments, knowledge_of, read_knowledge
from streamcp.terminal.job.naming import find_all, spelled
from streamcp.terminal.job.options import ModelOptions, RowOptions, StepOptions, as_level
from streamcp.terminal.options import split_lists

OPEN_ROUNDS_WITH_IDS, OPEN_ROUNDS_WITHOUT = 200_000, 20_000
# The model's argument for each option that has another name.
_ARGUMENTS = {"level": "confidence_level", "group": "group_by", "forecast": "forecasts"}
_OF_THE_JOB = "every", "delay", "method", "holidays", "pretrained"

Settings = dict[str, Any]


def read_settings(
    reader: TableReader, model: ModelOptions, further: RowOptions | StepOptions, date_order: Any
) -> Settings:
    """The options that were given, with their columns found and their durations read."""
    settings = (
        vars(model) | vars(further) | read_knowledge(model.holidays, model.pretrained, date_order)
    )
    if isinstance(further, RowOptions):
        settings["group"] = further.group and reader.find(further.group)
        settings["forecast"] = [
            f for value in further.forecast for f in _forecasts(value, reader)
        ] or None
        settings["every"] = spacing(further.every, "every")
        settings["delay"] = spacing(further.delay, "delay")
    else:
        settings["seasons"] = _seasons(split_lists(further.seasons))
        settings["step"] = int(further.step) if (further.step or "").isdecimal() else further.step  # type: ignore[arg-type]
        settings["past_features"] = find_all(further.past_features, reader)
        settings["absent"] = further.absent or ("zero" if reader.form.counts_rows else None)
    return {name: value for name, value in settings.items() if value is not None}


def spacing(text: str | None, option: str) -> Duration | int | None:
    """A number of steps or of rows, or else a duration."""
    if text is None:
        return None
    try:
        value: Duration | int = int(float(text)) if float(text).is_integer() else Duration.of(text)
    except ValueError:
        value = duration if any(duration := Duration.of(text)) else 0
    if option == "every" and isinstance(value, int) and value < 1:
        raise ValueError(f"every must be longer than {text!r}")
    return value


def new_forecaster(settings: Settings, reader: TableReader) -> State:
    if "horizon" not in settings:
        raise ValueError("say how many steps to forecast with --horizon")
    arguments = FORECASTER | _arguments(settings, reader)
    arguments["series"] = list(reader.form.series)
    arguments["past_features"] = list(settings.get("past_features", ()))
    return State.of(panel_model(arguments, forecaster_panel(arguments)))


def new_regressor(settings: Settings, reader: TableReader) -> State:
    form = reader.form
    delay = settings.get("delay")
    if form.counts_rows:
        raise ValueError(
            "--count adds up the rows of each step, so start its state with `forecast`"
        )
    is_inductive = settings.get("method") == "inductive"
    given = {"time": form.time, "series": form.series} | settings
    of_adaptive = "time", "series", "forecast", "forest", "holidays", "pretrained"
    for name in of_adaptive if is_inductive else ("n_train", "n_calibration"):
        if given.get(name):
            other = "adaptive" if is_inductive else "inductive"
            raise ValueError(f"--{name.replace('_', '-')} goes with --method {other}")
    if settings.get("holidays") and not form.time:
        raise ValueError("--holidays needs --time")
    if settings.get("pretrained") and not (form.time or form.series):
        raise ValueError("--pretrained needs --time or --series")
    arguments = _arguments(settings, reader)
    n_open = OPEN_ROUNDS_WITH_IDS if form.id_columns else OPEN_ROUNDS_WITHOUT
    arguments["max_open_rounds"] = n_open + (delay if isinstance(delay, int) else 0)
    if form.time or form.series:
        series = list(form.series) if len(form.series) > 1 else next(iter(form.series), None)
        arguments = REGRESSOR | arguments | {"series": series}
        return State.of(panel_model(arguments, regressor_panel(arguments)))
    # These need river, which is slow to import.
    from streamcp.online import AdaptiveConformalRegressor, InductiveConformalRegressor

    if is_inductive:
        arguments.pop("forest", None)
    return State.of(
        (InductiveConformalRegressor if is_inductive else AdaptiveConformalRegressor)(**arguments)
    )


def check_agreement(settings: Settings, state: State) -> None:
    """But for the schedule, which `opening.start` checks."""
    arguments = state.arguments
    panel = state.job.panel
    held = {name: arguments.get(_ARGUMENTS.get(name, name)) for name in settings}
    held |= knowledge_of(arguments)
    held["method"] = "inductive" if "n_train" in arguments else "adaptive"
    held["forest"] = panel.settings.forest if panel else bool(arguments.get("forest"))
    held["past_features"] = state.job.model.roles.past or None
    if panel and panel.memory.axis.step and settings.get("step") == panel.memory.axis.step_text:
        held["step"] = settings["step"]
    if panel and panel.settings.is_on_steps:
        held["absent"] = arguments["absent"] or "missing"
    else:  # Its rounds may lie at any horizon.
        held["horizon"] = settings.get("horizon")
    for name, value in settings.items():
        if value != held[name] and name not in ("every", "delay"):
            raise contradiction(name, value, held[name])


def contradiction(name: str, value: Any, held: Any) -> ValueError:
    return ValueError(
        f"{spelled(name, value)} contradicts the state, which has {spelled(name, held)}"
    )


def _arguments(settings: Settings, reader: TableReader) -> dict[str, Any]:
    """Those of the model that the options give."""
    arguments = {
        _ARGUMENTS.get(n, n): value for n, value in settings.items() if n not in _OF_THE_JOB
    }
    arguments |= as_arguments(settings)
    arguments["time"] = next(iter(reader.form.time), None)
    arguments["bounds"] = reader.bounds
    return {name: value for name, value in arguments.items() if value is not None}


def _forecasts(value: str, reader: TableReader) -> list[Any]:
    """Columns that are each an expert or, if they have levels, that together make one."""
    if "=" not in value or fold(value) in map(fold, reader.names):
        return list(find_all([value], reader) or ())
    pairs = (item.rpartition("=")[::2] for item in split_lists([value]))
    return [{reader.find(name): as_level(level, "--forecast") for name, level in pairs}]


def _seasons(texts: list[str]) -> list[int] | None:
    if not all(map(str.isdecimal, texts)):
        raise ValueError(f"--seasons takes numbers of steps, as in 7,365, not {','.join(texts)!r}")
    return sorted({*map(int, texts)} - {1}) if texts else None
