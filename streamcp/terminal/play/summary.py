"""How a game went, for people and for programs."""

from typing import Any

from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Setup
from streamcp.experiments.tally import Tally
from streamcp.terminal import figures
from streamcp.terminal.console import stdout, warn
from streamcp.terminal.play.verdict import headline, meaning
from streamcp.terminal.reliability import LEGEND, calibration_chart, curve_document


def as_document(setup: Setup, tally: Tally, *, cut_short: bool) -> dict[str, Any]:
    """The summary as JSON's values. Labels, errors and sizes are in the user's units."""
    bounds = setup.bounds
    verdict = tally.verdict
    reliability = tally.reliability

    def scaled(size: float | None) -> float | None:
        return None if size is None else size * bounds.half_width

    error, baseline_error = _errors(setup, tally)
    intervals = {
        "coverage": tally.intervals.coverage,
        "width": scaled(tally.intervals.mean_width),
        "n_below": tally.intervals.n_below,
        "n_above": tally.intervals.n_above,
        "debts": tally.debts and dict(zip(("below", "above"), tally.debts, strict=True)),
    }
    return {
        "nature": setup.nature,
        "predictor": setup.predictor,
        "sceptic": setup.sceptic,
        "kernel": setup.kernel or None,
        "target": setup.target,
        "bounds": list(bounds),
        "seed": setup.seed,
        "confidence_level": setup.confidence_level,
        "score": setup.score,
        "cut_short": cut_short,
        "n_train": tally.n_rounds,
        "n_calibration": tally.n_calibrated,
        "n_test": tally.n_tested,
        "capital": tally.capital,
        "rmse": scaled(tally.root_mean_square_error),
        "coverage": tally.coverage,
        "mean_size": scaled(tally.mean_size),
        "n_empty": tally.n_empty,
        "n_rootless": tally.n_rootless,
        "examples": [
            {
                "forecast": bounds.from_unit(test.forecast),
                "intervals": [list(map(bounds.from_unit, ends)) for ends in test.intervals],
                "label": bounds.from_unit(test.label),
                "p_value": test.p_value,
                "covered": test.covered,
            }
            for test in tally.examples
        ],
        "shrink": setup.shrink,
        "stage_names": list(setup.stages) or None,
        "verdict": verdict
        and {
            "winner": verdict.winner,
            "finding": verdict.finding,
            "p_value": verdict.p_value,
            "text": " ".join([headline(setup, verdict), *meaning(setup, tally)]),
        },
        "brier": reliability.brier,
        "calibration_curve": curve_document(reliability),
        "quantile": setup.quantile,
        "share_above": tally.accuracy.share_above,
        "pinball_loss": scaled(error) if setup.quantile else None,
        "baseline_error": scaled(baseline_error),
        "capitals": [
            {"sceptic": name, "capital": capital}
            for name, capital in zip(setup.parts, tally.capitals, strict=True)
        ]
        or None,
        "intervals": intervals if setup.has_intervals else None,
    }


def _errors(setup: Setup, tally: Tally) -> tuple[float, float] | tuple[None, None]:
    """Predictor's error during play and the baseline's, on the scale of [-1, 1]."""
    if not tally.n_rounds:
        return None, None
    error = figures.error_of(tally.accuracy.loss.mean, setup.quantile)
    return error, figures.error_of(tally.accuracy.baseline_loss.mean, setup.quantile)


def print_summary(setup: Setup, tally: Tally) -> None:
    for name, value in _facts(setup, tally).items():
        stdout.print(Text.assemble((f"{name:11}", "bold"), printable(value)), soft_wrap=True)
    if tally.examples:
        stdout.print()
        stdout.print(_examples(setup, tally))
    if tally.reliability.is_binary:
        high = figures.named_label(max(tally.reliability.values or ()), setup.bounds, setup.stages)
        title = f"Calibration: how often the label was {high}, by forecast probability"
        plot = calibration_chart(tally.reliability, (46, 12))
        stdout.print("", Text(title, "bold"), plot, Text(LEGEND, "dim"), sep="\n")
    if tally.verdict:
        stdout.print(Text(f"\nVerdict: {headline(setup, tally.verdict)}", "bold"))
        stdout.print(*meaning(setup, tally), sep="\n")


def warn_of_weak_sets(setup: Setup, tally: Tally) -> None:
    if tally.lacks_roots:
        advice = ": give the kernel's terms in y more weight" if setup.kernel else ""
        advice += ", or try --shrink" if advice and setup.shrink is False else ""
        warn(
            f"the betting function had no root for {tally.n_rootless} of {tally.n_tested} test "
            f"examples, so the forecasts and sets say little{advice}"
        )
    if tally.n_tested and tally.threshold == float("inf"):
        warn(
            f"{tally.n_calibrated} calibration examples are too few for a level of "
            f"{figures.percent(setup.confidence_level)}, so every set is the whole range"
        )


def _facts(setup: Setup, tally: Tally) -> dict[str, str]:
    bounds = setup.bounds
    facts = {
        "Nature": f"{setup.nature}, {setup.target} from {bounds}",
        "Stages": figures.stage_key(setup.stages, bounds),
        "Predictor": setup.predictor,
        "Forecast": f"the label's {figures.claim(setup.quantile)}" if setup.quantile else "",
        "Sceptic": setup.sceptic,
        "Kernel": setup.kernel,
        "Features": "" if setup.shrink is None else figures.scaling(setup.shrink),
        "Rounds": f"{tally.n_rounds} played, {tally.n_calibrated} calibrated, "
        f"{tally.n_tested} tested",
        "Capital": f"{figures.amount(tally.capital)}, from {figures.amount(setup.capital)}",
    }
    each = zip(setup.parts, map(figures.amount, tally.capitals), strict=True)
    facts["Capitals"] = ", ".join(map(" ".join, each))
    facts |= _accuracy_facts(setup, tally)
    if (brier := tally.reliability.brier) is not None:
        constant = tally.reliability.constant_brier
        facts["Brier"] = (
            f"{brier:.4f} during play; the best constant forecast scores {constant:.4f}"
        )
    if tally.coverage is not None and tally.mean_size is not None:
        facts["Coverage"] = (
            f"{tally.coverage:.1%} ({tally.n_covered} of {tally.n_tested}), "
            f"at a level of {figures.percent(setup.confidence_level)}"
        )
        empty = f", with {tally.n_empty} empty" if tally.n_empty else ""
        facts["Mean size"] = figures.distance(tally.mean_size, bounds) + empty
    return {name: value for name, value in facts.items() if value}


def _accuracy_facts(setup: Setup, tally: Tally) -> dict[str, str]:
    error, baseline_error = _errors(setup, tally)
    if error is None or baseline_error is None:
        return {}
    bounds = setup.bounds
    accuracy = tally.accuracy
    record = tally.intervals
    ours, theirs = (figures.amount(each * bounds.half_width) for each in (error, baseline_error))
    measure = "pinball loss" if setup.quantile else "root mean square"
    baseline = figures.baseline_name(setup.quantile)
    facts = {"Error": f"{ours}, {measure} during play; the {baseline} has {theirs}"}
    if setup.quantile:
        ties = f" and {accuracy.n_tied / tally.n_rounds:.1%} tied" * (accuracy.n_tied > 0)
        promised = figures.percent(1 - setup.quantile)
        facts["Above"] = f"{accuracy.share_above:.1%} of the labels{ties}; {promised} is promised"
    if record.mean_width is not None:
        facts["Intervals"] = (
            f"{record.coverage:.1%} covered at a level of {figures.percent(setup.confidence_level)}"
            f", with a mean width of {figures.distance(record.mean_width, bounds)}"
        )
        facts["Misses"] = f"{record.n_below} below and {record.n_above} above"
    if tally.debts is not None:
        facts["Debts"] = "{:z.2f} below and {:z.2f} above".format(*tally.debts)
    return facts


def _examples(setup: Setup, tally: Tally) -> Table:
    table = Table(box=None, pad_edge=False)
    whose = "Frozen forecast" if setup.freezes_predictor else "Snapshot's forecast"
    for name in (whose, "Prediction set", "Label", "p-value", "Covered"):
        table.add_column(name, justify="right", overflow="fold")
    for test in tally.examples:
        table.add_row(
            figures.label(test.forecast, setup.bounds),
            figures.label_set(test.intervals, setup.bounds),
            figures.named_label(test.label, setup.bounds, setup.stages),
            f"{test.p_value:.3f}",
            Text("yes", "green") if test.covered else Text("no", "red"),
        )
    return table
