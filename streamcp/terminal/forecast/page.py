"""What the page of a run of `forecast` shows."""

from collections.abc import Hashable, Sequence

from streamcp.data.roles import Roles
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.totals.ahead import forecast_ahead
from streamcp.forecasting.panel.totals.members import NoTotalError
from streamcp.online.cross_validation import Validated
from streamcp.online.frame_style import FrameStyle
from streamcp.online.outlook import Outlook
from streamcp.online.outlook_page import outlook_contents, trial_contents
from streamcp.online.trials import trial_of
from streamcp.page.contents import Contents
from streamcp.page.states import job_view
from streamcp.terminal.forecast.options import PlanOptions
from streamcp.terminal.forecast.run import ForecastRun


def page_of_forecasts(
    run: ForecastRun,
    plans: PlanOptions,
    steps: Outlook,
    quantiles: Sequence[float],
    *,
    is_what_if: bool,
) -> Contents:
    title = _title(run, "What-if forecast" if is_what_if else "Forecast")
    levels = _levels(plans, steps.roles)
    return outlook_contents(steps, run.state.job, title, levels, plans.over, quantiles)


def page_of_validation(
    run: ForecastRun,
    plans: PlanOptions,
    found: Validated,
    quantiles: Sequence[float],
    foreknown: Sequence[Hashable],
) -> Contents:
    """Put the scores beside the plan that they speak for, unless that needs future features."""
    trial = trial_of(found, foreknown)
    cause = "that needs the next values of the features"
    if not run.planned():
        panel = Panel(run.panel.settings)  # The run's own stays empty, as its summary says.
        panel.learn(run.history)
        ahead = forecast_ahead(panel, run.horizon, None, opens=False)
        steps = Outlook(ahead, panel, panel.roles, FrameStyle())
        levels = _levels(plans, panel.roles)
        title = _title(run, "Forecast")
        try:
            job = job_view(panel)
            return outlook_contents(steps, job, title, levels, plans.over, quantiles, trial)
        except NoTotalError:
            cause = "the next forecasts do not reach the end of a total"
    return trial_contents(found.last, run.state.job, _title(run, "Trial forecast"), trial, cause)


def _levels(plans: PlanOptions, roles: Roles) -> list[list[Hashable]] | None:
    """Those of --plan or, with --total-by, that level between all series and each."""
    if (by := plans.by(roles)) is not None:
        return [[], by, list(roles.key_columns)]
    return plans.levels(roles) or None


def _title(run: ForecastRun, noun: str) -> str:
    form = run.state.form
    return f"{noun} of {form.target}" if form.target and not form.is_wide else noun
