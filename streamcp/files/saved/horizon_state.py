"""The state of `streamcp forecast`: its model, and how its tables are read."""

from dataclasses import dataclass
from pathlib import Path

from streamcp._fields import Fields
from streamcp.files.saved.models import Document, document_bytes
from streamcp.files.saved.replacing import replace_file
from streamcp.files.sources.form import TableForm
from streamcp.online.forecaster import HorizonForecaster


@dataclass
class HorizonState:
    """A model that a program saved has no columns, until the command has read a table for it."""

    model: HorizonForecaster
    form: TableForm

    @classmethod
    def of(cls, document: Document) -> "HorizonState":
        model = document["model"]
        if "form" in document:
            return cls(model, Fields(document).get("form", TableForm))
        time = () if model.time is None else (model.time,)
        is_dated = model.job.timetable.is_dated
        return cls(model, TableForm(time, model.roles.key_columns, is_dated=is_dated))

    def write(self, path: Path) -> None:
        replace_file(path, document_bytes(vars(self)))
