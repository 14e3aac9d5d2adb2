"""The adaptive model's commonest round goes straight to its forecaster, with the same results."""

import numpy as np

from streamcp.online import AdaptiveConformalRegressor, ExchangeabilityAlarm


def test_it_equals_the_public_round_even_as_columns_and_the_threshold_change():
    quick, public = AdaptiveConformalRegressor((0, 20)), AdaptiveConformalRegressor((0, 20))
    for n, (a, b, noise) in enumerate(np.random.default_rng(0).random((400, 3)).tolist()):
        x = {"a": a} if n < 50 else {"a": a, "b": b} if n % 7 else {"a": a, "c": "text"}
        y = 5 * a + noise * (1 if n < 300 else 10)
        if n == 200:
            quick.alarm.threshold = public.alarm.threshold = 2
        interval, issued = quick.predict_one(x, with_interval=True), public.open_round(x)
        assert (interval.lower, interval.upper) == (issued.lower, issued.upper)
        quick.learn_one(x, y)
        public.close_round(x, y)
        assert quick.alarm.capital == public.alarm.capital
    assert quick.alarm.n_alarms > 0


def test_an_alarm_of_another_kind_is_shown_every_score():
    scores = []

    class Listener(ExchangeabilityAlarm):
        def update_score(self, score, resolution=0.0):
            scores.append(score)

    model = AdaptiveConformalRegressor((0, 20))
    model.alarm = Listener()
    forecast = model.predict_one({"a": 1.0})
    model.learn_one({"a": 1.0}, 3.0)
    assert scores == [forecast - 3]
