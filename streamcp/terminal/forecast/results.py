"""What a run of `forecast` has to tell: a table, an image and a screen."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamcp.forecasting.panel.scores.validation import Validation
from streamcp.online.cross_validation import as_spacing, validated
from streamcp.online.frame_style import FrameStyle
from streamcp.online.outlook import Outlook, PlanLevel
from streamcp.terminal.forecast import pictures, summary
from streamcp.terminal.forecast.options import PlanOptions
from streamcp.terminal.forecast.output import (
    outlook_sheet,
    plan_decimals,
    plan_sheet,
    rounded_sheet,
    without_last_bits,
)
from streamcp.terminal.forecast.page import page_of_forecasts, page_of_validation
from streamcp.terminal.forecast.run import ForecastRun
from streamcp.terminal.job.attention import Attention
from streamcp.terminal.job.settings import spacing
from streamcp.terminal.watch.events import Audience
from streamcp.terminal.watch.windows import watched_windows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamcp.page.contents import Contents


class ForecastResults:
    """The next steps, or the totals or the plan that were asked for in their place.

    Attributes:
        steps: the outlook of the series' own steps.
        levels: those of the plan, if there is one.
        shown: the outlook that is written and drawn. Of a plan, it is the first level.
    """

    def __init__(
        self,
        run: ForecastRun,
        plans: PlanOptions,
        steps: Outlook,
        quantiles: Sequence[float],
        state: Path | None,
    ) -> None:
        self.steps = self.shown = steps
        self.levels: list[PlanLevel] = []
        self.n_forecasts = len(steps)
        self._run = run
        self._state = state
        self._explains = plans.explain
        over = plans.over
        by = plans.by(steps.roles)
        if levels := plans.levels(steps.roles):
            self.levels = steps.plan_levels(levels, over=over, decimals=plan_decimals(steps))
            self.shown = self.levels[0].outlook
            self.sheet = plan_sheet(self.levels, quantiles, plans.explain)
        else:
            self.shown = steps if over is None and by is None else steps.total(over, by)
            self.sheet = outlook_sheet(self.shown, quantiles, plans.explain)

    def page(self, plans: PlanOptions, quantiles: Sequence[float], is_what_if: bool) -> Contents:
        return page_of_forecasts(self._run, plans, self.steps, quantiles, is_what_if=is_what_if)

    def draw(self, figure: Figure, attention: Attention, target: str) -> None:
        draw = pictures.draw_with_parts if self._explains else pictures.draw
        draw(figure, self.shown, attention.troubled, target)

    def show(self, attention: Attention) -> None:
        written = [level.outlook for level in self.levels] or [self.shown]
        n_totals = sum(len(outlook) for outlook in written if outlook.is_total)
        summary.show(self.steps, n_totals, self._run, attention, self._state)
        pictures.show(self.shown, attention.troubled)


class ValidationResults:
    """The forecasts from past origins, or their totals, with the labels that came."""

    n_forecasts = 0

    def __init__(
        self,
        run: ForecastRun,
        plans: PlanOptions,
        n_windows: int,
        every: str | None,
        quantiles: Sequence[float],
        audience: Audience | None,
        file: Path,
    ) -> None:
        settings = run.panel.settings
        over = plans.over
        by = plans.by(settings.roles)
        n_steps = spacing(every, "every") or 1
        apart = as_spacing(n_steps if isinstance(n_steps, int) else every)
        self._validation = validation = Validation(settings, run.history, n_windows, apart)
        with watched_windows(validation, audience, file, run.state.form.target) as on_window:
            found = validated(
                validation, FrameStyle(), quantiles, None, on_window, over=over, by=by
            )
        self.found = found
        self._run = run
        columns = found.columns | {"confidence_level": np.full(len(found.placed), settings.level)}
        if found.last.is_total:
            columns |= {name: without_last_bits(columns[name]) for name in ("label", "baseline")}
        self.sheet = rounded_sheet(found.placed, columns)

    def page(self, plans: PlanOptions, quantiles: Sequence[float], is_what_if: bool) -> Contents:
        foreknown = self._validation.panel.memory.planned
        return page_of_validation(self._run, plans, self.found, quantiles, foreknown)

    def draw(self, figure: Figure, attention: Attention, target: str) -> None:
        pictures.draw_validated(figure, self.found, target)

    def show(self, attention: Attention) -> None:
        pictures.show_validated(self.found)
        summary.show_scores(self.found, self._validation)
