"""How a forecaster would have done from past origins, beside the seasonal naive forecast."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp._progress import with_progress
from streamcp.data.times import YEAR, Duration
from streamcp.forecasting.panel.scores.validation import ScoredColumns, Validation, scores
from streamcp.forecasting.panel.totals.ahead import Over
from streamcp.forecasting.panel.totals.members import NoTotalError
from streamcp.forecasting.panel.totals.periods import check_over
from streamcp.forecasting.panel.totals.windows import known_totals, with_all_steps
from streamcp.online.arguments import whole_number
from streamcp.online.charts import quantile_columns
from streamcp.online.frame_style import FrameStyle
from streamcp.online.frames import read_frame
from streamcp.online.grouping import SeriesGroups, as_over
from streamcp.online.outlook import Outlook
from streamcp.online.sheets import Sheet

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
    total_over: Any = None,
    total_by: Hashable | Sequence[Hashable] = None,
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
        total_over, total_by: judge totals in place of the steps, as `Outlook.total` makes them
            from `over` and `by`. A total that lacks one of its labels is left out.
        progress: whether to show a bar; by default, on a terminal or in a notebook.

    Returns:
        The columns of `Outlook.to_frame` for each forecast that has a label, with `label`, the
        seasonal naive `baseline`, and `scale`, the series' mean absolute change over a season.
    """
    table, style = model.read(frame, labels)
    validation = Validation(
        model.panel.settings, table, whole_number(windows, "windows", least=1), as_spacing(every)
    )
    over = as_over(total_over, "total_over")
    found = validated(validation, style, quantiles, progress, over=over, by=total_by)
    validation.foreknown()
    return style.frame(found.placed.with_forecasts(found.columns))


class Validated(NamedTuple):
    """What a validation has judged.

    Attributes:
        last: the outlook of the last origin that has any rows. The rows end with its own.
        placed: the series and the time of each row.
        columns: those of `Outlook.columns`, with `label`, `baseline` and `scale`.
    """

    last: Outlook
    placed: Sheet
    columns: ScoredColumns


def validated(
    validation: Validation,
    style: FrameStyle,
    quantiles: Sequence[float],
    progress: bool | None,
    on_window: Callable[[Outlook, np.ndarray], None] | None = None,
    *,
    over: Over = None,
    by: Any = None,
) -> Validated:
    """Go through the origins, and judge the steps or, with `over` or `by`, their totals.

    Args:
        on_window: is given each origin's steps as they are issued, and the labels of those.
    """
    panel = validation.panel
    SeriesGroups.by(by, panel.roles)  # Mistakes are refused before the work starts.
    check_over(over, panel.memory.axis, panel.mixer.stack.network.reach)
    sheets = []
    windows = []
    for ahead, known in with_progress(validation, "Validating", validation.n_windows, progress):
        outlook = Outlook(ahead, panel, panel.roles, style)
        if on_window:
            on_window(outlook, known["label"])
        if len(ahead) and not (over is None and by is None):
            steps, known = with_all_steps(panel, ahead, known)
            try:
                outlook = Outlook(steps, panel, panel.roles, style).total(over, by)
            except NoTotalError:
                continue
            known = known_totals(panel, outlook.ahead, outlook.basis, known)
            is_labelled = ~np.isnan(known["label"])
            outlook = outlook.part(is_labelled)
            known = {name: column[is_labelled] for name, column in known.items()}
        if len(outlook):
            last = outlook
            sheets.append(outlook.placed)
            windows.append(outlook.columns(quantiles) | known)
    if not windows:
        raise ValueError(
            "no origin has a forecast or a total whose labels have all come: ask for more windows, "
            "or for a longer horizon"
        )
    columns = {name: np.concatenate([window[name] for window in windows]) for name in windows[0]}
    return Validated(last, Sheet.stacked(sheets), columns)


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
    frame = read_frame(table)
    names = by if isinstance(by, list) else [by] * (by is not None)
    for name in (*_SCORED, *names):
        if name not in frame.columns:
            raise ValueError(f"the table lacks the column {name!r}: is it from cross_validate?")
    # Where one of the user's columns has such a name, ours has an underscore after it.
    ours = {name: f"{name}_" if f"{name}_" in frame.columns else name for name in _SCORED}
    frame = frame.filter(~frame[ours["label"]].is_null())
    frame, levels = frame.sort(names) if names else frame, quantile_columns(frame.columns)
    groups = factorised(frame.select(names).rows() if names else [()] * len(frame))[1]
    ours |= {name: name for name in levels}
    columns = {name: np.asarray(frame[ours[name]].to_numpy(), np.float64) for name in ours}
    firsts = nw.maybe_reset_index(frame[np.unique(groups, return_index=True)[1]])
    found: dict[Any, Any] = {name: firsts[name] for name in names} | scores(columns, levels, groups)
    return nw.from_dict(found, backend=frame.implementation).to_native()
