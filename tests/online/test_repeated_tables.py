"""A forecaster without a time is given labels that it has learned."""

import numpy as np
import pandas as pd
import pytest

from streamcp.data.recurrence import opening_recurs
from streamcp.files import dumps
from streamcp.online import ConformalForecaster

SALES = pd.DataFrame({"shop": ["a", "b"] * 2600, "y": np.random.default_rng(0).poisson(20, 5200)})


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (np.s_[:120], np.s_[:120]),
        (np.s_[:120], np.s_[:140]),
        (np.s_[:120], np.s_[60:140]),
        (np.s_[:5100], np.s_[:]),
    ],
    ids=["same", "grown", "sliding", "longer than the history"],
)
def test_they_are_refused_and_new_ones_are_not(first, again):
    model = ConformalForecaster(1, series="shop", seasons=[])
    model.learn_many(SALES[first], "y")
    before = dumps(model)
    with pytest.raises(ValueError, match="repeats labels of the series 'a' that have been learned"):
        model.learn_many(SALES[again], "y")
    assert dumps(model) == before
    model.learn_many(SALES[first.stop :][:100], "y")
    assert set(model.what_if().to_frame()["origin"]) == {first.stop // 2 + 50}


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.poisson(0.2, 2000),
        lambda random: random.poisson(100, 2000),
        lambda random: random.choice([-1, 1], 2000).cumsum(),
        lambda random: (random.random(2000) < 0.05).cumsum() % 2,
        lambda random: np.resize(random.random(12), 2000),
    ],
    ids=["sparse", "counts", "walk", "switch", "cycle"],
)
def test_the_next_labels_of_a_series_are_not_taken_for_old_ones(draw):
    for seed in range(5):
        labels = draw(np.random.default_rng(seed))
        assert not any(opening_recurs(labels[n:], labels[:n]) for n in range(50, 2000, 25))
