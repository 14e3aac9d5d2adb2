"""What a command puts on the screen for one scene. `Screen` lays it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text


class Tile(NamedTuple):
    """A panel, which is made only if it is on show.

    Attributes:
        width: the fewest columns that it needs, and its share of a wider row.
    """

    make: Callable[[], RenderableType]
    width: int


class Phase(NamedTuple):
    """A part of the run. It has a bar of progress if it has a total."""

    name: str
    n_done: int = 0
    total: int = 0


class Feature(NamedTuple):
    """A feature of the row on show. Where not all fit, those of the greatest weight show."""

    name: str
    value: str
    weight: float = 0.0


class Action(NamedTuple):
    """A key of the page's own. It changes what is on show, and makes no move."""

    key: str
    meaning: str
    act: Callable[[], None]


@dataclass(frozen=True, kw_only=True)
class Page:
    """One scene in words and panels.

    Attributes:
        heading: gives the top line, for a window of that width.
        current_phase: the position of the phase that is under way.
        sentence: what the last event means.
        main: the panels of the first row, which stays in view.
        others: further panels, the most important first. The key `v` brings those that do not fit.
        features: those of the row on show, or None for a page with no line for them.
        features_name: what that line starts with.
        conclusion: a panel of text, which goes under the others at its full height.
        landmark: what the key `s` jumps to, if anything.
        actions: further keys.
    """

    heading: Callable[[int], Text]
    phases: Sequence[Phase]
    current_phase: int = 0
    sentence: str
    main: Sequence[Tile]
    others: Sequence[Tile] = ()
    features: Sequence[Feature] | None = None
    features_name: str = "x"
    conclusion: RenderableType | None = None
    landmark: str = ""
    actions: Sequence[Action] = ()
