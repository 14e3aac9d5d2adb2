"""Labels as the user spells them: read from `--stages` and `--task`, and written in the views."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from streamcp._text import printable
from streamcp.experiments.study.tasks import Group, Task, spans
from streamcp.files.sources.cells import fold


@dataclass(frozen=True)
class Scale:
    """The label's column, and the names of its stages if they are text; those count 0, 1, 2...

    `glosses` says what stages that are numbers stand for.
    """

    target: str
    names: Sequence[str] = ()
    glosses: Mapping[float, str] = field(default_factory=dict)

    def read_task(self, text: str, number: int) -> Task:
        """Read `NAME: GROUP vs GROUP`, as in `C1: 0 vs 0.8..0.9`. The name may be left out."""
        sides = re.split(r"\s+vs\.?\s+", text, flags=re.IGNORECASE)
        if len(sides) != 2:
            raise ValueError(f"a task reads like 'late: 0,1 vs 3..5', not {text!r}")
        first, second = sides
        name, colon, rest = first.partition(":")
        if colon and not any(fold(first).startswith(fold(n)) for n in self.names if ":" in n):
            return Task(name.strip() or f"T{number}", self._group(rest), self._group(second))
        return Task(f"T{number}", self._group(first), self._group(second))

    def spell(self, label: float) -> str:
        return printable(self.names[int(label)]) if self.names else f"{label:g}"

    def caption(self, label: float) -> str:
        """The number, with its name if it has one."""
        name = self.spell(label) if self.names else self.glosses.get(label)
        return f"{label:g} ({name})" if name else f"{label:g}"

    def spell_group(self, group: Group) -> str:
        """The group in the spelling that `read_task` takes."""
        ranges = (map(self.spell, dict.fromkeys(ends)) for ends in spans(group))
        return ", ".join("..".join(ends) for ends in ranges)

    def spell_set(self, members: Sequence[float], stages: Sequence[float]) -> str:
        runs = (list(run) for inside, run in groupby(stages, set(members).__contains__) if inside)
        return self.spell_group([(run[0], run[-1]) for run in runs]) or "empty"

    def _group(self, text: str) -> Group:
        parts = [text] if self._is_name(text) else text.split(",")
        return [self._span(part) for part in parts]

    def _span(self, text: str) -> tuple[float, float]:
        ends = [text] if self._is_name(text) else text.split("..", 1)
        labels = sorted(map(self._label, ends))
        return labels[0], labels[-1]

    def _is_name(self, text: str) -> bool:
        return fold(text) in map(fold, self.names)

    def _label(self, text: str) -> float:
        if self._is_name(text):
            return float(list(map(fold, self.names)).index(fold(text)))
        if self.names:
            raise ValueError(f"{text.strip()!r} in --task is not among the --stages")
        if (number := _number(text)) is None:
            raise ValueError(f"{text.strip()!r} in --task is not a number")
        return number


def rising_numbers(stages: Sequence[str]) -> list[float] | None:
    """The stages as numbers, if they are numbers in rising order. Any others count as text."""
    numbers = [number for number in map(_number, stages) if number is not None]
    is_rising = len(numbers) == len(stages) > 1 and numbers == sorted(set(numbers))
    return numbers if is_rising else None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
