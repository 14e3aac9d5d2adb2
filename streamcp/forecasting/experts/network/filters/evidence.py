"""How likely the labels have been under each candidate, over the last few hundred steps.

A running error follows the last weeks, and is too noisy to show a small difference, such as that
between a steady rate and one that drifts. A sum of log-likelihoods shows it.
"""

import math

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters import layout as at

KEPT = 0.997
ERRORS_A_DEVIATION = 1.25
# In deviations. An error counts by its square up to the first, and by its size up to the second.
LARGE, LARGEST = 3.0, 6.0


@inlined
def add_costs(label: float, usual_error: float, candidates: Floats, costs: Floats) -> None:
    """Add minus the log-likelihood of a label. An absent candidate pays as the centre does."""
    inverse = 1 / (ERRORS_A_DEVIATION * usual_error + 1e-300)
    central = abs(label - candidates[at.CENTRE])
    for k in range(at.N_TRACKED):
        error = abs(label - candidates[k])
        score = min((central if math.isnan(error) else error) * inverse, LARGEST)
        costs[k] = costs[k] * KEPT + score * min(score, LARGE) / 2


@inlined
def weigh_evidence(costs: Floats, example: Floats) -> None:
    """Write the candidates' mean by their likelihoods, and how far each kind is behind the best."""
    least = math.inf
    for k in range(at.N_TRACKED):
        least = min(least, costs[k])
    for kind in range(at.N_KINDS):
        example[at.FIRST_DEFICIT + kind] = math.inf
    total = 0.0
    weights = 0.0
    for k in range(at.N_TRACKED):
        deficit = costs[k] - least
        place = at.FIRST_DEFICIT + at.KINDS[k]
        example[place] = min(example[place], deficit)
        if not math.isnan(example[k]):
            weight = (1 / (1 + deficit / 8)) ** 8  # It is near exp(-deficit), and quicker.
            total += weight * (example[k] - example[at.CENTRE])
            weights += weight
    example[at.LIKELIEST] = example[at.CENTRE] + total / weights
    for kind in range(at.N_KINDS):
        example[at.FIRST_DEFICIT + kind] = math.log(example[at.FIRST_DEFICIT + kind] + 1) / 2
