"""What was out of the ordinary in the rows of a run."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, get_args

from streamcp._fields import SavedAsArguments

N_EXAMPLES = 5

Kind = Literal[
    "new_series",
    "silent_series",  # They have a history, and had no row.
    "set_aside",  # Rows whose time is far from all others.
    "not_scored",  # Rows that were forecast with later labels in view.
    "revised",
    "wild",
]


@dataclass
class Unusual(SavedAsArguments):
    """How many there were of each kind, and the first few in words."""

    counts: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)

    saved_arguments = ("counts", "examples")

    def note(self, kind: Kind, n: int, examples: Iterable[str]) -> None:
        if n:
            self.counts[kind] = self.counts.get(kind, 0) + int(n)
            known = self.examples.setdefault(kind, [])
            known += islice(examples, N_EXAMPLES - len(known))

    def note_series(self, new: Sequence[Hashable], silent: Sequence[Hashable]) -> None:
        self.note("new_series", len(new), (f"{key!r:.60}" for key in new))
        self.note("silent_series", len(silent), (f"{key!r:.60}" for key in silent))

    def as_json(self) -> dict[str, Any]:
        return {
            kind: {"n": self.counts.get(kind, 0), "examples": self.examples.get(kind, [])}
            for kind in get_args(Kind)
        }
