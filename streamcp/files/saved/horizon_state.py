"""The state of `streamcp forecast`: its model, and how its tables are read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamcp._fields import Fields
from streamcp.files.saved.models import Document, document_bytes
from streamcp.files.saved.replacing import replace_file
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.long_tables import SeriesLayout
from streamcp.online.forecaster import HorizonForecaster


@dataclass
class HorizonState:
    """A model that a program saved has no columns, until the command has read a table for it.

    Attributes:
        reading: the options for the table that `columns` does not hold.
    """

    model: HorizonForecaster
    layout: SeriesLayout
    columns: Columns | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, document: Document) -> "HorizonState":
        fields, model = Fields(document), document["model"]
        if "layout" in document:
            parts = fields.get("layout", SeriesLayout), fields.optional("columns", Columns)
            return cls(model, *parts, fields.get("reading", dict))
        time = () if model.time is None else (model.time,)
        is_dated = model.job.timetable.is_dated
        return cls(model, SeriesLayout(time, model.roles.key_columns, is_dated=is_dated))

    def write(self, path: Path) -> None:
        replace_file(path, document_bytes(vars(self)))
