"""Inner products and distances between two sets of rows.

A matrix product from BLAS rounds an entry differently in batches of different sizes, which would
break ties between calibration and test scores. These loops treat every pair alike.
"""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined, vectorised
from streamcp._numerics.least_squares import dot


@compiled
def inner_products(left: Floats, right: Floats) -> Floats:
    products = _one_for_each_pair(left, right)
    for i in range(len(left)):
        for j in range(len(right)):
            products[i, j] = dot(left[i], right[j])
    return products


@compiled
def squared_distances(left: Floats, right: Floats) -> Floats:
    distances = _one_for_each_pair(left, right)
    for i in range(len(left)):
        for j in range(len(right)):
            distances[i, j] = _squared_distance(left[i], right[j])
    return distances


@compiled
def absolute_distances(left: Floats, right: Floats) -> Floats:
    distances = _one_for_each_pair(left, right)
    for i in range(len(left)):
        for j in range(len(right)):
            distances[i, j] = _absolute_distance(left[i], right[j])
    return distances


@inlined
def _one_for_each_pair(left: Floats, right: Floats) -> Floats:
    if left.shape[1] != right.shape[1]:
        raise ValueError("the two sets of objects must have the same number of features")
    return np.empty((len(left), len(right)))


@vectorised
def _squared_distance(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += (left[k] - right[k]) ** 2
    return total


@vectorised
def _absolute_distance(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += abs(left[k] - right[k])
    return total
