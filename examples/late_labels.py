"""Synthetic marks that come a week late, from two schools, with a stop half way."""

from collections import deque

import numpy as np

from streamcp.files import load, save
from streamcp.online import AdaptiveConformalRegressor

NOISE = {"north": 0.7, "south": 2.5}
DELAY = 7

generator = np.random.default_rng(0)
model = AdaptiveConformalRegressor(bounds=(0, 20), group_by="school")
waiting = deque()

for day in range(4000):
    pupil = {"school": generator.choice(list(NOISE)), "hours": generator.uniform(0, 8)}
    model.predict_one(pupil, with_interval=True, id=day)
    mark = 6 + pupil["hours"] + generator.normal(0, NOISE[pupil["school"]])
    waiting.append((day, pupil, np.clip(mark, 0, 20)))
    if len(waiting) > DELAY:
        then, pupil, mark = waiting.popleft()
        model.learn_one(pupil, mark, id=then)
    if day == 2000:  # The file holds the open rounds too.
        save(model, "marks.model")
        model = load("marks.model")

for school, coverage in model.coverage_by_group.items():
    interval = model.predict_one({"school": school, "hours": 4}, with_interval=True)
    print(f"{school}: {interval.lower:.1f} to {interval.upper:.1f}, having covered {coverage:.0%}")

# south: 6.0 to 13.7, having covered 90%
# north: 8.7 to 11.1, having covered 90%
