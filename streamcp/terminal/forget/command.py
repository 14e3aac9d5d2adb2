"""`streamcp forget`: labels that should never have been learned, taken back."""

from pathlib import Path

from streamcp.terminal.console import print_facts, stderr
from streamcp.terminal.job.options import Seconds
from streamcp.terminal.options import Names, split_lists


def forget(
    *,
    state: Path,
    series: Names = (),
    at: Names = (),
    since: str | None = None,
    until: str | None = None,
    wait: Seconds = 60,
) -> None:
    """Take back the labels and the open rounds of some times, or of whole series.

    What was issued, and how it was judged, stays on record.

    Args:
        state: The file that `predict` or `forecast` saves to.
        series: Whose rows, by the names that `report` shows. By default, those of every series.
        at: Times such as 2030-05-01T10:00, on the series' own clock. A date means its whole day.
        since: The first time of a stretch.
        until: Its last time.
        wait: How many seconds to wait for another run that is using the state.
    """
    from streamcp.files.saved.state import write_state
    from streamcp.terminal.forget.choice import chosen_series, spans_of
    from streamcp.terminal.job.holding import hold_state

    if not (series or at or since or until):
        raise ValueError("say what to take back, with --series, --at, --since or --until")
    if not state.exists():
        raise ValueError(f"there is no state {state}")
    with hold_state(state, wait) as saved:
        assert saved is not None
        if (panel := saved.job.panel) is None:
            raise ValueError(
                "only a model with a time or a series keeps a history to take labels back from"
            )
        spans = spans_of(split_lists(at), since, until, saved.form)
        n_open = len(panel.forecasts)
        n_labels = panel.forget(
            dict.fromkeys(chosen_series(series, panel.known(), saved.job), spans)
        )
        n_dropped = n_open - len(panel.forecasts)
        if not (n_labels or n_dropped):
            raise ValueError("the state has no label and no open round like that")
        write_state(saved, state)
    taken = f"{n_labels:,} labels and {n_dropped:,} open rounds"
    if n_labels and not panel.settings.is_on_steps:
        taken += ". To put labels back for these rows, give them with --revise"
    print_facts(stderr, [("Taken back", taken), ("State", str(state))])
