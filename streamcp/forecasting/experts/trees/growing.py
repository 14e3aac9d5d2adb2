"""Growing extremely randomised trees (Geurts, Ernst and Wehenkel 2006).

Each node tries one random cut in each of some features, and takes the one that best parts three
targets. A large node judges its cuts on a sample of its rows, which makes this several times as
quick as scikit-learn's trees. The sums are of integers, so every processor grows the same trees.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined

# A node sends a row to RIGHT if its FEATURE is above the THRESHOLD, and else to the next node. A
# leaf has 0 as RIGHT. The nodes are a matrix of 32-bit integers, whose last column holds floats.
FEATURE, RIGHT, THRESHOLD = range(3)
NODE_SAMPLE = 128
# A row's targets and a count of 1 are packed in one integer, so that one addition sums them all.
N_TARGETS, COUNT_BITS, TARGET_BITS = 3, 8, 18
RESOLUTION = 2**TARGET_BITS // NODE_SAMPLE - 1


def grow_trees(
    X: np.ndarray,
    targets: Floats,
    samples: Integers,
    least_leaf: int,
    n_tried: int,
    generator: np.random.Generator,
) -> tuple[Integers, np.ndarray, Floats]:
    """The roots and the nodes of the trees, and each feature's share of their gain.

    Args:
        X: single floats, with a row for each feature.
        targets: of shape (rows, N_TARGETS), from -1 to 1.
        samples: for each tree, its rows in a random order.
        least_leaf: the fewest of them that a leaf may have.
        n_tried: how many features each node tries, of those that vary in it.
    """
    steps = np.rint((targets + 1) / 2 * RESOLUTION).astype(np.int64)
    packed = (steps << (COUNT_BITS + TARGET_BITS * np.arange(N_TARGETS))).sum(axis=1) + 1
    n_trees, n_rows = samples.shape
    nodes = np.zeros((n_trees * 2 * max(n_rows // least_leaf, 1), 3), np.int32)
    roots = np.zeros(n_trees + 1, np.int64)
    gains = np.zeros(len(X))
    features = np.arange(len(X), dtype=np.uint32)
    values = np.empty(NODE_SAMPLE, np.float32)
    for t in range(n_trees):
        seed = int(generator.integers(2**62))
        rows = np.vstack([samples[t], samples[t]]).astype(np.uint32)
        roots[t + 1] = _grow_tree(
            *(X, packed, rows, features, least_leaf, n_tried, seed, roots.item(t)),
            *(nodes, nodes.view(np.float32), gains),
            *(values, np.empty(NODE_SAMPLE, np.int64), np.empty((n_rows + 1, 3), np.int64)),
        )
    return roots[:-1], nodes[: roots[-1]].copy(), gains / (gains.sum() or 1.0)


@compiled
def _grow_tree(
    X: np.ndarray,
    packed: Integers,
    rows: np.ndarray,
    features: np.ndarray,
    least_leaf: int,
    n_tried: int,
    state: int,
    node: int,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    gains: Floats,
    values: np.ndarray,
    targets: Integers,
    stack: Integers,
) -> int:
    """Write the tree depth first from this node on, and return the node after its last.

    The second line of `rows` and the last three arrays are scratch space. The stack has the start
    and the end of the rows of each right child that is still to grow, and its parent.
    """
    start = 0
    end = rows.shape[1]
    depth = 0
    while True:
        n = min(end - start, NODE_SAMPLE)
        best_gain = 0.0
        best_feature = features[0]
        best_threshold = np.float32(0)
        total = n_varying = 0
        is_mixed = False
        for i in range(n if n >= 2 * least_leaf else 0):
            targets[i] = packed[rows[0, np.uint64(start + i)]]
            total += targets[i]
            is_mixed |= targets[i] != targets[0]
        for k in range(len(features) if is_mixed else 0):
            state = _next_state(state)
            other = k + int(_uniform(state) * (len(features) - k))
            feature = features[other]
            features[other] = features[k]
            features[k] = feature
            least = greatest = X[feature, rows[0, start]]
            for i in range(n):
                value = values[i] = X[feature, rows[0, np.uint64(start + i)]]
                least = value if value < least else least
                greatest = value if value > greatest else greatest
            if least == greatest:
                continue
            state = _next_state(state)
            threshold = np.float32(least + _uniform(state) * (np.float64(greatest) - least))
            threshold = threshold if threshold < greatest else least
            left = 0
            for i in range(n):
                left += targets[i] * (values[i] <= threshold)
            gain = _gain(left, total, least_leaf)
            if gain > best_gain:
                best_gain = gain
                best_feature = feature
                best_threshold = threshold
            n_varying += 1
            if n_varying == min(n_tried, n):  # A few rows can be parted in only a few ways.
                break
        if best_gain > 0:
            nodes[node, FEATURE] = best_feature
            thresholds[node, THRESHOLD] = best_threshold
            gains[best_feature] += best_gain * (end - start) / n
            middle = _partition(X, best_feature, best_threshold, rows, start, end)
            stack[depth, 0] = middle
            stack[depth, 1] = end
            stack[depth, 2] = node
            end = middle
            depth += 1
        elif depth:
            depth -= 1
            start = stack[depth, 0]
            end = stack[depth, 1]
            nodes[stack[depth, 2], RIGHT] = node + 1
        else:
            return node + 1
        node += 1


@inlined
def _gain(left: int, total: int, least_leaf: int) -> float:
    """By how much the cut lowers the targets' squared error; 0 if a side has too few rows."""
    n_left = left & (2**COUNT_BITS - 1)
    n = total & (2**COUNT_BITS - 1)
    if n_left < least_leaf or n - n_left < least_leaf:
        return 0.0
    squares = 1e-9
    for k in range(N_TARGETS):
        shift = COUNT_BITS + TARGET_BITS * k
        mask = (1 << TARGET_BITS) - 1
        excess = ((left >> shift) & mask) * n - ((total >> shift) & mask) * n_left
        squares += excess * excess
    return squares / (n * n_left * (n - n_left))


@inlined
def _partition(
    X: np.ndarray, feature: int, threshold: np.float32, rows: np.ndarray, start: int, end: int
) -> int:
    """Put the rows above the threshold last, in their order, and return where they start."""
    middle = start
    n_above = 0
    for i in range(start, end):
        row = rows[0, np.uint64(i)]
        is_above = X[np.uint64(feature), row] > threshold
        rows[0, np.uint64(middle)] = rows[1, np.uint64(n_above)] = row
        middle += 1 - is_above
        n_above += is_above
    for i in range(n_above):
        rows[0, np.uint64(middle + i)] = rows[1, i]
    return middle


@inlined
def _next_state(state: int) -> int:
    """A step of Knuth's linear congruential generator, modulo 2⁶³."""
    return (state * 6364136223846793005 + 1442695040888963407) & (2**63 - 1)


@inlined
def _uniform(state: int) -> float:
    return (state >> 31) / 2**32
