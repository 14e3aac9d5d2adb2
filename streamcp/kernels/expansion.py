"""Kernels written out as Σ c_t m_t(z) m_t(z'), where each monomial m_t is a product of atoms.

Sums and products of kernels are sums and products of these expansions.
"""

from collections import defaultdict
from typing import NamedTuple


class Atom(NamedTuple):
    """The label y, a coordinate x_j, or the j-th cosine of a set of random Fourier features."""

    kind: str
    number: int = 0
    bandwidth: float = 0.0
    on: str = ""
    n_waves: int = 0
    seed: int = 0


Monomial = tuple[Atom, ...]
Expansion = dict[Monomial, float]

LABEL = Atom("y")


def add(left: Expansion, right: Expansion) -> Expansion:
    return {term: left.get(term, 0.0) + right.get(term, 0.0) for term in left | right}


def multiply(left: Expansion, right: Expansion) -> Expansion:
    product: Expansion = defaultdict(float)
    for first, a in left.items():
        for second, b in right.items():
            product[tuple(sorted(first + second))] += a * b
    return dict(product)
