"""The tally of a run, put into words."""

from streamcp.forecasting.panel.replay.replies import Status
from streamcp.forecasting.panel.replay.tally import RunTally
from streamcp.forecasting.panel.scores.report import overdue_by_series, series_name
from streamcp.terminal import figures
from streamcp.terminal.console import warn
from streamcp.terminal.job.attention import N_LISTED, Facts, listed, unusual_facts
from streamcp.uncertainty.accounts import Account


def scores(tally: RunTally, *, by_group: bool = True) -> Facts:
    overall = tally.accounts.overall
    if not (n := overall.n_labels):
        return []
    found = tally.scores
    level = tally.job.model.forecasts.scorebook.level
    coverage = f"{_share(overall)}, at a level of {figures.percent(level)}"
    if n < tally.n_learned and not tally.job.panel:
        coverage += f", after {tally.n_learned - n:,} labels of training and calibration"
    widths = [] if found["width"] is None else [f"{figures.amount(found['width'])} on average"]
    widths += [f"{found['n_unbounded']:,} without a bound"] if found["n_unbounded"] else []
    error = (
        "too large to sum"
        if found["error"] is None
        else f"{figures.amount(found['error'])}, mean absolute"
    )
    return [
        ("Coverage", coverage),
        *(("", line) for line in (_by_group(tally) if by_group else [])),
        ("Width", ", and ".join(widths)),
        ("Error", error),
    ]


def rounds(tally: RunTally) -> Facts:
    job = tally.job
    counts = tally.statuses
    facts = [
        ("Replaced", counts["replaced"], "open rounds were forecast again, and replaced"),
        ("Repeated", counts["repeated"], "rows had their labels already, and taught nothing"),
        ("Expired", tally.n_expired, "open rounds were given up"),
    ]
    said = [(name, f"{n:,} {text}") for name, n, text in facts if n]
    overdue, _ = overdue_by_series(job)
    text = f"{tally.n_waiting:,} rounds await their labels"
    if overdue:
        text += f"; {overdue.total():,} are overdue, since later rows have had theirs"
    if overdue and job.model.roles.series is not None:
        keys = [*job.model.forecasts.keys, None]
        names = [
            f"{n:,} of {series_name(job, keys[code])}" for code, n in overdue.most_common(N_LISTED)
        ]
        text += f": {listed(names, len(overdue))}"
    return said + [("Open", text)] * (tally.n_waiting > 0) + unusual_facts(tally.unusual)


def warn_of_labels(tally: RunTally) -> None:
    job = tally.job
    fate = "were judged in no score" if job.is_timed else "were not learned"
    causes: dict[Status, str] = {
        "changed": "labels have changed since they were learned, and the first ones stand",
        "set aside": "labels were set aside for their dates",
        "unmatched": f"labels have no open round, and {fate}",
        "forgotten": f"rows are older than the {job.model.forecasts.scorebook.capacity:,} ids that "
        "the state remembers, and were neither forecast nor learned",
    }
    for status, cause in causes.items():
        if n := tally.statuses[status]:
            places = [
                place
                + (f" ({first:g}, now {label:g})" if status == "changed" and first == first else "")
                for place, label, first in tally.examples[status]
            ]
            cure = ". --revise replaces them" if status == "changed" and job.is_timed else ""
            warn(f"{n:,} {cause}: {listed(places, n)}{cure}")


def _by_group(tally: RunTally) -> list[str]:
    lines = []
    roles = tally.job.model.roles
    for feature, accounts in tally.accounts.groups.items():
        is_group = feature == roles.group_by
        name = feature if is_group else ", ".join(map(str, roles.key_columns))
        ranked = sorted(
            accounts.items(), key=lambda item: -item[1].n_labels if is_group else item[1].coverage
        )
        lines += [
            f"{_share(account)} where {name} is {_spelled(value)}"
            for value, account in ranked[:N_LISTED]
        ]
        if len(ranked) > N_LISTED:
            others = "smaller groups" if is_group else "better series"
            lines.append(f"and {len(ranked) - N_LISTED:,} {others}")
    return lines


def _share(account: Account) -> str:
    return f"{account.coverage:.1%} ({account.n_covered:,} of {account.n_labels:,})"


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_spelled, value))
    return "missing" if value is None else f"{value:.15g}" if type(value) is float else f"{value}"
