"""Where a job has got to: the model, its ledger, the labels it awaits, and how rows are read."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from streamcp._fields import Fields
from streamcp.data.times import Duration
from streamcp.files.saved.horizon_state import HorizonState
from streamcp.files.saved.models import Document, document_bytes, read_document
from streamcp.files.saved.replacing import replace_file
from streamcp.files.sources.form import TableForm
from streamcp.job.intake import Intake
from streamcp.job.ledger import Ledger
from streamcp.job.replay import Period
from streamcp.job.schedule import Schedule
from streamcp.online.forecaster import HorizonForecaster

if TYPE_CHECKING:
    from streamcp.online.batches import BatchRegressor

SECONDS_BETWEEN_SAVES = 2.0
MAX_SHARE_OF_TIME = 0.03


@dataclass
class State:
    """A model that a program saved has no columns, until `predict` has read a table for it."""

    intake: Intake
    form: TableForm

    @property
    def ledger(self) -> Ledger:
        return self.intake.ledger

    @property
    def model(self) -> "BatchRegressor":
        return cast("BatchRegressor", self.ledger.model)

    @property
    def timing(self) -> tuple[Duration | None, Duration | int]:
        """The period, and the delay as a duration or in rows."""
        schedule = self.intake.replay.schedule
        return schedule if self.ledger.book.is_timed else (None, int(schedule.delay.seconds))

    @classmethod
    def new(
        cls,
        model: "BatchRegressor",
        form: TableForm,
        every: Duration | None = None,
        delay: Duration | int | None = None,
        ledger: Ledger | None = None,
    ) -> "State":
        ledger = ledger or Ledger.new(model, has_ids=bool(form.id_columns))
        if ledger.book.is_timed:
            schedule = Schedule(every, delay if isinstance(delay, Duration) else Duration())
        else:
            schedule = Schedule.in_rows(1, delay if isinstance(delay, int) else 0)
        return cls(Intake(ledger, schedule), form)


def read_any_state(path: Path) -> State | HorizonState:
    state = read_document(path, _state)
    if not isinstance(state, State | HorizonState):
        kind = type(state).__name__
        raise ValueError(f"{path} holds a {kind}, but a state needs a conformal regressor")
    return state


def read_state(path: Path) -> State:
    if not isinstance(state := read_any_state(path), State):
        raise ValueError(f"{path} is a state of `streamcp forecast`, which also learns its labels")
    return state


def read_horizon_state(path: Path) -> HorizonState:
    if not isinstance(state := read_any_state(path), HorizonState):
        raise ValueError(f"{path} is a state of `streamcp predict`: give `forecast` one of its own")
    return state


def write_state(state: State, path: Path) -> None:
    replay = state.intake.replay
    every, delay = replay.schedule
    document = {
        "model": state.model,
        "ledger": state.ledger,
        "replay": {
            "every": every and tuple(every),
            "delay": tuple(delay),
            "waiting": list(replay.waiting),
            "now": replay.now,
        },
        "form": state.form,
    }
    replace_file(path, document_bytes(document))


class Saver:
    """Saves a changed state every few seconds, less often if it is large, or when told to."""

    def __init__(self, state: State, path: Path | None) -> None:
        self._state, self._path, self._is_behind = state, path, True
        size = path.stat().st_size if path and path.exists() else 0
        self._due = time.monotonic() + max(SECONDS_BETWEEN_SAVES, size / 4e6)

    def note_change(self, *, may_save: bool = True) -> None:
        self._is_behind = True
        if may_save and self._path and time.monotonic() >= self._due:
            self.save()

    def save(self, *, even_unchanged: bool = False) -> None:
        if self._path and (self._is_behind or even_unchanged):
            start = time.monotonic()
            write_state(self._state, self._path)
            spent, self._is_behind = time.monotonic() - start, False
            self._due = start + max(SECONDS_BETWEEN_SAVES, spent / MAX_SHARE_OF_TIME)


def _state(document: Document) -> Any:
    """Or whatever else the file holds."""
    fields, model = Fields(document), document["model"]
    if isinstance(model, HorizonForecaster):
        return HorizonState.of(document)
    from streamcp.online.batches import BatchRegressor  # It needs river, which is slow to import.

    if not isinstance(model, BatchRegressor):
        return model
    if "replay" not in document:
        time, series = cast(tuple[Any, Any], model.roles[:2])
        form = TableForm(() if time is None else (time,), () if series is None else (series,))
        return State.new(model, form)
    replay, ledger = Fields(document["replay"]), fields.get("ledger", Ledger).kept_for(model)
    schedule = Schedule(replay["every"] and Duration(*replay["every"]), Duration(*replay["delay"]))
    intake = Intake(ledger, schedule, replay.each("waiting", Period), replay.get("now", float))
    return State(intake, fields.get("form", TableForm))
