"""Where a job has got to: its model, the labels that it holds back, and how its tables are read."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamcp._fields import Fields
from streamcp._replacing import replace_file
from streamcp.files.saved.models import Document, document_bytes, read_document
from streamcp.files.saved.schema import Tagged, built, from_plain
from streamcp.files.sources.form import TableForm
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.replay.schedule import Schedule
from streamcp.forecasting.panel.verbs import Verbs

SECONDS_BETWEEN_SAVES = 2.0
MAX_SHARE_OF_TIME = 0.03
FORECASTER, REGRESSOR = "conformal-forecaster", "adaptive-regressor"


@dataclass
class State:
    """Every command takes every state, and a model that a program saved is one too.

    Attributes:
        model: what `load` would give or, for a panel, only that model's fields, since river takes
            longer to import than a series takes to forecast.
        is_started: False until a command has settled the job's ids and schedule.
    """

    model: Any
    job: Job
    form: TableForm
    is_started: bool = True

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that the model was made with."""
        if isinstance(self.model, Tagged):
            return self.model.fields["arguments"]
        return {name: getattr(self.model, name) for name in self.model.argument_names}

    @classmethod
    def of(cls, model: Any, form: TableForm | None = None) -> "State":
        """For a model that no command has used."""
        verbs = _verbs(model, None)
        roles: Any = verbs.roles
        form = form or TableForm(
            time=(roles.time,) * (roles.time is not None), series=roles.key_columns
        )
        return cls(model, Job.new(verbs, Schedule(), has_ids=False), form, is_started=False)

    def start(self, schedule: Schedule) -> None:
        self.job = Job.new(self.job.model, schedule, has_ids=bool(self.form.id_columns))
        self.is_started = True


def panel_model(arguments: dict[str, Any], panel: Panel) -> Tagged:
    """The model that `load` is to make of a panel with these arguments."""
    if panel.settings.is_on_steps:
        return Tagged(FORECASTER, {"arguments": arguments, "panel": panel, "style": None})
    return Tagged(REGRESSOR, {"arguments": arguments, "panel": panel, "unseen": []})


def read_state(path: Path) -> State:
    state = read_document(path, _state)
    if not isinstance(state, State):
        kind = type(state).__name__
        raise ValueError(
            f"{path} holds a {kind}, but a state needs a conformal regressor or forecaster"
        )
    return state


def write_state(state: State, path: Path) -> None:
    document = {"model": state.model, "form": state.form}
    if state.is_started:
        document["job"] = state.job.written()
    if not isinstance(verbs := state.job.model, Panel):
        document["rounds"] = verbs.written()  # type: ignore[attr-defined]
    replace_file(path, document_bytes(document))


class Saver:
    """Saves a changed state every few seconds, less often if it is large, or when told to."""

    def __init__(self, state: State, path: Path | None) -> None:
        self._state = state
        self._path = path
        self._is_behind = True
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
            spent = time.monotonic() - start
            self._is_behind = False
            self._due = start + max(SECONDS_BETWEEN_SAVES, spent / MAX_SHARE_OF_TIME)


def _state(plain: Document) -> Any:
    """Or whatever else the file holds."""
    model = _model(plain.pop("model"))
    fields = Fields(from_plain({"map": plain}))
    if not (isinstance(model, Tagged) or hasattr(model, "rounds")):
        return model
    form = fields.get("form", TableForm) if "form" in fields else None
    if "job" not in fields:
        return State.of(model, form)
    verbs = _verbs(model, Fields(fields.get("rounds", dict)) if "rounds" in fields else None)
    return State(
        model, Job.read(Fields(fields.get("job", dict)), verbs), fields.get("form", TableForm)
    )


def _model(plain: Any) -> Any:
    if not (isinstance(plain, dict) and plain.keys() & {FORECASTER, REGRESSOR}):
        return from_plain(plain)
    ((tag, content),) = plain.items()
    fields = from_plain({"map": content})
    is_bare = isinstance(fields.get("panel"), Panel) and not fields["panel"].settings.has_regressor
    return Tagged(tag, fields) if is_bare else built(tag, fields)


def _verbs(model: Any, rounds: Fields | None) -> Verbs:
    if panel := model.fields["panel"] if isinstance(model, Tagged) else model.panel:
        return panel
    from streamcp.online.row_verbs import RowVerbs  # It needs river, which is slow to import.

    return (RowVerbs(model) if rounds is None else RowVerbs.read(rounds, model)).follow_the_model()
