"""A person's answer, as it is typed."""

from rich.text import Text

from streamcp._text import printable
from streamcp.terminal.view.keyboard import ENTER, ERASE
from streamcp.terminal.view.palette import CONFORMAL, MISS, QUIET
from streamcp.terminal.view.question import ADVICE_KEY, Question


class Prompt:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._typed = ""
        self._complaint = ""
        self._hint = question.hint

    def press(self, key: str) -> float | None:
        """The answer, once a legal one is entered."""
        if key == ENTER:
            return self._enter()
        if key == ADVICE_KEY and self._question.advice:
            self._hint = self._question.advice
            self._complaint = ""
        elif key == ERASE:
            self._typed = self._typed[:-1]
        elif len(key) == 1 and key.isprintable():
            self._typed += key
        return None

    def text(self) -> Text:
        under = (self._complaint, MISS) if self._complaint else (self._hint, QUIET)
        return Text.assemble(
            (f"{self._question.text} ", f"bold {CONFORMAL}"),
            self._typed,
            (" ", "reverse"),
            (f"\n{printable(under[0])}", under[1]),
            no_wrap=False,
        )

    def _enter(self) -> float | None:
        typed = self._typed
        self._typed = ""
        allowed = self._question.allowed
        if not typed and self._question.default is not None:
            return self._question.default
        try:
            return allowed.check(float(typed.replace(",", ".")))
        except ValueError:
            self._complaint = f"Type a number from {allowed}" + (
                f", not {typed!r}." if typed else "."
            )
            return None
