"""A table, opened for a state that exists or is made for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from streamcp.data.table import Table
from streamcp.data.times import Duration
from streamcp.files.saved.state import State
from streamcp.files.sources.batch import Batch
from streamcp.files.sources.reader import Purpose, TableReader
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.replay.duplicates import Duplicates
from streamcp.forecasting.panel.replay.likeness import Likeness
from streamcp.forecasting.panel.replay.schedule import Schedule
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.options import (
    DEFAULT_MODEL,
    DEFAULT_ROWS,
    ModelOptions,
    RowOptions,
    StepOptions,
)
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.job.settings import (
    Settings,
    check_agreement,
    contradiction,
    new_forecaster,
    new_regressor,
    read_settings,
)
from streamcp.terminal.options import TableOptions


class Opened(NamedTuple):
    """Nothing has been learned or written yet."""

    state: State
    reader: TableReader
    settings: Settings


@contextmanager
def open_for_job(
    file: Path,
    purpose: Purpose,
    saved: State | None,
    table: TableOptions,
    keys: KeyOptions,
    model: ModelOptions = DEFAULT_MODEL,
    further: RowOptions | StepOptions = DEFAULT_ROWS,
) -> Iterator[Opened]:
    """The options that were given must agree with a saved state, which supplies the others."""
    form, bounds = (saved.form, bounds_of(saved)) if saved else (None, None)
    with open_reader(file, table, keys, form, bounds=bounds, purpose=purpose) as reader:
        settings = read_settings(reader, model, further, keys.date_order)
        new = new_forecaster if isinstance(further, StepOptions) else new_regressor
        state = saved or new(settings, reader)
        check_agreement(settings, state)
        if purpose == "rows" and state.form.columns is None:  # `learn` leaves the schedule open.
            state.is_started = False
        state.form = reader.form
        roles = state.job.model.roles
        group = None if roles.group_by is None else str(roles.group_by)
        named = [*roles.forecasts, *(roles.past if table.features else ())]
        reader.claim(group, map(str, named))
        yield Opened(state, reader, settings)


def bounds_of(state: State) -> tuple[float, float]:
    low, high = state.arguments["bounds"]
    return low, high


def start(state: State, settings: Settings, rows: Table | None = None) -> None:
    """Settle the job's schedule, or check the options against it. `rows` can show the step."""
    every = settings.get("every")
    delay = settings.get("delay")
    if state.job.is_timed:
        if delay and isinstance(delay, int):
            raise ValueError(f"with --time, --delay needs a unit, as in {delay}d or {delay}h")
        every = _steps_as_duration(every, rows) if isinstance(every, int) else every
        schedule = Schedule(every, delay or Duration())
    else:
        for name, value in (("every", every), ("delay", delay)):
            if isinstance(value, Duration):
                raise ValueError(f"--{name} {value} needs --time: without it, --{name} counts rows")
        schedule = Schedule.in_rows(every or 1, delay or 0)
        if (delay or 0) + (every or 1) + 1 > (n_open := state.job.model.forecasts.capacity):
            raise ValueError(f"the saved model can keep only {n_open} rounds open")
    if not state.is_started:
        state.start(schedule)
    for name, given, held in zip(
        schedule._fields, schedule, state.job.replay.schedule, strict=True
    ):
        if name in settings and given != held:
            is_counted = held is not None and not (state.job.is_timed and any(held))
            raise contradiction(
                name, settings[name], int(held.seconds) if held and is_counted else held
            )
    has_steps = state.job.panel and state.job.panel.settings.is_on_steps
    if state.job.is_timed and not (state.form.id or has_steps):
        state.job.duplicates = state.job.duplicates or Duplicates(state.job.recall.member)


def likeness_of(batch: Batch, i: int, state: State) -> Likeness | None:
    """None for a row that has an id."""
    if batch.table.ids is not None:
        return None
    return Likeness(batch.table.row(i, state.job.model.roles), *batch.marks(i))


def _steps_as_duration(n_steps: int, rows: Table | None) -> Duration:
    step = rows and Axis(is_dated=rows.is_dated).with_step_of(rows.codes, rows.times).step
    if not step or str(step) == "1b":
        raise ValueError(
            f"this table shows no step to count, so give --every a unit, as in {n_steps}d"
        )
    return Duration(n_steps * step.months) if step.months else Duration(0, n_steps * step.seconds)
