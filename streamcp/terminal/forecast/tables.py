"""The command's tables, read for a new model or for the one in a state."""

from pathlib import Path
from typing import Any

import numpy as np

from streamcp.data.long_table import LongTable
from streamcp.data.rows import Rows
from streamcp.data.steps import check_step_unit
from streamcp.data.times import DAY
from streamcp.files.saved.horizon_state import HorizonState
from streamcp.files.sources.reader import TableReader
from streamcp.online.forecaster import HorizonForecaster
from streamcp.terminal.forecast.options import SeriesOptions
from streamcp.terminal.job.key_options import NO_KEYS, KeyOptions
from streamcp.terminal.job.knowledge import as_arguments, knowledge_of, read_knowledge
from streamcp.terminal.job.naming import find_all, spelled
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.options import TableOptions, split_lists


def read_history(
    file: Path, options: TableOptions, wanted: SeriesOptions, saved: HorizonState | None
) -> tuple[HorizonState, LongTable]:
    """The state to go on with, which has learned nothing from the table yet, and the table."""
    keys = KeyOptions(
        time=wanted.time, series=wanted.series, date_order=wanted.date_order, wide=wanted.wide
    )
    form, bounds = (saved.form, _bounds(saved)) if saved else (None, None)
    with open_reader(file, options, keys, form, bounds=bounds, purpose="history") as reader:
        settings = _settings(wanted, reader)
        state = saved or _new_state(settings, reader)
        _check_agreement(settings, state)
        state.form = reader.form
        reader.claim(None, settings.get("past_features", ()) if options.features else ())
        history = _long_table(reader)
    check_step_unit(wanted.step, history.times)
    if not len(history) and not saved:
        raise ValueError("the table has no rows")
    is_unsettled = options.count and not (saved or wanted.step)
    if is_unsettled and history.times is not None and np.any(history.times % DAY):
        raise ValueError("say over how long the rows are counted with --step, as in --step 1d")
    return state, history


def read_future(
    file: Path | None, options: TableOptions, state: HorizonState, history: LongTable
) -> LongTable | None:
    """It needs the features that change with time, by the history, which is not yet learned."""
    features = state.model.job.planned_after(history)
    if file is None and features:
        listed = ",".join(map(str, features))
        raise ValueError(
            f"the column {features[0]!r} is a feature, so its next values are needed: give them "
            "with --future FILE, name it with --series or --past-features, name the only features "
            f"to keep with --features, or use --drop {listed!r}"
        )
    if file is None:
        return None
    try:
        with open_reader(
            file, options, NO_KEYS, state.form, bounds=_bounds(state), purpose="future"
        ) as reader:
            for name in features:
                reader.find(str(name))
            return _long_table(reader)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _bounds(state: HorizonState) -> tuple[float, float]:
    return state.model.label_range.low, state.model.label_range.high


def _long_table(reader: TableReader) -> LongTable:
    batch = reader.read()
    table, kinds = batch.table, reader.kinds()
    names = tuple(n for n in table.features.names if kinds[str(n)] in ("number", "text"))
    rows = None
    if names:
        others = [name for name in table.features.names if kinds[str(name)] == "id"]
        features = table.features.without(others) if others else table.features
        nothing, nan = np.full(len(table), None), np.full(len(table), np.nan)
        rows = Rows(nothing, nothing, nan, nan, features.keys, features.values)
    return LongTable(
        table.keys,
        table.codes,
        table.times if reader.form.time else None,
        table.labels,
        None if np.isnan(table.offsets).all() else table.offsets,
        bool(reader.form.is_dated),
        names,
        rows,
        batch.lines,
        "line {}".format,
    )


def _settings(wanted: SeriesOptions, table: TableReader) -> dict[str, Any]:
    """The options that were given, as the model takes them."""
    seasons, step = split_lists(wanted.seasons), wanted.step
    if not all(map(str.isdecimal, seasons)):
        raise ValueError(
            f"--seasons takes numbers of steps, as in 7,365, not {','.join(seasons)!r}"
        )
    settings = vars(wanted) | {
        "time": None,
        "series": None,
        "absent": wanted.absent or ("zero" if table.form.counts_rows else None),
        "seasons": sorted({*map(int, seasons)} - {1}) if seasons else None,
        "step": int(step) if step and step.isdecimal() else step,
        "past_features": find_all(wanted.past_features, table),
        **read_knowledge(wanted.holidays, wanted.pretrained, wanted.date_order),
        "wide": None,
        "date_order": None,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _new_state(settings: dict[str, Any], reader: TableReader) -> HorizonState:
    if "horizon" not in settings:
        raise ValueError("say how many steps to forecast with --horizon")
    layout = reader.form
    model = HorizonForecaster(
        settings["horizon"],
        reader.bounds,
        time=next(iter(layout.time), None),
        series=list(layout.series),
        confidence_level=settings.get("level", 0.9),
        past_features=list(settings.get("past_features", ())),
        **as_arguments(settings),
        **{
            name: settings[name]
            for name in ("step", "seasons", "absent", "seed")
            if name in settings
        },
    )
    return HorizonState(model, layout)


def _check_agreement(settings: dict[str, Any], state: HorizonState) -> None:
    model = state.model
    held = {
        "level": model.confidence_level,
        "past_features": model.job.panel.roles.past or None,
        **knowledge_of(model),
    }
    for name, value in settings.items():
        before = held[name] if name in held else getattr(model, name)
        if value != before and not (name == "step" and value == model.found_step):
            raise ValueError(
                f"{spelled(name, value)} contradicts the state, which has {spelled(name, before)}"
            )
