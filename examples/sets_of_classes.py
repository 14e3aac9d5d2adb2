"""Sets of classes for river's image segments, through a change in what three labels mean."""

from river import datasets, naive_bayes, utils

from streamcp.online import AdaptiveConformalClassifier, Coverage, SetSize

SWAPS = {"sky": "grass", "grass": "path", "path": "sky"}

model = AdaptiveConformalClassifier(naive_bayes.GaussianNB(), confidence_level=0.9, by_class=True)
coverage = utils.Rolling(Coverage, window_size=750)
size = utils.Rolling(SetSize, window_size=750)

for number, (x, label) in enumerate(datasets.ImageSegments(), 1):
    if number > 1000:
        label = SWAPS.get(label, label)
    classes = model.prediction_set(x)
    coverage.update(label, classes)
    size.update(label, classes)
    model.learn_one(x, label)
    if number % 750 == 0:
        print(f"Up to row {number}: covered {coverage.get():.0%} with {size.get():.1f} classes")

print("The alarm rang:", model.alarm.n_alarms > 0)
print(f"The worst class is covered {min(model.coverage_by_class.values()):.0%} of the time")

# Up to row 750: covered 95% with 3.1 classes
# Up to row 1500: covered 89% with 1.6 classes
# Up to row 2250: covered 91% with 1.8 classes
# The alarm rang: True
# The worst class is covered 90% of the time
