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
        state: The file that `predict` and `learn` save to. They may be running.
        series: Show only these series. By default the worst come first.
        json: Write the findings as JSON, with every series.
        plot: Draw a fan chart for each series to this image. It needs the `plot` extra.
    """
    from streamcp.files.saved.state import read_state
    from streamcp.job import report as findings_of
    from streamcp.terminal.report import fans, screen

    image = Plot(plot, state) if plot else None
    saved = read_state(state)
    findings = findings_of.report(saved.ledger)
    if wanted := split_lists(series, findings["series"].__contains__):
        if unknown := [name for name in wanted if name not in findings["series"]]:
            known = ", ".join(list(findings["series"])[:20])
            raise ValueError(f"the state has no series {unknown[0]!r}: it has {known}")
        findings["series"] = {name: findings["series"][name] for name in wanted}
    drawn = list(findings["series"])[: fans.MAX_CHARTS]
    courses = findings_of.courses(saved.ledger, drawn) if image or not json else {}
    target = saved.columns.target if saved.columns else "label"
    if json:
        print_json(findings)
    else:
        screen.show(findings, courses, target)
    if image:
        fans.draw(image.figure, findings, courses, target)
        image.save()
