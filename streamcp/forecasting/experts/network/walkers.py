"""Where the filters of each series stopped, so that a new row costs them a constant time."""

from typing import Any

from streamcp.forecasting.experts.network.filters.walk import Walker

# In steps, each of which takes 470 bytes. A shorter series is quick to walk again.
MIN_REMEMBERED, MAX_REMEMBERED, ROOM = 100, 300_000, 64


class Walkers:
    """They change no result, and are neither copied nor saved."""

    def __init__(self) -> None:
        self._by_code: dict[int, Walker] = {}
        self._n_steps = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Walkers, ()

    def of(self, codes: list[int], spans: list[int]) -> list[Walker]:
        """The series for which there is no room share one."""
        spare = None
        found = []
        for code, span in zip(codes, spans, strict=True):
            walker = self._by_code.get(code)
            if walker and walker.n_steps < span:
                self._n_steps -= self._by_code.pop(code).n_steps
                walker = None
            room = span + span // 8 + ROOM
            if not walker and span >= MIN_REMEMBERED and self._n_steps + room <= MAX_REMEMBERED:
                walker = self._by_code[code] = Walker(room)
                self._n_steps += room
            if not walker:
                walker = spare = spare or Walker(max(spans))
            found.append(walker)
        return found
