"""Pictures of a frame of predictions, as `backtest` and `to_frame` give. They need matplotlib."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.online.frames import read_column, read_frame
from streamcp.uncertainty.batch import PredictionBatch
from streamcp.uncertainty.plotting import COLOUR, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FAN = (0.05, 0.15, 0.25, 0.35, 0.65, 0.75, 0.85, 0.95)
LEAST_DRAWN = 0.01  # A part gets a bar if it reaches this share of the largest.
PART_COLOURS = "C0", "C1", "C2", "C3", "C4", "C5", "C9"


def fan_chart(
    table: Any, labels: Any = None, *, times: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """The forecast, and bands between quantiles that pair off from the outside, over the labels.

    Args:
        table: the predictions of one series. Without quantiles, the band is the interval.
        labels: one for each row.
        times: one for each row; by default, the rows are counted.
        ax: matplotlib's axes to draw on; by default, new ones.
    """
    ax = axes_or_new(ax, (9, 3.6))
    frame = read_frame(table)
    x = np.arange(len(frame)) if times is None else np.asarray(times)
    order = np.argsort(x, kind="stable")
    quantiles = {level: column[order] for level, column in _quantiles(frame).items()}
    names = ["forecast"] if len(quantiles) > 1 else ["forecast", "lower", "upper"]
    forecasts = np.column_stack([frame[name].to_numpy() for name in names])[order]
    shown = None if labels is None else _labels(labels, len(x))[order]
    draw_fan(ax, x[order], forecasts, quantiles, shown)
    if times is None:
        ax.set_xlabel("row")
    return legend_above(ax)


def legend_above(ax: "Axes") -> "Axes":
    legend = ax.legend(
        ncols=6, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # A feature's name may have dollar signs.
    return ax


def draw_fan(
    ax: "Axes",
    x: np.ndarray,
    forecasts: Floats,
    quantiles: dict[float, Floats],
    labels: Floats | None,
) -> None:
    """Rows in the order of x. The columns of `forecasts` are the point and the interval's ends."""
    levels = list(quantiles)
    bands = {
        f"{100 * low:g} to {100 * high:g}%": (quantiles[low], quantiles[high])
        for low, high in zip(levels[: len(levels) // 2], levels[::-1], strict=False)
    } or {"interval": (forecasts[:, 1], forecasts[:, 2])}
    for k, (name, (lower, upper)) in enumerate(bands.items()):
        shade = 0.18 + 0.5 * k / len(bands)  # Opaque, so that the legend shows each band's colour.
        colour = tuple((1 - shade * (1 - np.array(COLOUR))).tolist())
        ax.fill_between(x, lower, upper, color=colour, lw=0, label=name)
    ax.plot(x, forecasts[:, 0], color=COLOUR, lw=1.3, label="forecast")
    if labels is not None:
        ax.plot(x, labels, "k.", markersize=3.5, label="label")
    _fit_time_axis(ax, x)


def _fit_time_axis(ax: "Axes", x: np.ndarray) -> None:
    if x.dtype.kind == "M" or (len(x) and hasattr(x[0], "isoformat")):
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.margins(x=0)


def draw_outlook(
    ax: "Axes",
    past: np.ndarray,
    labels: Floats,
    ahead: np.ndarray,
    predictions: PredictionBatch,
    later: Floats | None = None,
) -> None:
    """A series' labels, and the fan of its next steps, which opens from the last of them.

    Args:
        later: the labels that came for those steps, if they are known.
    """
    table = predictions.table(np.array(FAN))
    if len(labels):
        table = np.vstack([np.full(table.shape[1], labels[-1]), table])
    ax.plot(past, labels, "k.-", lw=0.8, markersize=3, label="history")
    quantiles = dict(zip(FAN, table[:, 3:].T, strict=True))
    draw_fan(ax, np.append(past[-1:], ahead), table[:, :3], quantiles, None)
    if later is not None:
        ax.plot(ahead, later, ".", color="C3", markersize=5, label="label that came")


def draw_parts(ax: "Axes", x: np.ndarray, forecasts: Floats, parts: dict[Any, Floats]) -> None:
    """The level as a line, with a bar above or below it for each other part that matters."""
    level, *_ = parts.values()
    sizes = {name: np.abs(parts[name]).max() for name in list(parts)[1:]}
    least = LEAST_DRAWN * max(sizes.values())
    drawn = [name for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] > least]
    # Where there are colours for all, a part has the same one in every series.
    coloured = list(sizes) if len(sizes) <= len(PART_COLOURS) else drawn
    pairs = zip(coloured, PART_COLOURS, strict=False)
    bars = [(name, colour, parts[name]) for name, colour in pairs if name in drawn]
    if rest := drawn[len(bars) :]:
        bars.append(("the rest", "0.7", np.sum([parts[name] for name in rest], axis=0)))
    gap = np.diff(x).min() if len(x) > 1 else 1
    tops = bottoms = level
    for name, colour, part in bars:
        starts = np.where(part > 0, tops, bottoms)
        label = f" {printable(name):.30}"  # A legend leaves out a label that starts with `_`.
        ax.bar(x, part, 0.8 * gap, starts, color=colour, lw=0, label=label)
        tops = tops + part.clip(0)
        bottoms = bottoms + part.clip(max=0)
    steps = np.repeat(x, 2) + np.tile([-0.5 * gap, 0.5 * gap], len(x))
    ax.plot(steps, level.repeat(2), color="0.35", lw=1, ls="--", label="level")
    ax.plot(x, forecasts, "k.-", lw=1, markersize=5, label="forecast")
    ax.use_sticky_edges = False
    _fit_time_axis(ax, x)


def calibration_plot(table: Any, labels: Any, *, ax: "Axes | None" = None) -> "Axes":
    """For each quantile, the share of the labels below it, which should be its level.

    Labels that tie with a quantile make that share a range, which is drawn as a bar.
    """
    frame = read_frame(table)
    quantiles = _quantiles(frame)
    y = _labels(labels, len(frame))
    if not quantiles:
        raise ValueError(
            "the table has no quantiles: ask for some, as in quantiles=[0.1, 0.5, 0.9]"
        )
    is_known = ~np.isnan(y)
    levels = list(quantiles)
    below = np.array([np.mean((y < column)[is_known]) for column in quantiles.values()])
    at_most = np.array([np.mean((y <= column)[is_known]) for column in quantiles.values()])
    ax = axes_or_new(ax, (4.4, 4.4))
    ax.plot([0, 1], [0, 1], "k--", lw=0.8, label="calibrated")
    ax.vlines(levels, below, at_most, colors=[COLOUR], lw=3, alpha=0.4)
    ax.plot(
        levels,
        np.clip(levels, below, at_most),
        "o-",
        color=COLOUR,
        label=f"{is_known.sum():,} labels",
    )
    ax.set(
        xlabel="level of the quantile", ylabel="share of labels below it", xlim=(0, 1), ylim=(0, 1)
    )
    ax.legend(loc="upper left", frameon=False)
    return ax


def quantile_columns(names: Iterable[Any]) -> dict[str, float]:
    """Those that are named as quantiles are, with their levels in rising order."""
    found = {n: float(n[1:]) for n in names if re.fullmatch(r"q(0\.\d+|\de-\d+)", str(n))}
    return dict(sorted(found.items(), key=lambda item: item[1]))


def _quantiles(frame: Any) -> dict[float, Floats]:
    return {
        level: frame[name].to_numpy() for name, level in quantile_columns(frame.columns).items()
    }


def _labels(labels: Any, n_rows: int) -> Floats:
    return read_column(np.asarray(labels, np.float64), n_rows, "labels")
