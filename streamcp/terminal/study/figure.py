"""The paper's Figure 1, the p-value of each stage for one example: as bars, or as an image."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.bar import Bar
from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Study
from streamcp.terminal.study.scale import Scale
from streamcp.terminal.study.tables import heading

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_STAGES_SHOWN = 26


@group()
def chart(study: Study, scale: Scale) -> Iterator[RenderableType]:
    """A bar for each stage. Of many stages, evenly spaced ones and the true one are shown."""
    result = study.kernels[-1]
    subject = result.subject
    yield heading(f"Figure 1. P-values of a typical test example under {result.kernel}")
    bars = Table.grid(padding=(0, 1))
    bars.add_column(max_width=26, overflow="fold")
    shown = _shown(study.stages)
    for stage, p_value in zip(study.stages, subject.p_values, strict=True):
        is_true = stage == subject.label
        if is_true or stage in shown:
            colour = "cyan" if stage in subject.sets[0] else "bright_black"
            bar = Bar(1, 0, p_value, width=40, color=colour)
            bars.add_row(scale.caption(stage), f"{p_value:.2f}", bar, "true" if is_true else "")
    yield bars
    yield Text(f"True label: {scale.caption(subject.label)}")
    yield from map(Text, _sets(study, scale))


def draw(figure: Figure, study: Study, scale: Scale, source: str) -> None:
    result = study.kernels[-1]
    subject = result.subject
    axes = figure.subplots()
    truth = f"True label: {scale.caption(subject.label)}"
    axes.plot(study.stages, subject.p_values, marker="o", markersize=4, color="black")
    axes.axvline(subject.label, color="C3", zorder=1, label=truth)
    for n, caption in enumerate(_sets(study, scale)):
        height = 1 - study.confidence_levels[n]
        dashes = ("--", "-.", ":")[n % 3]
        axes.axhline(height, color=f"C{n}", linestyle=dashes, linewidth=1, zorder=1, label=caption)
    ticks = _shown(study.stages)
    axes.set_xticks(
        ticks, map(scale.caption, ticks), rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set(xlabel=printable(scale.target), ylabel="p-value", ylim=(-0.03, 1.03))
    axes.set_title(f"A typical test example under {result.kernel}: {printable(source)}")
    figure.legend(loc="outside lower center", ncols=1 if scale.names else 2, frameon=False)


def _shown(stages: list[float]) -> list[float]:
    return stages[:: -(-len(stages) // MAX_STAGES_SHOWN)]


def _sets(study: Study, scale: Scale) -> Iterator[str]:
    for level, members in zip(study.confidence_levels, study.kernels[-1].subject.sets, strict=True):
        yield f"Set at {1 - level:.0%} significance: {scale.spell_set(members, study.stages)}"
