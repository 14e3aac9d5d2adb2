"""Where labels fell in their forecasts, lined up by origin, which shows how errors go together."""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.addresses import address, code_and_time, positions_in
from streamcp.uncertainty.distributions import LEVELS

MAX_ORIGINS, MAX_CELLS = 256, 8_000_000  # For each series, and for all.
MAX_PENDING_PARTS, MAX_PENDING = 256, 500_000  # Ranks are lined up so many at a time.
BLANK, RESOLUTION = 0, 256
_EDGES = np.r_[0, LEVELS, 1]


def ranks_in(quantiles: Floats, labels: Floats, random: np.random.Generator) -> Floats:
    """From 0 to 1, and drawn at random among the levels that a label lies between or ties with.

    Each label comes between the least and the greatest value that would be rounded to it.
    """
    n_below = (quantiles < labels[:, :1]).sum(1)
    n_tied = (quantiles <= labels[:, 2:]).sum(1)
    # A run of quantiles that tie stands for the levels up to half way to those beside it.
    shift = np.where(n_tied > n_below, 0.5, 0.0)
    ends = np.interp(
        [n_below + shift * (n_below > 0), n_tied + 1 - shift * (n_tied < len(LEVELS))],
        range(len(_EDGES)),
        _EDGES,
    )
    return random.uniform(*ends)


class Ranks:
    """A path of ranks for each series and origin, which is counted in steps. The oldest go."""

    def __init__(self) -> None:
        self._addresses = np.zeros(0, np.int64)
        self._paths = np.zeros((0, 1), np.uint8)
        self._pending: list[tuple[Integers, Floats, Integers, Floats]] = []
        self._n_pending = self._n_series = 0

    @property
    def origins(self) -> tuple[Integers, Floats]:
        """The code and the origin of each path."""
        self._merge()
        return code_and_time(self._addresses)

    def add(
        self, codes: Integers, origins: Floats, horizons: Integers, ranks: Floats, n_series: int
    ) -> None:
        self._pending.append((codes, origins, horizons, ranks))
        self._n_pending += len(codes)
        self._n_series = n_series
        if len(self._pending) >= MAX_PENDING_PARTS or self._n_pending >= MAX_PENDING:
            self._merge()

    def _merge(self) -> None:
        if not self._pending:
            return
        codes, origins, horizons, ranks = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending = []
        self._n_pending = 0
        addresses = address(codes, origins)
        old = self._paths
        every = np.union1d(self._addresses, addresses)
        paths = np.zeros((len(every), max(old.shape[1], horizons.max(initial=1))), np.uint8)
        paths[every.searchsorted(self._addresses), : old.shape[1]] = old
        paths[every.searchsorted(addresses), horizons - 1] = 1 + ranks * (RESOLUTION - 1 - 1e-9)
        room = min(MAX_ORIGINS * self._n_series, MAX_CELLS // paths.shape[1])
        kept = np.sort(code_and_time(every)[1].argsort(kind="stable")[-room:])
        self._addresses = every[kept]
        self._paths = paths[kept]

    def at(self, codes: Integers, origins: Floats, reach: int) -> Floats:
        """A row for each, with NaN for a horizon that has no rank."""
        self._merge()
        places = positions_in(self._addresses, address(codes, origins))
        found = np.full((len(codes), reach), np.nan)
        paths = self._paths[places[places >= 0], :reach]
        ranks = np.where(paths == BLANK, np.nan, (paths - 0.5) / (RESOLUTION - 1))
        found[places >= 0, : paths.shape[1]] = ranks
        return found

    def to_fields(self) -> Written:
        self._merge()
        return {"addresses": self._addresses, "paths": self._paths}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        ranks = cls()
        ranks._addresses = fields.array("addresses", None, dtype=np.int64)
        ranks._paths = fields.array("paths", len(ranks._addresses), None, dtype=np.uint8)
        return ranks
