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
from streamcp.terminal.reliability import LEGEND, CalibrationPlot, curve_document


def as_document(setup: Setup, tally: Tally, *, cut_short: bool) -> dict[str, Any]:
    """The summary as JSON's values. Labels, errors and sizes are in the user's units."""
    bounds, verdict, reliability = setup.bounds, tally.verdict, tally.reliability

    def scaled(size: float | None) -> float | None:
        return None if size is None else size * bounds.half_width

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
            "text": " ".join([headline(setup, verdict), *meaning(setup, verdict)]),
        },
        "brier": reliability.brier,
        "calibration_curve": curve_document(reliability),
    }


def print_summary(setup: Setup, tally: Tally) -> None:
    for name, value in _facts(setup, tally).items():
        stdout.print(Text.assemble((f"{name:11}", "bold"), printable(value)), soft_wrap=True)
    if tally.examples:
        stdout.print()
        stdout.print(_examples(setup, tally))
    if tally.reliability.is_binary:
        high = figures.named_label(max(tally.reliability.values or ()), setup.bounds, setup.stages)
        title = f"Calibration: how often the label was {high}, by forecast probability"
        plot = CalibrationPlot(tally.reliability, (46, 12))
        stdout.print("", Text(title, "bold"), plot, Text(LEGEND, "dim"), sep="\n")
    if tally.verdict:
        stdout.print(Text(f"\nVerdict: {headline(setup, tally.verdict)}", "bold"))
        stdout.print(*meaning(setup, tally.verdict), sep="\n")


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
        "Sceptic": setup.sceptic,
        "Kernel": setup.kernel,
        "Features": "" if setup.shrink is None else figures.scaling(setup.shrink),
        "Rounds": f"{tally.n_rounds} played, {tally.n_calibrated} calibrated, "
        f"{tally.n_tested} tested",
        "Capital": f"{figures.amount(tally.capital)}, from {figures.amount(setup.capital)}",
    }
    if (error := tally.root_mean_square_error) is not None:
        facts["Error"] = f"{figures.distance(error, bounds)}, root mean square during play"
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


def _examples(setup: Setup, tally: Tally) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in ("Snapshot's forecast", "Prediction set", "Label", "p-value", "Covered"):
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
