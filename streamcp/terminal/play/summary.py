"""How a game went, for people and for programs."""

from typing import Any

from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Setup
from streamcp.experiments.tally import Tally
from streamcp.terminal import figures
from streamcp.terminal.console import stdout, warn


def as_document(setup: Setup, tally: Tally, *, cut_short: bool) -> dict[str, Any]:
    """The summary as JSON's values. Labels, errors and sizes are in the user's units."""
    bounds = setup.bounds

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
    }


def print_summary(setup: Setup, tally: Tally) -> None:
    for name, value in _facts(setup, tally).items():
        stdout.print(Text.assemble((f"{name:11}", "bold"), printable(value)), soft_wrap=True)
    if tally.examples:
        stdout.print()
        stdout.print(_examples(setup, tally))


def warn_of_weak_sets(setup: Setup, tally: Tally) -> None:
    if 2 * tally.n_rootless > tally.n_tested:
        advice = ": give the kernel's terms in y more weight" if setup.kernel else ""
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
        "Predictor": setup.predictor,
        "Sceptic": setup.sceptic,
        "Kernel": setup.kernel,
        "Rounds": f"{tally.n_rounds} played, {tally.n_calibrated} calibrated, "
        f"{tally.n_tested} tested",
        "Capital": f"{figures.amount(tally.capital)}, from {figures.amount(setup.capital)}",
    }
    if (error := tally.root_mean_square_error) is not None:
        facts["Error"] = f"{figures.distance(error, bounds)}, root mean square during play"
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
    for name in ("Forecast", "Prediction set", "Label", "p-value", "Covered"):
        table.add_column(name, justify="right", overflow="fold")
    for test in tally.examples:
        table.add_row(
            figures.label(test.forecast, setup.bounds),
            figures.label_set(test.intervals, setup.bounds),
            figures.label(test.label, setup.bounds),
            f"{test.p_value:.3f}",
            Text("yes", "green") if test.covered else Text("no", "red"),
        )
    return table
