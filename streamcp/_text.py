"""Users' text, made harmless for the place where it is shown."""

import re

# Control characters, line separators, and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]*([eE][+-]?\d+)?%?")


def printable(text: object) -> str:
    """The text with anything that a terminal would obey spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def inert(text: str) -> str:
    """Printable text, with an apostrophe first if a spreadsheet would run it as a formula."""
    text = printable(text)
    start = text.lstrip()
    is_formula = start.startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(start)
    return "'" + text if is_formula else text
