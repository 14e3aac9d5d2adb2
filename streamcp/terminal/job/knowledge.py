"""The options that tell a model of the world: holidays, and a pretrained expert."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamcp.data.holidays import UNNAMED
from streamcp.data.times import as_datetime
from streamcp.files.sources.cells import tidy
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.time_reader import TimeReader
from streamcp.forecasting import Pretrained
from streamcp.online.arguments import saved_holidays
from streamcp.terminal.options import TableOptions, split_lists


def read_knowledge(
    holidays: Sequence[str], pretrained: str | None, date_order: DateOrder | None
) -> dict[str, Any]:
    """As settings. Each is None if its option was not given."""
    names = split_lists(holidays, lambda name: Path(name).exists())
    sources = [_dates(Path(name), date_order) if _is_table(name) else name for name in names]
    try:
        name = pretrained and Pretrained(pretrained).name
    except ImportError as error:
        raise ValueError(str(error)) from None
    return {"holidays": saved_holidays(sources) if sources else None, "pretrained": name}


def as_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    name = settings.get("pretrained")
    return {"holidays": settings.get("holidays"), "experts": name and [Pretrained(name)]}


def knowledge_of(arguments: dict[str, Any]) -> dict[str, Any]:
    """The settings of a model that was made with these arguments."""
    holidays = arguments.get("holidays")
    experts = arguments.get("experts")
    names = [expert.name for expert in experts or () if isinstance(expert, Pretrained)]
    return {
        "holidays": holidays
        and saved_holidays([holidays] if isinstance(holidays, str) else holidays),
        "pretrained": next(iter(names), None),
    }


def _is_table(name: str) -> bool:
    """By its extension. "St. Lucia" and "U.S." have none."""
    return re.search(r"\.\w{2,}$", name) is not None


def _dates(path: Path, date_order: DateOrder | None) -> dict[Any, str]:
    """From a table with a header, whose first column has the dates, and any second their names."""
    try:
        with open_table(path, TableOptions(target="1", bounds=(0, 1)).layout()) as table:
            date, name, *_ = [*table.names, ""]
            if date[:1].isdigit():
                raise ValueError("it needs a header, such as date,name")
            times = TimeReader(TimeForm((date,), date_order=date_order, is_dated=True), table)
            dates = {}
            for block in table:
                faults = Faults(block)
                walls = times.read(block, faults)[:, 0].tolist()
                if faults.first:
                    raise faults.first
                for wall, text in zip(walls, block.column(name).tolist(), strict=True):
                    dates[as_datetime(wall)] = tidy(text) or UNNAMED
            return dates
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
