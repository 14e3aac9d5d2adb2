"""The totals of a run, put into words."""

from streamcp.data.times import DAY, as_datetime
from streamcp.files.sources.form import TimeForm
from streamcp.job.entries import Reply, Status
from streamcp.job.report import series_name
from streamcp.job.totals import Totals
from streamcp.terminal import figures
from streamcp.terminal.console import warn
from streamcp.terminal.job import unusual
from streamcp.terminal.job.unusual import N_LISTED, listed
from streamcp.uncertainty.accounts import Account

Facts = list[tuple[str, str]]


def scores(totals: Totals, *, by_group: bool = True) -> Facts:
    level, overall, found = (
        totals.ledger.model.confidence_level,
        totals.accounts.overall,
        totals.scores,
    )
    if not (n := overall.n_labels):
        return []
    coverage = f"{_share(overall)}, at a level of {figures.percent(level)}"
    if n < totals.n_learned and not totals.ledger.batches.panel:
        coverage += f", after {totals.n_learned - n:,} labels of training and calibration"
    widths = [] if found["width"] is None else [f"{figures.amount(found['width'])} on average"]
    widths += [f"{found['n_unbounded']:,} without a bound"] if found["n_unbounded"] else []
    error = (
        "too large to sum"
        if found["error"] is None
        else f"{figures.amount(found['error'])}, mean absolute"
    )
    return [
        ("Coverage", coverage),
        *(("", line) for line in (_by_group(totals) if by_group else [])),
        ("Width", ", and ".join(widths)),
        ("Error", error),
    ]


def alarms(totals: Totals, times: TimeForm) -> str:
    """Those that rang in this run, the latest first, with their series and times."""
    ledger, rang = totals.ledger, totals.alarms()
    places = [
        f"in series {series_name(ledger, series)} " * (ledger.model.roles.series is not None)
        + _when(at, times)
        for at, series in rang[:5]
    ]
    return f"{len(rang):,}, {listed(places, len(rang))}" if rang else "none"


def rounds(totals: Totals) -> Facts:
    ledger, counts = totals.ledger, totals.statuses
    facts = [
        ("Replaced", counts["replaced"], "open rounds were forecast again, and replaced"),
        ("Repeated", counts["repeated"], "rows had their labels already, and taught nothing"),
        ("Expired", totals.n_expired, "open rounds were given up"),
    ]
    said = [(name, f"{n:,} {text}") for name, n, text in facts if n]
    waiting, overdue = totals.n_waiting, totals.overdue()
    text = f"{waiting:,} rounds await their labels"
    if overdue:
        text += f"; {overdue.total():,} are overdue, since later rows have had theirs"
    if overdue and ledger.model.roles.series is not None:
        names = [f"{n:,} of {series_name(ledger, key)}" for key, n in overdue.most_common(N_LISTED)]
        text += f": {listed(names, len(overdue))}"
    return said + [("Open", text)] * bool(waiting) + unusual.facts(totals.unusual)


def warn_of_labels(totals: Totals) -> None:
    causes: dict[Status, str] = {
        "changed": "labels have changed since they were learned, and the first ones stand",
        "set aside": "labels were set aside for their dates",
        "unmatched": "labels have no open round, and were not learned",
        "forgotten": f"rows are older than the {totals.ledger.book.settled.capacity:,} ids that "
        "the state remembers, and were neither forecast nor learned",
    }
    for status, cause in causes.items():
        if n := totals.statuses[status]:
            places = [place + _change(reply) for place, reply in totals.examples[status]]
            is_curable = status == "changed" and totals.ledger.book.is_timed
            warn(f"{n:,} {cause}: {listed(places, n)}" + ". --revise replaces them" * is_curable)


def _when(at: float, times: TimeForm) -> str:
    if not times.time:
        return f"at its row {at:.0f}"
    if times.is_dated is False:
        return f"at step {at / DAY:.0f}"
    return f"at {as_datetime(at):%Y-%m-%d %H:%M}"


def _change(reply: Reply) -> str:
    entry, status, issued, _ = reply
    return f" ({issued.label:g}, now {entry.label:g})" if issued and status == "changed" else ""


def _by_group(totals: Totals) -> list[str]:
    lines = []
    for feature, accounts in totals.accounts.groups.items():
        is_group = feature == totals.ledger.model.roles.group_by
        ranked = sorted(
            accounts.items(), key=lambda item: -item[1].n_labels if is_group else item[1].coverage
        )
        lines += [
            f"{_share(account)} where {feature} is {_spelled(value)}"
            for value, account in ranked[:N_LISTED]
        ]
        if len(ranked) > N_LISTED:
            others = "smaller groups" if is_group else "better series"
            lines.append(f"and {len(ranked) - N_LISTED:,} {others}")
    return lines


def _share(account: Account) -> str:
    return f"{account.coverage:.1%} ({account.n_covered:,} of {account.n_labels:,})"


def _spelled(value: object) -> str:
    return "missing" if value is None else f"{value:.15g}" if type(value) is float else f"{value}"
