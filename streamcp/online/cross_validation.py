"""How a forecaster would have done from past origins, beside the seasonal naive forecast."""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp._progress import with_progress
from streamcp.data.long_table import LongTable
from streamcp.job.horizons.validation import Columns, scores, validate
from streamcp.online.arguments import whole_number
from streamcp.online.charts import quantile_columns
from streamcp.online.forecaster import HorizonForecaster
from streamcp.online.frames import read_frame
from streamcp.online.long_frames import FrameStyle
from streamcp.online.outlook import Outlook

_SCORED = "horizon", "forecast", "lower", "upper", "label", "baseline", "scale"


def cross_validate(
    model: HorizonForecaster,
    frame: Any,
    labels: Any,
    windows: int = 10,
    every: int = 1,
    quantiles: Sequence[float] = (),
    *,
    progress: bool | None = None,
) -> Any:
    """Forecast from several past origins, each with only the rows up to it. It works on a clone.

    Args:
        model: gives the arguments. It is left as it is.
        frame, labels: as `learn_many` takes them. Features count as known ahead.
        windows: how many origins. The last leaves a whole horizon before the table ends.
        every: how many steps lie between two origins. Under the horizon, the windows overlap.
        quantiles: the levels of further columns, such as `q0.1`.
        progress: whether to show a bar; by default, on a terminal or in a notebook.

    Returns:
        The columns of `Outlook.to_frame` for each forecast that has a label, with `label`, the
        seasonal naive `baseline`, and `scale`, the series' mean absolute change over a season.
    """
    table, style = model.read(frame, labels)
    outlook, columns = validated(model, table, style, windows, every, quantiles, progress)
    return outlook.frame_of(columns)


def validated(
    model: HorizonForecaster,
    table: LongTable,
    style: FrameStyle,
    windows: int,
    every: int,
    quantiles: Sequence[float],
    progress: bool | None,
) -> tuple[Outlook, Columns]:
    """The last outlook, and the columns of all, which start as `Outlook.placed_columns` does."""
    windows, every = (
        whole_number(windows, "windows", least=1),
        whole_number(every, "every", least=1),
    )
    job = model.fresh_job()
    parts = []
    for ahead, known in with_progress(
        validate(job, table, windows, every), "Validating", windows, progress
    ):
        outlook = Outlook(ahead, job, model.roles, style)
        parts.append(outlook.placed_columns(quantiles) | known)
    return outlook, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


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
