"""`streamcp report`: how a job's forecasts have fared."""

from pathlib import Path

from streamcp.terminal.console import print_json
from streamcp.terminal.options import Flag, Names, split_lists
from streamcp.terminal.outputs import Plot
from streamcp.terminal.page_file import check_page


def report(
    *,
    state: Path,
    series: Names = (),
    json: Flag = False,
    plot: Path | None = None,
    html: Path | None = None,
) -> None:
    """Show how a state's forecasts have fared, beside the seasonal naive one. It changes nothing.

    Args:
        state: The file that `predict`, `learn` or `forecast` saves to. They may be running.
        series: Show only these series. By default the worst come first.
        json: Write the findings as JSON, with every series.
        plot: Draw a fan chart for each series to this image. It needs the `plot` extra.
        html: Write the report as one page to send around. It needs the `plot` extra.
    """
    from streamcp.files.saved.state import read_state
    from streamcp.forecasting.panel.scores import report as findings_of
    from streamcp.page.states import report_contents
    from streamcp.page.writing import write_page
    from streamcp.terminal.report import fans, screen
    from streamcp.terminal.series_charts import MAX_CHARTS

    image = Plot(plot, state) if plot else None
    if html:
        check_page(html, state, plot)
    saved = read_state(state)
    findings = findings_of.report(saved.job)
    if wanted := split_lists(series, findings["series"].__contains__):
        if unknown := [name for name in wanted if name not in findings["series"]]:
            known = ", ".join(list(findings["series"])[:20])
            raise ValueError(f"the state has no series {unknown[0]!r}: it has {known}")
        findings["series"] = {name: findings["series"][name] for name in wanted}
    target = saved.form.target or ("the count of rows" if saved.form.counts_rows else "label")
    courses = (
        findings_of.courses(saved.job, list(findings["series"])[:MAX_CHARTS])
        if image or not json
        else {}
    )
    if image:  # It comes first, so that a closed pipe does not lose it.
        fans.draw(image.figure, findings, courses, target)
        image.save()
    if html:
        subject = None if saved.form.is_wide else saved.form.target
        write_page(report_contents(saved.job, subject, wanted), html)
    if json:
        print_json(findings)
    else:
        is_on_steps = bool(saved.job.panel and saved.job.panel.settings.is_on_steps)
        screen.show(findings, courses, target, is_on_steps)
