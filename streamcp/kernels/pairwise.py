"""Inner products and distances between two sets of rows.

A matrix product from BLAS rounds an entry differently in batches of different sizes, which would
break ties between calibration and test scores. These loops treat every pair alike.
"""

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import vectorised


@vectorised
def inner_products(left: Floats, right: Floats) -> Floats:
    products = np.empty((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            total = 0.0
            for k in range(left.shape[1]):
                total += left[i, k] * right[j, k]
            products[i, j] = total
    return products


@vectorised
def squared_distances(left: Floats, right: Floats) -> Floats:
    distances = np.empty((len(left), len(right)))
    for i in range(len(left)):
        for j in range(len(right)):
            total = 0.0
            for k in range(left.shape[1]):
                total += (left[i, k] - right[j, k]) ** 2
            distances[i, j] = total
    return distances
