"""The paper's method on synthetic marks out of 20: play, take a snapshot, calibrate, predict."""

import numpy as np

from streamcp.conformal import InductiveConformal
from streamcp.data import Bounds
from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature
from streamcp.kernels import Poly

generator = np.random.default_rng(0)
X = generator.normal(0, 0.5, (3000, 3))
marks = np.clip(11 + X @ [5, -3, 1] + generator.normal(0, 1.5, 3000), 0, 20)
bounds = Bounds(0, 20)
y = bounds.to_unit(marks)

game = Game(ReplayNature(X, y), DefensivePredictor(), KernelSceptic(Poly(1, 3)))
game.play(500)
icp = InductiveConformal(game.snapshot(), X[500:1000], y[500:1000])
regions = [icp.prediction_set(x, confidence_level=0.9) for x in X[1000:]]

for region, mark in zip(regions[:5], marks[1000:1005], strict=True):
    ends = (map(bounds.from_unit, interval) for interval in region.intervals)
    spelled = " and ".join(f"{low:.1f} to {high:.1f}" for low, high in ends) or "empty"
    print(f"The set is {spelled}; the mark was {mark:.1f}")
covered = [label in region for label, region in zip(y[1000:], regions, strict=True)]
print(f"The 90% sets cover {np.mean(covered):.0%} of {len(covered)} marks")

# The set is 7.0 to 12.7; the mark was 10.6
# The set is 5.2 to 10.5; the mark was 5.9
# The set is 9.5 to 15.1; the mark was 9.4
# The set is 8.9 to 14.5; the mark was 9.9
# The set is 14.4 to 19.0; the mark was 18.1
# The 90% sets cover 89% of 2000 marks
