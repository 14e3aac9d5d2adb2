"""Each series' usual value of every feature, beside which that feature's part is measured."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.stretches import Stretches

EVENT_SHARE = 0.25  # A feature that is 0 or blank more often than this marks events.
# Where in a series to look for its most common value. Even spaces could fall in step with a season.
_SAMPLED = np.arange(1, 32) * (np.sqrt(5) - 1) / 2 % 1


def usual_values(numbers: Floats, lengths: Integers, texts: Integers) -> Floats:
    """A row for each of the series whose kept features lie side by side, with NaN for a blank.

    The usual value is "no event" for a feature that marks events. For another it is the value
    that most rows have or, if there is none, the mean of a number and the commonest of a text.

    Args:
        texts: the slots that hold the numbers of categories.
    """
    firsts = lengths.cumsum() - lengths

    def shares(is_so: np.ndarray) -> Floats:
        return np.add.reduceat(is_so, firsts, dtype=np.int64) / lengths[:, np.newaxis]

    sample = numbers[firsts[:, np.newaxis] + (lengths[:, np.newaxis] * _SAMPLED).astype(np.int64)]
    n_alike = (sample[:, :, np.newaxis] == sample[:, np.newaxis]).sum(axis=2)
    commonest = np.take_along_axis(sample, n_alike.argmax(axis=1)[:, np.newaxis], axis=1)[:, 0]
    is_text = np.isin(np.arange(numbers.shape[1]), texts)
    blank_shares = shares(np.isnan(numbers))
    with np.errstate(all="ignore"):
        means = np.add.reduceat(np.nan_to_num(numbers), firsts) / lengths[:, np.newaxis]
        means /= 1 - blank_shares
    is_common = is_text | (shares(numbers == commonest.repeat(lengths, axis=0)) > 0.5)
    usual = np.where(is_common, commonest, means)
    usual[(shares(numbers == 0) > EVENT_SHARE) & ~is_text] = 0
    usual[blank_shares > np.where(is_text, EVENT_SHARE, 0.5)] = np.nan
    return usual


def lone_rows(codes: Integers, numbers: Floats) -> Stretches:
    """Each row as a stretch of its own, which reads as if its features had always been so."""
    return Stretches(codes, np.zeros(len(codes)), numbers, np.ones(len(codes), np.bool_))
