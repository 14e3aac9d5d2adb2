"""What a person is asked. It is apart from the prompt, whose keyboard is slow to import."""

from typing import NamedTuple

from streamcp.data import Bounds

ADVICE_KEY = "?"


class Question(NamedTuple):
    """What a person is asked. `default` is the answer if nothing is typed.

    `advice` takes the place of the hint if it is asked for.
    """

    text: str
    allowed: Bounds
    hint: str = ""
    default: float | None = None
    advice: str = ""
