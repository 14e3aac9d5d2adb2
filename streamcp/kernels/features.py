"""The explicit feature map Φ of a kernel, as tables that one compiled function evaluates."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.kernels.expansion import LABEL, Atom, Expansion, Monomial

if TYPE_CHECKING:
    from streamcp.kernels.kernel import Kernel

TERM = np.dtype([("scale", np.float64), ("power", np.int64)])
NO_FACTOR = -1


class FeatureMap:
    """Φ_t(x, y) = scale_t · (a product of coordinates of x and of cosines) · y^power_t.

    Attributes:
        terms: the `scale` and `power` of each term.
        factors: for each term, the positions of its factors in (x, cosines), then NO_FACTOR.
        waves: for each cosine, its phase, its frequency in y, and its frequencies in x.
    """

    def __init__(self, expansion: Expansion, width: int) -> None:
        # Sorted, so that terms keep their order when objects widen. Saved weights rely on it too.
        expansion = dict(sorted(expansion.items()))
        self.monomials = list(expansion)
        atoms = {atom for monomial in expansion for atom in monomial}
        cosines = sorted(atom for atom in atoms if atom.kind == "wave")
        position = {Atom("x", j): j for j in range(width)}
        position |= {atom: width + k for k, atom in enumerate(cosines)}
        rows = [[position[atom] for atom in term if atom != LABEL] for term in expansion]

        self.terms = np.array([(c**0.5, m.count(LABEL)) for m, c in expansion.items()], TERM)
        self.factors = np.full((len(rows), max(map(len, rows), default=0)), NO_FACTOR, np.int64)
        for term, row in enumerate(rows):
            self.factors[term, : len(row)] = row
        self.waves = np.array([_draw_wave(atom, width) for atom in cosines]).reshape(-1, width + 2)

    def __call__(self, x: Floats, y: float) -> Floats:
        phi = np.empty(len(self.terms))
        map_features(self.terms, self.factors, self.waves, x, y, phi)
        return phi

    def __deepcopy__(self, memo: object) -> "FeatureMap":
        return self  # It never changes, and sharing it keeps snapshots cheap.

    def names(self, columns: Sequence[str]) -> list[str]:
        """A name for each term, such as `age·y^2`, given those of the coordinates of x."""
        return [_name(monomial, columns) for monomial in self.monomials]


@lru_cache(maxsize=32)
def feature_map(kernel: "Kernel", width: int) -> FeatureMap:
    """Φ for objects of `width` features. Check `kernel.dimension(width)` first."""
    return FeatureMap(kernel.expansion(width), width)


@inlined
def map_object(
    terms: np.ndarray, factors: Integers, waves: Floats, x: Floats, y: float, out: Floats
) -> None:
    """Write Φ(x, y) without its powers of y. Only cosines of the label make it depend on y."""
    for t in range(len(terms)):
        value = terms[t]["scale"]
        for k in range(factors.shape[1]):
            position = factors[t, k]
            if position >= len(x):
                wave = position - len(x)
                angle = waves[wave, 0] + waves[wave, 1] * y
                for j in range(len(x)):
                    angle += waves[wave, 2 + j] * x[j]
                value *= np.cos(angle)
            elif position != NO_FACTOR:
                value *= x[position]
        out[t] = value


@inlined
def apply_label(terms: np.ndarray, y: float, features: Floats) -> None:
    """Complete the output of `map_object` to Φ(x, y), in place."""
    for t in range(len(terms)):
        for _ in range(terms[t]["power"]):
            features[t] *= y


@compiled
def map_features(
    terms: np.ndarray, factors: Integers, waves: Floats, x: Floats, y: float, out: Floats
) -> None:
    """Write Φ(x, y)."""
    map_object(terms, factors, waves, x, y, out)
    apply_label(terms, y, out)


def _draw_wave(atom: Atom, width: int) -> Floats:
    # A generator for each cosine, with x drawn last, keeps its frequencies when objects widen.
    generator = np.random.default_rng([atom.seed, atom.number])
    phase = generator.uniform(0, 2 * np.pi)
    frequencies = generator.standard_normal(1 + width) / atom.bandwidth
    frequencies[0] *= "y" in atom.on
    frequencies[1:] *= "x" in atom.on
    return np.append(phase, frequencies)


def _name(monomial: Monomial, columns: Sequence[str]) -> str:
    def spell(atom: Atom) -> str:
        if atom.kind == "wave":
            return f"cos{atom.number + 1}({atom.on})"
        return "y" if atom == LABEL else columns[atom.number]

    powers = Counter(monomial).items()
    return "·".join(spell(atom) + (f"^{n}" if n > 1 else "") for atom, n in powers) or "1"
