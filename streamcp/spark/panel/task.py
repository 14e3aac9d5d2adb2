"""What Spark runs for each group."""

import re
import warnings
from typing import NamedTuple

import pyarrow as pa

from streamcp.online import ConformalForecaster
from streamcp.spark.faults import cause
from streamcp.spark.panel.forecasts import ForecastTable
from streamcp.spark.panel.inputs import PanelInput

NUMBERED_ROW = re.compile(r"(?<![\w'\"])row (\d+)(?: of the batch)?")


class GroupTask(NamedTuple):
    """All that a worker needs, which Spark pickles and sends to it."""

    model: ConformalForecaster
    target: str
    history: PanelInput
    future: PanelInput | None
    table: ForecastTable

    def run(self, past: pa.Table, ahead: pa.Table | None = None) -> pa.Table:
        """Whatever goes wrong, even in a user's own expert, is the error of this group alone."""
        given = [self.history.named(past), *([self.future.named(ahead)] if self.future else [])]
        model = self.model.clone()
        rows = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                model.learn_many(rows := self.history.for_model(given[0]), self.target)
                rows = self.future.for_model(given[1]) if self.future else None
                forecasts = model.forecast_distribution(rows).to_frame(self.table.levels.tolist())
                return self.table.answered(given[0], forecasts, _joined(caught))
            except Exception as fault:
                return self.table.refused(given, _joined(caught), self._placed(cause(fault), rows))

    def _placed(self, message: str, rows: pa.Table | None) -> str:
        """The model names a row by its position, which means nothing in a DataFrame."""

        def place(match: re.Match[str]) -> str:
            if rows is None or (i := int(match[1])) >= len(rows):
                return match[0]
            fields = (*self.history.series, self.history.time)
            try:
                cells = [f"{field.name}={rows[field.name][i].as_py()}" for field in fields]
            except (ValueError, OverflowError):  # Broken text, or a year that Python cannot hold.
                return "a row"
            return f"the row ({', '.join(cells)})"

        return NUMBERED_ROW.sub(place, message)


def _joined(caught: list[warnings.WarningMessage]) -> str | None:
    return "\n".join(dict.fromkeys(str(warning.message) for warning in caught)) or None
