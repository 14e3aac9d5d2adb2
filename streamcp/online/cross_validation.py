"""How a forecaster would have done from past origins, beside the seasonal naive forecast."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp._progress import with_progress
from streamcp.data.times import YEAR, Duration
from streamcp.forecasting.panel.scores.validation import ScoredColumns, Validation, scores
from streamcp.online.arguments import whole_number
from streamcp.online.charts import quantile_columns
from streamcp.online.frame_style import FrameStyle
from streamcp.online.frames import read_frame
from streamcp.online.outlook import Outlook

if TYPE_CHECKING:
    from streamcp.online.forecaster import ConformalForecaster

_SCORED = "horizon", "forecast", "lower", "upper", "label", "baseline", "scale"


def cross_validate(
    model: "ConformalForecaster",
    frame: Any,
    labels: Any,
    windows: int = 10,
    every: Any = 1,
    quantiles: Sequence[float] = (),
    *,
    progress: bool | None = None,
) -> Any:
    """Forecast from several past origins, each with only the rows up to it. It works on a clone.

    Args:
        model: gives the arguments. It is left as it is.
        frame, labels: as `learn_many` takes them. Features count as known ahead.
        windows: how many origins. The last leaves a whole horizon before the table ends.
        every: how far apart two origins lie, in steps or as a duration such as "1w". Under the
            horizon, the windows overlap.
        quantiles: the levels of further columns, such as `q0.1`.
        progress: whether to show a bar; by default, on a terminal or in a notebook.

    Returns:
        The columns of `Outlook.to_frame` for each forecast that has a label, with `label`, the
        seasonal naive `baseline`, and `scale`, the series' mean absolute change over a season.
    """
    table, style = model.read(frame, labels)
    validation = Validation(
        model.panel.settings, table, whole_number(windows, "windows", least=1), as_spacing(every)
    )
    outlook, columns = validated(validation, style, quantiles, progress)
    validation.foreknown()
    return outlook.frame_of(columns)


def validated(
    validation: Validation,
    style: FrameStyle,
    quantiles: Sequence[float],
    progress: bool | None,
    on_window: Callable[[Outlook, np.ndarray], None] | None = None,
) -> tuple[Outlook, ScoredColumns]:
    """The last outlook, and the columns of all, which start as `Outlook.placed_columns` does.

    Args:
        on_window: is given each origin's outlook as it is issued, and the labels of its rows.
    """
    panel = validation.panel
    parts = []
    for ahead, known in with_progress(validation, "Validating", validation.n_windows, progress):
        outlook = Outlook(ahead, panel, panel.roles, style)
        parts.append(outlook.placed_columns(quantiles) | known)
        if on_window:
            on_window(outlook, known["label"])
    return outlook, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def as_spacing(every: Any) -> int | float:
    """A number of steps as a whole number, or a duration in seconds."""
    if isinstance(every, Real) and not isinstance(every, np.timedelta64):
        return whole_number(every, "every", least=1)
    months, seconds = Duration.of(every)
    return float(months * YEAR / 12 + seconds)


def score(table: Any, by: Hashable | list[Hashable] = None) -> Any:
    """The scores of a table from `cross_validate`: of all its rows, or by some of its columns.

    They are `n`, `coverage`, `width`, `bias` (forecast less label), `mae`, `wape`, `mase` and
    `pinball`, and the last five again for the baseline, as in `baseline_mae`.
    """
    frame, names = read_frame(table), by if isinstance(by, list) else [by] * (by is not None)
    for name in (*_SCORED, *names):
        if name not in frame.columns:
            raise ValueError(f"the table lacks the column {name!r}: is it from cross_validate?")
    frame = frame.filter(~frame["label"].is_null())
    frame, levels = frame.sort(names) if names else frame, quantile_columns(frame.columns)
    groups = factorised(frame.select(names).rows() if names else [()] * len(frame))[1]
    columns = {name: np.asarray(frame[name].to_numpy(), np.float64) for name in (*_SCORED, *levels)}
    firsts = nw.maybe_reset_index(frame[np.unique(groups, return_index=True)[1]])
    found: dict[Any, Any] = {name: firsts[name] for name in names} | scores(columns, levels, groups)
    return nw.from_dict(found, backend=frame.implementation).to_native()
