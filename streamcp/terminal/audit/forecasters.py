"""A table that holds the forecasts of several forecasters, whom one verdict would mix up."""

from collections.abc import Iterable

from streamcp.files.sources.cells import fold
from streamcp.files.sources.table import Record

_NAMES = "model", "model id", "model name", "forecaster", "method"


class ForecasterWatch:
    """Refuses a second name in any of these columns that is called as forecasters' columns are."""

    def __init__(self, names: Iterable[str]) -> None:
        self._first = {name: "" for name in names if fold(name) in _NAMES}

    def see(self, record: Record) -> None:
        for name, first in self._first.items():
            forecaster = record.cells.get(name, "")
            if not fold(first):
                self._first[name] = forecaster
            elif fold(forecaster) not in ("", fold(first)):
                raise record.fault(
                    name,
                    f"{first!r:.40} and {forecaster!r:.40} seem to be two forecasters: audit the "
                    "rows of each in a table of their own. If the column names no forecaster, "
                    "give it to --features or --drop",
                )
