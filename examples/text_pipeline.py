"""Synthetic support tickets: the hours that each will take, from its text, known 20 tickets later.

Half way through, refunds start to take much longer.
"""

import math

import numpy as np
from river import feature_extraction, utils

from streamcp.online import AdaptiveConformalRegressor, Coverage, Width, progressive_interval_score

HOURS = {"refund": 2, "password": 1, "outage": 9, "invoice": 3}
FILLERS = [f"word{k}" for k in range(500)]


def tickets(generator):
    for number in range(6000):
        topic = generator.choice(list(HOURS))
        hours = HOURS[topic] + (6 if topic == "refund" and number >= 3000 else 0)
        text = " ".join([topic, *generator.choice(FILLERS, 6)])
        yield {"text": text}, 4 + hours + generator.uniform(-1, 1)


regressor = AdaptiveConformalRegressor(bounds=(0, math.inf))
model = feature_extraction.TFIDF(on="text") | regressor
metrics = Coverage() + utils.Rolling(Width, window_size=500)
stream = tickets(np.random.default_rng(0))
coverage, width = progressive_interval_score(stream, model, metrics, delay=20)

print(f"Covered {coverage.get():.0%}, lately with a width of {width.get():.1f} hours")
print("The alarm rang:", regressor.alarm.n_alarms > 0)
for topic in ("password", "refund"):
    hours = model.predict_one({"text": f"{topic} word1 word2 word3 word4 word5 word6"})
    print(f"{topic}: {hours:.1f} hours")

# Covered 90%, lately with a width of 3.1 hours
# The alarm rang: True
# password: 5.2 hours
# refund: 11.4 hours
