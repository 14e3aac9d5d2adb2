"""The panels after the snapshot: scores piling up, then p-values, sets and coverage."""

import math
from functools import partial

import numpy as np
from rich.panel import Panel
from rich.text import Text

from streamcp.conformal.scores import find_score
from streamcp.data import Bounds
from streamcp.experiments import Calibrated, Tested
from streamcp.terminal.canvas import Bars, Curve, Mark, Rule, position
from streamcp.terminal.chart import GUTTER, Chart
from streamcp.terminal.figures import (
    SCORE_FORMULAS,
    amount,
    distance,
    error_of,
    label,
    label_set,
    named_label,
)
from streamcp.terminal.play.view.course_panels import coverage_chart
from streamcp.terminal.play.view.game_panels import curve_panel
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.play.view.strips import label_mark, range_axis, set_strip
from streamcp.terminal.view.frames import Fitted, Line, Lines, framed, with_log
from streamcp.terminal.view.palette import (
    CONFORMAL,
    LABEL_MARK,
    MISS,
    MISS_MARK,
    NATURE,
    PREDICTOR,
    QUIET,
    SCEPTIC,
    SNAPSHOT_MARK,
)

_LEAST_PILE = 12  # So that the first scores are seen to pile up, instead of filling the height.


def snapshot_panel(scene: GameScene) -> Panel:
    setup = scene.setup
    tally = scene.tally
    error = distance(error_of(tally.accuracy.loss.mean, setup.quantile), setup.bounds)
    lines = [
        _fact("Capital", f"{amount(tally.capital)}, from {amount(setup.capital)}", SCEPTIC),
        _fact("Pinball" if setup.quantile else "RMS error", error, PREDICTOR),
        _fact("Winner", tally.verdict.winner.title() if tally.verdict else "", "none"),
        [],
        _fact("Calibrate", f"on {setup.n_calibration} new examples", CONFORMAL),
        _fact("Test", f"on {setup.n_test} more", CONFORMAL),
    ]
    return framed(f"Snapshot after round {tally.n_rounds}", Lines(lines))


def calibration_panel(scene: GameScene, event: Calibrated) -> Panel:
    bounds = scene.setup.bounds
    formula = SCORE_FORMULAS.get(scene.setup.score, "α")
    lines = [
        _forecast(event.forecast, bounds),
        _fact("Label", named_label(event.label, bounds, scene.setup.stages), NATURE),
        _fact("Score", f"{formula} = {amount(event.score)}", CONFORMAL),
        _fact("Threshold", _threshold(event), CONFORMAL),
    ]
    rows = (
        (label(each.forecast, bounds), label(each.label, bounds), amount(each.score))
        for each in scene.recent[1:]
        if isinstance(each, Calibrated)
    )
    content = with_log(lines, ("forecast", "label", "score"), rows)
    return framed(f"Calibration example {scene.tally.n_calibrated}", content)


def frozen_panel(scene: GameScene, event: Calibrated) -> Panel:
    """The snapshot's betting function or, if that is not what scores a label, the score itself."""
    setup = scene.setup
    moves = (event.forecast, event.label, scene)
    is_by_stake = setup.quantile is None and not setup.freezes_predictor
    if is_by_stake or setup.score not in SCORE_FORMULAS:
        return curve_panel("Frozen betting function S(y)", event.betting, *moves)
    score = partial(find_score(setup.score), event.betting)
    return curve_panel(f"Score of each label, {SCORE_FORMULAS[setup.score]}", score, *moves)


def scores_panel(scene: GameScene, event: Calibrated) -> Panel:
    pile = Fitted(partial(_pile, scene.scores.kept, event))
    return framed("Calibration scores", pile, f"┊ threshold {_threshold(event)}")


def example_panel(scene: GameScene, event: Tested) -> Panel:
    bounds = scene.setup.bounds
    verdict = ("covered", NATURE) if event.covered else ("missed", f"bold {MISS}")
    lines = [
        _forecast(event.forecast, bounds),
        _fact("Set", label_set(event.intervals, bounds), CONFORMAL),
        _fact("Label", named_label(event.label, bounds, scene.setup.stages), NATURE),
        [*_fact("Result", "", CONFORMAL), verdict],
        _fact("Mean size", distance(scene.tally.mean_size or 0.0, bounds), CONFORMAL),
    ]
    rows = (
        (label_set(each.intervals, bounds), label(each.label, bounds), f"{each.p_value:.3f}")
        for each in scene.recent[1:]
        if isinstance(each, Tested)
    )
    content = with_log(lines, ("set", "label", "p-value"), rows)
    return framed(f"Test example {scene.tally.n_tested}", content)


def p_value_panel(scene: GameScene, event: Tested) -> Panel:
    """The paper's Figure 1: the set is where the curve is above the significance level."""
    significance = 1 - scene.setup.confidence_level
    labels = np.linspace(-1, 1, len(event.p_values))
    mark, colour = label_mark(event.covered)
    chart = Chart(
        x_range=(-1, 1),
        y_range=(0, 1),
        curves=[Curve(labels, event.p_values, PREDICTOR)],
        rules=[
            Rule(significance, "╌"),
            *(Rule(significance, "━", CONFORMAL, span) for span in event.intervals),
        ],
        marks=[Mark(event.label, event.p_value, mark, colour)],
        x_text=partial(label, bounds=scene.setup.bounds),
    )
    legend = Text.assemble(("━ set", CONFORMAL), "  ", (f"{mark} true label", colour))
    return framed("p-value of each label", chart, legend)


def coverage_panel(scene: GameScene) -> Panel:
    tally = scene.tally
    chart = coverage_chart(scene.coverages, scene.setup.confidence_level)
    now = Text.assemble(
        f"{tally.n_covered} of {tally.n_tested}: ", (f"{tally.coverage:.1%}", f"bold {NATURE}")
    )
    return framed("Running coverage", chart, now)


def sets_panel(scene: GameScene) -> Panel:
    tests = [event for event in scene.recent if isinstance(event, Tested)]
    legend = Text.assemble(
        (f"{SNAPSHOT_MARK} snapshot  ", PREDICTOR),
        (f"{LABEL_MARK} label  ", NATURE),
        (f"{MISS_MARK} miss", MISS),
    )
    return framed("Latest sets", Fitted(partial(_strips, tests, scene.setup.bounds)), legend)


def _pile(scores: tuple[float, ...], event: Calibrated, width: int, height: int) -> Chart:
    """A histogram of the scores, with the newest and the threshold among them."""
    n_bins = max((width - GUTTER - 1) // (1 + width // 50), 1)
    largest = max([*scores, event.score]) or 1.0
    bin_of = partial(position, low=0, high=largest, n_cells=n_bins)
    counts = np.bincount([bin_of(score) for score in scores], minlength=n_bins)
    styles = [CONFORMAL if k <= bin_of(event.threshold) else QUIET for k in range(n_bins)]
    styles[bin_of(event.score)] = NATURE
    top = max(int(counts.max()), _LEAST_PILE)
    return Chart(
        x_range=(0, largest),
        y_range=(0, top),
        bars=Bars(counts, styles),
        marks=[Mark(event.threshold, top, "┊", "default")],
    )


def _strips(tests: list[Tested], bounds: Bounds, width: int, height: int) -> Lines:
    """A line for each test example: its set, forecast and label along the range."""
    lines: list[Line] = [[]] * (height - 1)
    for n, test in enumerate(tests[: height - 1]):
        marks = [(test.forecast, SNAPSHOT_MARK, PREDICTOR), (test.label, *label_mark(test.covered))]
        lines[n] = set_strip(test.intervals, marks, width)
    return Lines([*lines, range_axis(bounds, width)])


def _forecast(forecast: float, bounds: Bounds) -> Line:
    source = f" {SNAPSHOT_MARK} snapshot", PREDICTOR
    return [*_fact("Forecast", label(forecast, bounds), PREDICTOR), source]


def _fact(name: str, value: str, colour: str) -> Line:
    return [(f"{name:11}", colour), (value, "bold")]


def _threshold(event: Calibrated) -> str:
    return "none yet" if event.threshold == math.inf else amount(event.threshold)
