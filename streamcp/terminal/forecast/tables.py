"""The command's tables, read for a new model or for the one in a state."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamcp.data.long_table import LongTable
from streamcp.data.steps import check_step_unit
from streamcp.files.saved.horizon_state import HorizonState
from streamcp.files.sources.columns.carrying import carry_over, rename_like
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.long_tables import SeriesLayout
from streamcp.files.sources.table import Table
from streamcp.files.sources.unnamed_dates import refuse_dates
from streamcp.files.sources.wide import MeltedTable
from streamcp.online.forecaster import HorizonForecaster
from streamcp.terminal.forecast.options import SeriesOptions
from streamcp.terminal.job.knowledge import as_arguments, knowledge_of, read_knowledge
from streamcp.terminal.job.naming import find_all, spelled
from streamcp.terminal.job.opening import completed, open_for_state
from streamcp.terminal.options import TableOptions, split_lists


def read_history(
    file: Path, options: TableOptions, wanted: SeriesOptions, saved: HorizonState | None
) -> tuple[HorizonState, LongTable]:
    """The state to go on with, which has learned nothing from the table yet, and the table."""
    earlier = saved and saved.columns
    if not (options.bounds or options.stages or saved):
        options = replace(options, bounds=(-math.inf, math.inf))
    opened = open_for_state(file, options, saved, wanted.wide, wanted.time, wanted.series)
    with opened as (table, options, reading):
        if isinstance(table, MeltedTable):
            wanted = replace(wanted, time=tuple(table.time), series=tuple(table.series))
        if earlier:
            rename_like(earlier, table, by_position=not table.has_header, only=None)
        elif saved:
            table.rename({table.find(n): n for n in (*saved.layout.time, *saved.layout.series)})
        table.target = table.find(table.target)
        columns = options.columns(table)
        if earlier:
            carry_over(earlier, columns, table)
        settings = _settings(wanted, table)
        state = saved or _new_state(settings, tuple(columns.bounds))
        _check_agreement(settings, tuple(columns.bounds), state)
        for name in state.layout.time:
            table.expect(name)
        if not state.layout.time:
            options.require_no_time_format()
        state.columns, state.reading = columns, reading
        state.layout = replace(
            state.layout,
            is_wide=isinstance(table, MeltedTable),
            date_order=wanted.date_order or state.layout.date_order,
        )
        history = state.layout.read(table, columns, options.out_of_bounds or "error")
    if not state.layout.time:
        refuse_dates(columns)
    check_step_unit(wanted.step, history.times)
    if not len(history) and not saved:
        raise ValueError("the table has no rows")
    return state, history


def read_future(
    file: Path | None, options: TableOptions, state: HorizonState, history: LongTable
) -> LongTable | None:
    """It needs the features that change with time, by the history, which is not yet learned."""
    features = state.model.job.planned_after(history)
    if file is None and features:
        listed = ",".join(map(str, features[:20]))
        raise ValueError(
            f"the column {features[0]!r} is a feature, so its next values are needed: give them "
            f"with --future FILE, name it with --series or --past-features, or use "
            f"--drop {listed!r}"
        )
    if file is None:
        return None
    if state.columns is None or state.layout.is_wide:
        raise ValueError("a wide table has no features, so it takes no --future")
    options = replace(completed(options, state), drop=(), text=(), sheet=None, skip_lines=())
    try:
        with open_table(file, options.layout(list(state.columns.columns))) as table:
            rename_like(state.columns, table, by_position=not table.has_header, only=None)
            columns, needed = options.columns(table), [*state.layout.time, *state.layout.series]
            for name in (*needed, *features):
                table.expect(str(name))
            given = [
                n for n in state.columns.columns if n in table.names and n != state.columns.target
            ]
            carry_over(state.columns, columns, table, [*needed, *given])
            return replace(state.layout).read(table, columns, "skip")
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _settings(wanted: SeriesOptions, table: Table) -> dict[str, Any]:
    """The options that were given, as the model takes them."""
    seasons, step = split_lists(wanted.seasons), wanted.step
    if not all(map(str.isdecimal, seasons)):
        raise ValueError(
            f"--seasons takes numbers of steps, as in 7,365, not {','.join(seasons)!r}"
        )
    settings = vars(wanted) | {
        "time": find_all(wanted.time, table),
        "series": find_all(wanted.series, table),
        "seasons": sorted({*map(int, seasons)} - {1}) if seasons else None,
        "step": int(step) if step and step.isdecimal() else step,
        "past_features": find_all(wanted.past_features, table),
        **read_knowledge(wanted.holidays, wanted.pretrained, wanted.date_order),
        "wide": None,
        "date_order": None,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _new_state(settings: dict[str, Any], bounds: Any) -> HorizonState:
    if "horizon" not in settings:
        raise ValueError("say how many steps to forecast with --horizon")
    layout = SeriesLayout(settings.get("time", ()), settings.get("series", ()))
    model = HorizonForecaster(
        settings["horizon"],
        bounds,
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


def _check_agreement(settings: dict[str, Any], bounds: Any, state: HorizonState) -> None:
    model, layout = state.model, state.layout
    held = {
        "time": layout.time or None,
        "series": layout.series or None,
        "bounds": tuple(model.label_range),
        "level": model.confidence_level,
        "past_features": model.job.panel.roles.past or None,
        **knowledge_of(model),
    }
    for name, value in (settings | {"bounds": bounds}).items():
        before = held[name] if name in held else getattr(model, name)
        if value != before and not (name == "step" and value == model.found_step):
            raise ValueError(
                f"{spelled(name, value)} contradicts the state, which has {spelled(name, before)}"
            )
