"""From the levels that are off to the shape of the fault: too narrow, too wide or shifted."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from streamcp.audit.books import Books
from streamcp.audit.calibration import point_of
from streamcp.audit.findings import Direction, Evidence, Finding
from streamcp.audit.noise import Noise
from streamcp.audit.ranges import CLEAR
from streamcp.audit.roster import ROUND
from streamcp.audit.tallies import joined


def of_one_stretch(biases: Sequence[Finding]) -> list[Finding]:
    """The first, and the others that were found in much the same rounds."""

    def shares_rounds(bias: Finding) -> bool:
        lows, highs = (
            [float(getattr(b, end)) for b in (bias, biases[0])] for end in ("low", "high")
        )
        return 3 * (min(highs) - max(lows) + 1) > max(highs) - min(lows) + 1

    return list(filter(shares_rounds, biases))


def shape(evidence: Sequence[Evidence], biases: Sequence[Finding]) -> tuple[Direction, ...]:
    """What is wrong with the spread and with the centre, the greater fault first.

    On the scale of normal scores, a shift moves the shares of all levels alike, and a wrong spread
    tilts them. So a line is fitted to them, in the rounds of the first of the biases.
    """
    quantiles = [each for each in evidence if each.claim.kind == "quantile"]
    first = next((bias for bias in biases if bias.quantile is not None), None)
    if first is None or len(quantiles) < 2:
        return tuple(bias.direction for bias in biases if bias.interval is not None)

    levels = []
    shifts = []
    errors = []
    for claim, books, *_ in quantiles:
        rows = _stretch(books, float(first.low), float(first.high))
        if n := rows["n"]:
            _, _, level, share = point_of(rows, claim)
            score = ndtri(level)
            density = np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)
            least = min(0.5 / n, level, 1 - level)
            levels.append(score)
            shifts.append(ndtri(np.clip(share, least, 1 - least)) - score)
            errors.append(
                Noise.of(books).of_sum(n, rows["variance"], are_rounds=True) / n / density
            )
    # Levels on one side of the median cannot tell a shift from a wrong spread.
    if len(levels) < 2 or not min(levels) <= 0 <= max(levels):
        return (first.direction,)
    tilt, shift = np.polyfit(levels, shifts, 1, w=1 / np.array(errors))
    faults: list[tuple[float, Direction]] = [
        (abs(tilt) * np.sqrt(np.mean(np.square(levels))), "too narrow" if tilt < 0 else "too wide"),
        (abs(shift), "too low" if shift < 0 else "too high"),
    ]
    (lesser, second), (greater, main) = sorted(faults)
    return (main, second) if lesser > max(greater / 3, CLEAR * min(errors)) else (main,)


def _stretch(books: Books, low: float, high: float) -> np.void:
    """The rounds with these numbers, as nearly as the bins allow."""
    runs = (
        joined(bins[(bins["high"] >= low) & (bins["low"] <= high)])
        for bins in (books.bins(ROUND), books.winning_bins(ROUND))
    )
    return min(runs, key=lambda rows: abs(rows["low"] - low) + abs(rows["high"] - high))
