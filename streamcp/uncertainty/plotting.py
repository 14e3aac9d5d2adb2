"""What every picture of a prediction starts from."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOUR = (0.09, 0.36, 0.66)


def axes_or_new(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    if ax is not None:
        return ax
    if find_spec("matplotlib") is None:
        raise ImportError("a picture needs matplotlib: install streamcp's `plot` extra")
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
