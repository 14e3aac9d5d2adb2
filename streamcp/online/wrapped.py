"""A river regressor as an expert."""

import math
from typing import Any

from river import base

from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context
from streamcp.forecasting.experts.outside import WrappedRegressor
from streamcp.online.keywords import Keywords, check_keywords, taken, takes
from streamcp.online.regressor import RoundRegressor


class RiverExpert(WrappedRegressor):
    """Shows the regressor each row unchanged, with the keywords that each of its methods takes.

    One of our own, alone or as the last step of a pipeline, is also told the round's id.
    """

    def __init__(self, regressor: Any, bounds: LabelRange) -> None:
        if not callable(getattr(regressor, "predict_one", None)):
            raise TypeError(f"expected a river regressor, not {regressor!r:.60}")
        self.regressor = regressor
        self._bounds = bounds
        last = base.unwrap_estimator(regressor)
        self.ours: Any = last if isinstance(last, RoundRegressor) else None
        if self.ours is not None:
            self.ours.is_wrapped = True

    def predict(self, context: Context) -> tuple[float, None]:
        keywords = self._keywords(context, "predict_one")
        return self._usable(self.regressor.predict_one(context.row, **keywords)), None

    def peek(self, context: Context) -> float:
        if self.ours is None:
            return self.predict(context)[0]
        keywords = context.keywords if self.ours is self.regressor else {}
        return self._usable(self.ours.peek(self.inner_row(context.row), **keywords).forecast)

    def update(self, context: Context, memo: None, label: float) -> None:
        """As in river's own loops, a regressor that takes no weights learns without them."""
        keywords = self._keywords(context, "learn_one")
        if context.weight != 1 and takes(self.regressor.learn_one, "w"):
            keywords = keywords | {"w": context.weight}
        if context.weight or self.ours is self.regressor:
            self.regressor.learn_one(context.row, label, **keywords)
        elif self.ours is not None:  # Its round ends, but the steps before it learn nothing.
            self.ours.learn_one(self.inner_row(context.row), label, id=keywords["id"], w=0.0)

    def inner_row(self, row: Row) -> Row:
        """The row as it reaches our own model."""
        return row if self.ours is self.regressor else self.regressor.transform_one(row)

    def check(self, keywords: Keywords) -> None:
        if self.ours is self.regressor:
            self.ours.check_keywords(keywords)
        else:
            check_keywords(keywords, self.regressor, "predict_one")

    def _keywords(self, context: Context, method: str) -> Keywords:
        keywords = context.keywords and taken(context.keywords, getattr(self.regressor, method))
        if self.ours is None:
            return keywords
        if context.id is None and self.ours is not self.regressor:
            # Steps that learn change the row between its forecast and its label.
            return keywords | {"id": frozenset(context.cells.items())}
        return keywords | {"id": context.id}

    def _usable(self, prediction: Any) -> float:
        """The prediction cut to the bounds, or their first guess if it is no number."""
        forecast = math.nan if prediction is None else self._bounds.clip(float(prediction))
        return forecast if math.isfinite(forecast) else self._bounds.first_guess
