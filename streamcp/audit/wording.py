"""An audit's result in plain words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from streamcp._text import printable
from streamcp.audit.claims import Claim
from streamcp.audit.findings import Direction, Finding

FEW_BETS = 12  # In each game.
_SIGNALS = {
    "last error": "the last known label was {} its forecast",
    "recent errors": "recent labels had mostly been {} their forecasts",
}
_MISSES = {
    "last error": "the last known round had {} misses than promised",
    "recent errors": "recent rounds had had {} misses than promised",
}


class Extent(NamedTuple):
    """How much was tested. `span` has the first and the last time, if the rows have times."""

    n_rows: int
    n_rounds: int
    lag: int
    span: tuple[object, object] | None = None

    @property
    def caveat(self) -> str:
        """Why finding nothing is no proof."""
        if (self.lag or self.span) and self.n_rounds < FEW_BETS * (self.lag + 1):
            few = "times" if self.span else "rounds"
            few += f" at a lag of {self.lag:,}" * bool(self.lag)
            return f"with so few {few}, hardly any fault could show"
        return "a small fault takes many rounds to show"

    def rows(self, n: int) -> str:
        return count(n, "row" if self.span else "round")

    def __str__(self) -> str:
        if not self.span:
            return self.rows(self.n_rows)
        return f"{self.rows(self.n_rows)} at {count(self.n_rounds, 'time')}, {_range(*self.span)}"


def diagnosis(
    findings: Sequence[Finding],
    p_value: float,
    extent: Extent,
    biases: Sequence[Finding] = (),
    shape: Sequence[Direction] = (),
    *,
    has_several_claims: bool = False,
) -> str:
    """Of several quantiles, only the winner's findings are told. Those of `biases` are listed."""
    if not extent.n_rows:
        return "No round has both a forecast and a label, so nothing was tested."
    if not findings:
        return (
            f"No evidence against the forecasts in {extent} ({p_text(p_value)}). "
            f"That does not prove them honest: {extent.caveat}."
        )
    lines = [f"The forecasts fail the audit ({p_text(p_value)}, {extent})."]
    last = None
    if has_several_claims and shape:
        start = biases[0].start
        end = biases[0].end
        when = "" if start is None or end is None else f" {_when(start, end, extent)}"
        lines += [f"They are {shape_text(shape)}{when}.", *_levels(biases)]
    for finding in findings:
        if finding.quantile not in (None, findings[0].quantile):
            continue
        against = f" against {_claim(finding)}" * has_several_claims
        if (sceptic := (_sceptic(finding), against)) != last:
            lines.append(f"The Sceptic on {sceptic[0]} won{' too' if last else ''}{against}.")
        lines.append(f"  {_where(finding, extent)}, {_what(finding)}.")
        last = sceptic
    if findings[0].sceptic in _SIGNALS:
        known = "labels of an earlier time were" if extent.span else "label above them was"
        lines.append(f"If some forecasts were made before the {known} known, set a lag.")
    return "\n".join(map(printable, lines))


def p_text(p_value: float) -> str:
    return "p < 1e-299" if p_value < 1e-299 else f"p = {p_value:.2g}"


def shape_text(shape: Sequence[Direction]) -> str:
    return " and ".join(
        f"shifted {way}" if way in ("too low", "too high") else way for way in shape
    )


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with the digits that show how far apart they are."""
    gap = abs(first - second)
    size = max(abs(first), abs(second))
    if not 0 < gap < math.inf:
        return f"{first:z.6g}", f"{second:z.6g}"
    digits = max(math.ceil(math.log10(size / gap)) + 2, 3, min(len(f"{size:.0f}"), 10))
    return f"{first:z.{digits}g}", f"{second:z.{digits}g}"


def _range(low: object, high: object) -> str:
    return f"{low}" if low == high else f"{low} to {high}"


def _claim(finding: Finding) -> Claim:
    if finding.interval is not None:
        return Claim("interval", finding.interval)
    return Claim("quantile", finding.quantile)


def _levels(biases: Sequence[Finding]) -> list[str]:
    lines = []
    for direction in ("too high", "too low"):
        levels = sorted(b.quantile for b in biases if b.quantile and b.direction == direction)
        listed = ", ".join(f"{level:g}" for level in levels)
        if levels:
            lines.append(
                f"  {direction.capitalize()}: the quantile{'s' * (len(levels) > 1)} {listed}."
            )
    return lines


def _sceptic(finding: Finding) -> str:
    names = ", ".join(map(str, finding.features))
    if finding.interval is not None and finding.sceptic in ("slope", "curve"):
        return "the width"
    return {
        "bias": "a constant bias",
        "slope": "the slope of the calibration curve",
        "curve": "the shape of the calibration curve",
        "certainty": "certainties" if finding.is_impossible else "forecasts near a bound",
        "period": "periods",
        "calendar": f"the {names}",
        "cycle": f"a cycle of {names}",
        "last error": "the last error",
        "feature": f"the feature {names}",
        "pair": f"{' and '.join(map(str, finding.features))} together",
        "mix": "a mix of features" + f" (chiefly {names})" * bool(names),
    }.get(finding.sceptic, finding.sceptic)


def _where(finding: Finding, extent: Extent) -> str:
    rows = extent.rows(finding.n_rounds)
    if finding.n_rounds == extent.n_rows and not finding.is_impossible:
        return f"Over all {rows}"
    if finding.start is None or finding.end is None:
        return f"{_condition(finding, extent)} ({rows})"
    when = _when(finding.start, finding.end, extent)
    if finding.is_impossible:
        return (
            when[0].upper() + when[1:] + f" ({finding.n_rounds:,} times)" * (finding.n_rounds > 1)
        )
    if finding.sceptic in ("bias", "period"):
        return when[0].upper() + when[1:] + f" ({rows})" * bool(extent.span)
    return f"{_condition(finding, extent)}, {when} ({rows})"


def _when(start: float | str, end: float | str, extent: Extent) -> str:
    if not extent.span:
        return f"in round {start:,}" if start == end else f"in rounds {start:,} to {end:,}"
    return f"at {start}" if start == end else f"from {start} to {end}"


def _condition(finding: Finding, extent: Extent) -> str:
    low = finding.low
    high = finding.high
    name = next(iter(finding.features), None)
    if finding.sceptic in ("calendar", "cycle"):
        phases = _range(*(end if isinstance(end, str) else int(end) for end in (low, high)))
        if finding.sceptic == "calendar":
            return f"Where the {name} was {phases}"
        return f"Where the {'time' if extent.span else 'round'}, modulo {name}, was {phases}"
    if isinstance(low, str) or isinstance(high, str):
        return f"Where {name} was {low!r}"
    if finding.sceptic not in (*_SIGNALS, "mix", "pair"):
        subject = "the forecast" if finding.interval is None else "the width"
        return f"Where {subject if name is None else name} was {_range(*apart(low, high))}"
    if low == -high:
        return "Whichever way it bet"
    is_up = low + high > 0
    if finding.sceptic not in _SIGNALS:
        bets = (
            ("a lower label", "a higher label") if finding.interval is None else ("a hit", "a miss")
        )
        return f"Where it bet on {bets[is_up]}"
    if finding.interval is not None:
        return f"When {_MISSES[finding.sceptic].format('more' if is_up else 'fewer')}"
    if extent.span and finding.sceptic == "last error":
        return f"When the last known labels had run {'high' if is_up else 'low'}"
    return f"When {_SIGNALS[finding.sceptic].format('above' if is_up else 'below')}"


def _what(finding: Finding) -> str:
    observed = f"{100 * finding.observed:.3g}%"
    promised = f"{100 * finding.promised:.3g}%"
    side = "above" if finding.direction == "too low" else "below"
    if finding.quantile is not None:
        return (
            f"they were {finding.direction}: {observed} of labels lay {side} them, where at most "
            f"{promised} should"
        )
    if finding.interval is not None:
        is_shifted = finding.direction in ("too low", "too high")
        return (
            f"they were {shape_text([finding.direction])}: they held {observed} of labels, not "
            f"{promised}" + f", and most of the others lay {side} them" * is_shifted
        )
    promised, observed = apart(finding.promised, finding.observed)
    if finding.is_impossible:
        mean = " on average" * (finding.n_rounds > 1)
        return (
            f"the impossible happened: the forecast was {promised} and the label {observed}{mean}"
        )
    return (
        f"they were {finding.direction} by {apart(finding.size, 0)[0]}: they averaged {promised}, "
        f"and the labels {observed}"
    )
