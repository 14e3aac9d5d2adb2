import numpy as np
import pytest
from scipy import stats

from streamcp.conformal import InductiveConformal
from streamcp.data import STAGES, Examples, synthetic_cohort
from streamcp.experiments import Task, study
from streamcp.experiments.study.baseline import leave_one_out
from streamcp.experiments.study.results import Estimate
from streamcp.experiments.study.tasks import PAPER_TASKS, default_stages, default_tasks
from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature
from streamcp.kernels import Gaussian, Poly


def graded(n=150):
    """Grades 0 to 4 that rise with the column "y", fall with "1", and ignore "noise"."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(n, 3))
    grades = np.clip(np.round(2 + X @ [1, -0.5, 0] + generator.normal(0, 0.3, n)), 0, 4)
    rows = (dict(zip(["y", "1", "noise"], x, strict=True)) for x in X)
    return Examples.from_rows(zip(rows, grades, strict=True), (0, 4))


def labelled(labels, bounds):
    return Examples.from_rows([({}, label) for label in labels], bounds)


@pytest.mark.slow
def test_the_default_study_has_the_papers_design_and_valid_sets():
    result = study()
    assert (result.n_train, result.n_calibration, result.n_test) == (500, 100, 25)
    assert (result.n_splits, tuple(result.stages), tuple(result.tasks)) == (50, STAGES, PAPER_TASKS)
    assert list(result.majority.values()) == [169 / 333, 164 / 283, 156 / 275, 119 / 181]
    for kernel in result.kernels:
        for level, coverage in zip(result.confidence_levels, kernel.coverage, strict=True):
            assert coverage.mean == pytest.approx(level, abs=3 * coverage.standard_error)
    _, swamped, best = result.kernels
    assert swamped.rootless > 0.9
    assert swamped.accuracy["A"].mean < 0.6 < 0.85 < best.accuracy["A"].mean


def test_one_size_leaves_the_other_at_the_papers():
    result = study(kernels=[Poly(1, 3)], n_train=300, n_splits=1)
    assert (result.n_train, result.n_calibration, result.n_test) == (300, 100, 225)


def test_shrinking_restores_the_cubic_kernel():
    (result,) = study(kernels=[Poly(3, 1)], n_splits=10, shrink=True).kernels
    assert result.accuracy["A"].mean > 0.85
    assert result.rootless < 0.5


@pytest.mark.parametrize("score", ["stake", "change", "residual"])
def test_a_split_equals_the_stepped_game_read_one_example_at_a_time(score):
    task, stages = Task("t", [(0, 1)], [3, 4]), [-1, -0.5, 0, 0.5, 1]
    (result,) = study(
        graded(), tasks=[task], kernels=[Poly(1, 3)], n_splits=1, seed=5, score=score
    ).kernels

    X, y, _ = graded().shuffled([5, 0]).encode(90, shrink=False)
    game = Game(ReplayNature(X, y), DefensivePredictor(), KernelSceptic(Poly(1, 3)))
    game.play(90)
    icp = InductiveConformal(game.snapshot(), X[90:120], y[90:120], score=score)
    tests = [(icp.hypotheses(X[i], stages), y[i]) for i in range(120, 150)]
    correct = [h.prefers(stages[:2], stages[3:]) == (label < 0) for h, label in tests if label]
    assert result.accuracy["t"] == Estimate(np.mean(correct), None, 1)
    assert result.coverage[0].mean == np.mean([label in h.prediction_set() for h, label in tests])
    assert result.set_size[0].mean == np.mean([len(h.prediction_set()) for h, _ in tests])
    assert result.subject.p_values in [list(h.p_values.values()) for h, _ in tests]


@pytest.mark.parametrize("library", [None, "polars"])
def test_a_notebook_gets_a_short_repr_and_a_frame(library):
    result = study(graded(), kernels=[Poly(1, 3)], n_splits=2)
    assert repr(result) == "<Study of Poly(1, 3): 2 tasks, 2 splits, score stake>"
    frame, (kernel,) = result.to_frame(library), result.kernels
    estimates = [*kernel.accuracy.values(), *kernel.coverage, *kernel.set_size]
    assert list(frame["mean"])[4:] == [each.mean for each in estimates]
    assert list(frame["confidence_level"])[-3:] == [0.9, 0.95, 0.99]


def test_the_influential_features_are_those_that_made_the_label():
    gaussian, poly = study(graded(), kernels=[Gaussian(1), Poly(1, 3)], n_splits=3).kernels
    assert list(poly.influence) == ["y", "1", "noise"]
    assert poly.influence["y"].mean > 0 > poly.influence["1"].mean
    assert gaussian.influence == {}


@pytest.mark.slow
def test_the_result_follows_the_seed_and_not_the_number_of_jobs():
    calls = []
    serial = study(graded(), n_splits=3, progress=lambda *call: calls.append(call))
    assert calls == [(1, 3), (2, 3), (3, 3)]
    assert serial == study(graded(), n_splits=3, jobs=2)
    assert serial.kernels != study(graded(), n_splits=3, seed=1).kernels


def test_the_baseline_equals_a_t_test_and_a_fit_in_every_fold():
    generator = np.random.default_rng(1)
    is_first = generator.random(50) < 0.35
    X = generator.normal(3, 1, (50, 12)) + np.outer(is_first, np.linspace(0, 0.8, 12))
    expected = []
    for i in range(len(X)):
        rest, first = np.delete(X, i, axis=0), np.delete(is_first, i)
        best = np.argsort(-np.abs(stats.ttest_ind(rest[first], rest[~first]).statistic))[:4]
        fit = np.linalg.lstsq(np.column_stack([rest[:, best], np.ones(49)]), 2.0 * first - 1)[0]
        expected.append(np.append(X[i, best], 1) @ fit > 0)
    assert list(leave_one_out(X, is_first, 4)) == expected


def test_the_baseline_finds_nothing_in_noise():
    # Selecting on all 100 examples first would score 0.75 here.
    X, is_first = np.random.default_rng(2).normal(size=(100, 1000)), np.arange(100) < 50
    assert np.mean(leave_one_out(X, is_first) == is_first) < 0.62


def test_the_baseline_copes_with_constant_repeated_and_lone_features():
    is_first = np.arange(20) < 8
    X = np.column_stack([is_first, is_first, np.full(20, 0.1), np.eye(20)[3]])
    assert list(leave_one_out(X, is_first)) == list(is_first)


def test_default_stages_and_tasks():
    assert tuple(default_stages(synthetic_cohort())) == STAGES
    assert list(default_stages(labelled([0.5], (0, 10)))) == [k / 2 for k in range(21)]
    marks = labelled(range(10), (0, 12))
    assert default_tasks(marks.labels, default_stages(marks)) == [
        Task("ends", [(0, 0)], [(9, 12)]),
        Task("halves", [(0, 4)], [(5, 12)]),
    ]
    assert [task.name for task in default_tasks(np.array([0, 1]), np.arange(2))] == ["halves"]
    assert default_tasks(np.ones(5), np.arange(3)) == []


def test_an_estimate_leaves_out_the_splits_with_no_example():
    assert Estimate.of([0, np.nan, 1]) == Estimate(0.5, 0.5, 2)
    assert Estimate.of([np.nan]) == Estimate(None, None, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_train": 500, "n_calibration": 100}, "the table has 150"),
        ({"n_train": 149}, "split into 149, 0 and 1"),
        ({"n_splits": 0}, "at least one split"),
        ({"stages": [0, 9]}, "within 0 to 4"),
        ({"tasks": [Task("t", [(0, 2)], [2])]}, "overlap"),
        ({"tasks": [Task("t", [0], [7])]}, "second group of task 't' has no example"),
        ({"tasks": [Task("t", [1], [4])], "stages": [0, 4]}, "first group .* has no stage"),
        ({"tasks": [Task("t", [0], [1])] * 2}, "same name"),
    ],
)
def test_a_study_that_cannot_be_run_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        study(graded(), **options)


def test_a_table_of_labels_alone_is_refused():
    with pytest.raises(ValueError, match="no feature"):
        study(labelled([0, 1] * 10, (0, 1)))
