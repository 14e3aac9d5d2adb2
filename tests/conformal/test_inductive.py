import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamcp.conformal import InductiveConformal
from streamcp.game import DefensivePredictor, Game, KernelSceptic, PolynomialBet, ReplayNature
from streamcp.kernels import Gaussian, Poly
from tests.slow import slow

generator = np.random.default_rng(0)
X = generator.normal(0, 0.5, (200, 4))
Y = np.tanh(X[:, 0] - X[:, 1] ** 2 + generator.normal(0, 0.3, 200))
LABELS = np.linspace(-1, 1, 21)
SCORES = ["stake", "change", "residual"]


def snapshot_of(sceptic, objects=X[:40], labels=Y[:40]):
    game = Game(ReplayNature(objects, labels), DefensivePredictor(), sceptic)
    game.play()
    return game.snapshot()


class Identity:
    def announce(self, round):
        return PolynomialBet([round.x[0], -1])


def test_algorithm_3_on_paper():
    # S(y) = x - y, so the calibration scores are 1/32, ..., 19/32.
    icp = InductiveConformal(snapshot_of(Identity(), [], []), [[0]] * 19, np.arange(1, 20) / 32)
    assert icp.p_values([0.25], [0.25, 0.75, 0.8125, -1]).tolist() == [1, 5 / 20, 3 / 20, 1 / 20]
    narrow, wide, whole = icp.prediction_sets([0.5], [0.9, 0.95, 0.99])
    assert_allclose(narrow.intervals, [(0.5 - 18 / 32, 1)])
    assert_allclose(wide.intervals, [(0.5 - 19 / 32, 1)])
    assert whole.intervals == ((-1, 1),)
    # This label's p-value is 2/20, which floats find greater than 1 - 0.9.
    assert icp.grid_sets([0], [19 / 32], [0.9, 0.95]).tolist() == [[False], [True]]
    assert 19 / 32 not in icp.prediction_set([0], 0.9)


def test_with_no_calibration_the_set_is_the_whole_range():
    icp = InductiveConformal(snapshot_of(KernelSceptic()), [], [])
    assert icp.prediction_set(X[0]).intervals == ((-1, 1),)
    assert icp.p_values(X[0], [0.3]).tolist() == [1]


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    "sceptic",
    [KernelSceptic, lambda: KernelSceptic(explicit=False), lambda: KernelSceptic(Gaussian())],
)
def test_a_calibration_example_ties_with_itself_in_every_view(sceptic, score):
    objects, labels = X[40:59], Y[40:59]
    icp = InductiveConformal(snapshot_of(sceptic()), objects, labels, score=score)
    together = icp.scores(objects, labels[:, np.newaxis])[:, 0]
    alone = [icp.scores(x, [y])[0] for x, y in zip(objects, labels, strict=True)]
    assert together.tolist() == alone
    assert sorted(alone) == icp.calibration.scores.tolist()
    covered = [y in icp.prediction_set(x) for x, y in zip(objects, labels.tolist(), strict=True)]
    assert covered == (together <= sorted(alone)[17]).tolist()


@pytest.mark.parametrize("score", SCORES)
def test_grids_p_values_and_sets_agree_and_nest(score):
    icp = InductiveConformal(snapshot_of(KernelSceptic()), X[40:90], Y[40:90], score=score)
    objects, levels = X[90:100], [0.5, 0.9, 0.95]
    p_values, grids = icp.p_values(objects, LABELS), icp.grid_sets(objects, LABELS, levels)
    assert_array_equal(p_values, [icp.p_values(x, LABELS) for x in objects])
    assert_array_equal(grids, [p_values > 1 - level for level in levels])
    assert (grids[:-1] <= grids[1:]).all()
    for x, grid in zip(objects, grids.swapaxes(0, 1), strict=True):
        assert_array_equal([[y in s for y in LABELS] for s in icp.prediction_sets(x, levels)], grid)
    assert (icp.p_values(objects, LABELS, smoothed=True) < p_values).all()


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(("m", "level", "expected"), [(19, 0.9, 18 / 20), slow(12, 0.8, 11 / 13)])
def test_coverage_over_many_splits_is_the_rank_over_m_plus_1(score, m, level, expected):
    generator, coverages = np.random.default_rng(1), []
    for _ in range(300):
        training, calibration, test = np.split(generator.permutation(200), [10, 10 + m])
        snapshot = snapshot_of(KernelSceptic(Poly(1, 3)), X[training], Y[training])
        icp = InductiveConformal(snapshot, X[calibration], Y[calibration], score=score)
        coverages.append(icp.grid_sets(X[test], Y[test, np.newaxis], level).mean())
    # A rank that is off by one would be ten standard errors away.
    assert np.mean(coverages) == pytest.approx(expected, abs=3 * np.std(coverages) / 300**0.5)


@pytest.mark.parametrize(
    ("objects", "labels", "options", "cause"),
    [
        (X[:3], Y[:2], {}, "3 objects but 2 labels"),
        (X[:2], [0, 15], {}, r"\[-1, 1\]"),
        (X[:2], [0, np.nan], {}, "finite"),
        (X[:2, :3], Y[:2], {}, "4 features"),
        (X[:2], Y[:2], {"score": "loss"}, "one of stake, change, residual"),
    ],
)
def test_a_mistake_is_named(objects, labels, options, cause):
    with pytest.raises(ValueError, match=cause):
        InductiveConformal(snapshot_of(KernelSceptic()), objects, labels, **options)
