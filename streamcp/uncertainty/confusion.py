"""Correcting a classifier's probabilities by what has lately come of its guesses.

After a drift a classifier is confidently wrong for a long time, and sets that follow its own
probabilities must then hold nearly every class. But its mistakes have a pattern, which the recent
rows of its confusion matrix show. A softmax weighs that evidence against its probabilities.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, padded
from streamcp._numerics.compiling import compiled, inlined

MAX_CLASSES = 1000  # Later ones are judged by their probabilities alone.
RATES = (0.01, 0.15)  # At which a slow and a fast confusion matrix forget.
N_RATES = len(RATES)
# The evidence for a class is its probability on three scales, and its share in each matrix.
N_OWN = 3
N_TERMS = N_OWN + N_RATES
FIRST_WEIGHTS = (0.0, 0.5, 0.0, 0.25, 0.25)
FLOOR, LEAST = 0.005, 1e-100
STEP, SQUARES_RATE = 0.02, 0.01


class Confusion:
    """Classes go by their numbers, and a vector of probabilities has one for each class so far."""

    def __init__(self) -> None:
        # For each rate and each guess of the classifier, the shares of the labels that followed.
        self._shares = np.zeros((N_RATES, 0, 0), np.float32)
        self._counts = np.zeros(0)
        self._fit = np.array([FIRST_WEIGHTS, np.ones(N_TERMS)])  # And the gradients' squares.

    def corrected(self, probabilities: Floats) -> Floats:
        """The chance of each class. It changes nothing."""
        return _weigh(self._shares, self._counts, self._fit, probabilities, -1)

    def learn(self, probabilities: Floats, label: int) -> None:
        """Take in the label of a row that had these probabilities."""
        n_classes = min(len(probabilities), MAX_CLASSES)
        if n_classes > len(self._counts):
            room = min(n_classes + n_classes // 4, MAX_CLASSES)
            self._shares = padded(self._shares, N_RATES, room, room)
            self._counts = padded(self._counts, room)
        _weigh(self._shares, self._counts, self._fit, probabilities, label)


@compiled
def _weigh(
    shares: np.ndarray, counts: Floats, fit: Floats, probabilities: Floats, label: int
) -> Floats:
    """Return the corrected chances, and learn from the label unless it is -1."""
    n = len(probabilities)
    guess = 0
    for k in range(n):
        guess = k if probabilities[k] > probabilities[guess] else guess
    terms = np.empty((n, N_TERMS))
    chances = np.empty(n)
    highest = -np.inf
    for k in range(n):
        p = probabilities[k]
        terms[k, 0] = 2 * p
        terms[k, 1] = math.log(p + FLOOR)
        terms[k, 2] = -math.log(1 - math.log(min(p + LEAST, 1.0)))
        is_followed = guess < len(counts) and k < len(counts)
        for r in range(N_RATES):
            share = p
            if is_followed:  # The classifier's own word counts as one label.
                n_labels = min(counts[guess], 1 / RATES[r])
                share = (n_labels * shares[r, guess, k] + p) / (n_labels + 1)
            terms[k, N_OWN + r] = math.log(share + FLOOR)
        chances[k] = 0.0
        for t in range(N_TERMS):
            chances[k] += fit[0, t] * terms[k, t]
        highest = max(highest, chances[k])
    total = 0.0
    for k in range(n):
        chances[k] = math.exp(chances[k] - highest)
        total += chances[k]
    for k in range(n):
        chances[k] /= total
    if 0 <= label < n:
        _step(fit, terms, chances, label)
        if guess < len(counts):
            counts[guess] += 1
            for r in range(N_RATES):
                rate = max(RATES[r], 1 / counts[guess])
                for k in range(min(n, len(counts))):
                    shares[r, guess, k] += rate * ((k == label) - shares[r, guess, k])
    return chances


@inlined
def _step(fit: Floats, terms: Floats, chances: Floats, label: int) -> None:
    """Move each weight up the gradient of the label's log chance, over that one's usual size."""
    for t in range(N_TERMS):
        gradient = terms[label, t]
        for k in range(len(chances)):
            gradient -= chances[k] * terms[k, t]
        fit[1, t] += SQUARES_RATE * (gradient * gradient - fit[1, t])
        fit[0, t] += STEP * gradient / math.sqrt(fit[1, t] + 0.01)
