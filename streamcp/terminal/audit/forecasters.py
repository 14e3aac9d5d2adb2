"""A table that holds the forecasts of several forecasters, whom one verdict would mix up."""

from collections.abc import Iterable

from streamcp.files.sources.cells import fold
from streamcp.terminal.audit.records import Record

_NAMES = "model", "model id", "model name", "forecaster", "method"
N_COMPARED = 1000  # Labels.


class ForecasterWatch:
    """Refuses a second name in any of these columns that is called as forecasters' columns are.

    Args:
        placing: the columns of our own output that say which label a row is about. One of them
            names series, such as a car's model, if its names have different labels at one time.
    """

    def __init__(self, names: Iterable[str], placing: list[str]) -> None:
        self._columns = [_Column(name, placing) for name in names if fold(name) in _NAMES]

    def see(self, record: Record) -> None:
        for column in self._columns:
            column.see(record)

    def conclude(self) -> None:
        for column in self._columns:
            if column.fault and not column.names_series:
                raise column.fault


class _Column:
    def __init__(self, name: str, placing: list[str]) -> None:
        self.fault: ValueError | None = None
        self.names_series = False
        self._name = name
        self._first = ""
        self._others = [other for other in placing if other != name] if name in placing else []
        self._labels: dict[tuple[str, ...], tuple[str, str]] = {}

    def see(self, record: Record) -> None:
        forecaster = record.cells.get(self._name, "")
        if self.names_series or not fold(forecaster):
            return
        self._first = self._first or forecaster
        if not self.fault and fold(forecaster) != fold(self._first):
            self.fault = record.fault(
                self._name,
                f"{self._first!r:.40} and {forecaster!r:.40} seem to be two forecasters: audit the "
                "rows of each in a table of their own. If the column names no forecaster, "
                "give it to --features or --drop",
            )
        if self._others:
            self._compare_labels(record, fold(forecaster))
        elif self.fault:
            raise self.fault

    def _compare_labels(self, record: Record, forecaster: str) -> None:
        place = tuple(record.cells.get(other, "") for other in self._others)
        # One run may write 3 where another writes 3.0.
        label = record.cells.get("label", "").removesuffix(".0")
        if not label:
            return
        if place in self._labels:
            earlier_forecaster, earlier_label = self._labels[place]
            self.names_series = forecaster != earlier_forecaster and label != earlier_label
        elif len(self._labels) < N_COMPARED:
            self._labels[place] = forecaster, label
