"""What an unset shell variable leaves on a command line. None of it may pass for a default."""

import re
from collections.abc import Sequence

from cyclopts import CycloptsError

_OPTION = re.compile(r"--[a-z][a-z-]*(=|$)")
# The options whose value may be a mark on its own.
_MARKS = "--separator", "--decimal"


def refuse_empty_values(arguments: Sequence[str]) -> None:
    """Refuse a value that has nothing but spaces and commas, whichever option it follows."""
    previous = ""
    for argument in arguments:
        option = previous if _OPTION.fullmatch(previous) else None
        value = argument
        if _OPTION.match(argument) and "=" in argument:
            option, _, value = argument.partition("=")
        is_blank = re.fullmatch(r"[\s,]*", value) and option not in _MARKS
        if is_blank or not value:
            subject = f"the value of {option}" if option else "an argument"
            raise CycloptsError(msg=f"{subject} is empty: is a shell variable not set?")
        previous = argument


def refuse_option_as_value(_: type, values: Sequence[str]) -> None:
    """For an option whose value may start with a hyphen, and so could swallow the next option."""
    for value in values:
        if _OPTION.match(value):
            raise ValueError(f"It has no value, since {value!r:.40} is an option.")
