"""The level of the intervals in our own output, as far as it shows."""

from contextlib import suppress

from streamcp.terminal.audit.records import Record

USUAL_LEVEL = 0.9
_CANDIDATES = sorted((n / 1000 for n in range(999, 0, -1)), key=lambda level: len(str(level)))


class IntervalLevel:
    """A label is covered just if its p-value is above 1 less the level, which brackets that."""

    def __init__(self) -> None:
        self._stated: set[float] = set()
        self._greatest_missed = 0.0
        self._least_covered = 1.0
        self._has_p_values = False

    def see(self, record: Record) -> None:
        cells = record.cells
        with suppress(KeyError, ValueError):
            self._stated.add(float(cells["confidence_level"].replace(",", ".")))
        with suppress(KeyError, ValueError):
            p_value = float(cells["p_value"].replace(",", "."))
            if cells["covered"].strip().lower() in ("1", "1.0", "true"):
                self._least_covered = min(self._least_covered, p_value)
            else:
                self._greatest_missed = max(self._greatest_missed, p_value)
            self._has_p_values = True

    def conclude(self) -> tuple[float, str | None]:
        """The level and, unless the table leaves no doubt of it, what was assumed."""
        if len(self._stated) > 1:
            raise ValueError("the intervals differ in 'confidence_level': audit each level apart")
        if self._stated:
            return next(iter(self._stated)), None
        fitting = [
            level
            for level in (USUAL_LEVEL, 0.95, 0.8, 0.99, 0.5, *_CANDIDATES)
            if self._greatest_missed <= round(1 - level, 3) + 1e-9 < self._least_covered
        ]
        if not (self._has_p_values and fitting):
            raise ValueError(
                "the table does not show the level of its intervals: give it with --interval, as "
                "in --interval 0.9, or in a column 'confidence_level'"
            )
        level = fitting[0]
        if self._least_covered - self._greatest_missed < 0.01:
            return level, None
        return level, (
            f"The table does not state the level of its intervals, which is taken to be {level:g}. "
            "Give any other with --interval."
        )
