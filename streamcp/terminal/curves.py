"""Curves in an image, drawn so that none hides another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dvp<>h"
_MAX_LINEAR_CAPITAL = 50


def line_style(position: int, n_curves: int) -> dict[str, Any]:
    """Each curve is thinner than those under it, and has dashes and marks of its own."""
    return {
        "color": f"C{position % 10}",
        "linestyle": _DASHES[position % len(_DASHES)],
        "linewidth": 1.1 + min(0.8, 3 / n_curves) * (n_curves - 1 - position),
        "marker": _MARKERS[position % len(_MARKERS)],
    }


def scale_capital(axes: Axes, start: float = 1.0) -> None:
    """Choose the scale of the capital's axis, once the curves are drawn.

    On a linear scale, a capital that compounds would flatten all the others.
    """
    least, greatest = axes.dataLim.intervaly
    if max(-least, greatest) > _MAX_LINEAR_CAPITAL:
        if least > 0:
            axes.set_yscale("log")
        else:  # The linear part between -1 and 1 is widened, or its ticks would collide.
            axes.set_yscale("symlog", linthresh=1, linscale=1.5)
        axes.autoscale()
    axes.axhline(start, color="grey", linewidth=0.6, linestyle="--", zorder=0)
