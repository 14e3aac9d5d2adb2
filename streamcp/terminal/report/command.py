"""`streamcp report`: how a job's forecasts have fared."""

from pathlib import Path

from streamcp.terminal.console import print_json
from streamcp.terminal.options import Flag, Names, split_lists
from streamcp.terminal.outputs import Plot


def report(
    *, state: Path, series: Names = (), json: Flag = False, plot: Path | None = None
) -> None:
    """Show how the forecasts of a state have fared, beside a naive forecast. It changes nothing.

    Args:
        state: The file that `predict`, `learn` or `forecast` saves to. They may be running.
        series: Show only these series. By default the worst come first.
        json: Write the findings as JSON, with every series.
        plot: Draw a fan chart for each series to this image. It needs the `plot` extra.
    """
    from streamcp.files.saved.state import State, read_any_state
    from streamcp.job import report as findings_of
    from streamcp.job.horizons import report as horizon_findings
    from streamcp.terminal.report import fans, screen
    from streamcp.terminal.series_charts import MAX_CHARTS

    image = Plot(plot, state) if plot else None
    if isinstance(saved := read_any_state(state), State):
        in_steps = saved.form.is_dated is False
        findings = findings_of.report(saved.ledger, in_steps=in_steps)
    elif image:
        raise ValueError("for the state of `forecast`, that command's --plot draws the fans")
    else:
        findings = horizon_findings.report(saved.model.job, saved.model.confidence_level)
    if wanted := split_lists(series, findings["series"].__contains__):
        if unknown := [name for name in wanted if name not in findings["series"]]:
            known = ", ".join(list(findings["series"])[:20])
            raise ValueError(f"the state has no series {unknown[0]!r}: it has {known}")
        findings["series"] = {name: findings["series"][name] for name in wanted}
    target = saved.form.target or "label"
    courses = {}
    if isinstance(saved, State) and (image or not json):
        drawn = list(findings["series"])[:MAX_CHARTS]
        courses = findings_of.courses(saved.ledger, drawn, in_steps=in_steps)
    if image:  # It comes first, so that a closed pipe does not lose it.
        fans.draw(image.figure, findings, courses, target)
        image.save()
    if json:
        print_json(findings)
    elif isinstance(saved, State):
        screen.show(findings, courses, target)
    else:
        screen.show_horizons(findings, target)
