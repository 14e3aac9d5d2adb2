import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from streamcp.experiments.reliability import MAX_WAITING, Reliability


def after(forecasts, labels):
    reliability = Reliability()
    for forecast, label in zip(forecasts, labels, strict=True):
        reliability = reliability.after(float(forecast), float(label))
    return reliability


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (-0.5, 0.0)])
def test_the_score_and_the_curve_are_those_of_scikit_learn(low, high):
    generator = np.random.default_rng(0)
    said = generator.uniform(-0.1, 1.1, 500)
    came, probabilities = np.sort(generator.random(500) < 0.4), np.clip(said, 0, 1)
    reliability = after(low + said * (high - low), np.where(came, high, low))
    assert reliability.brier == pytest.approx(brier_score_loss(came, probabilities))
    assert reliability.constant_brier == pytest.approx(np.var(came))
    curve = np.transpose([(each.frequency, each.probability) for each in reliability.curve])
    expected = calibration_curve(came, probabilities, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(curve, expected)


@pytest.mark.parametrize("labels", [[], [1] * 20, [1] * 2000, [-1, 1] * 10 + [0], [0.2, 0.7]])
def test_other_labels_get_no_score(labels):
    assert after(np.zeros(len(labels)), labels).brier is None


def test_a_long_run_of_one_label_takes_bounded_space_and_is_scored():
    reliability = after([0.5] * 3 * MAX_WAITING, [1] * 3 * MAX_WAITING)
    assert not reliability.waiting
    assert reliability.after(-0.5, -1).brier == 1 / 16


def test_pooled_games_are_as_one_long_game():
    forecasts, labels = np.arange(-8, 8) / 8, [1, -1, -1, -1] * 4
    halves = [after(forecasts[part], labels[part]) for part in (slice(8), slice(8, 16))]
    assert Reliability.pooled(halves) == after(forecasts, labels)
