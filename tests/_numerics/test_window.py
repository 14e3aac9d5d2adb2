import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp._numerics.window import count_below, replace_score, sort_few

law = settings(derandomize=True, database=None, deadline=None)
scores = st.lists(st.sampled_from([-2.0, -1.0, 0.0, 1.0, 2.0, math.inf]), max_size=30)


@law
@given(scores, st.integers(1, 8))
def test_the_window_is_the_latest_scores_in_order(scores, capacity):
    ordered = np.full(capacity, math.inf)
    for n, score in enumerate(scores):
        replace_score(ordered[: n + 1], scores[n - capacity] if n >= capacity else math.inf, score)
    assert ordered[: len(scores)].tolist() == sorted(scores[-capacity:])


@law
@given(scores)
def test_sorting_and_counting(scores):
    ordered = sort_few(np.array(scores))
    assert ordered.tolist() == sorted(scores)
    assert count_below(ordered, 1.0) == sum(score < 1 for score in scores)
