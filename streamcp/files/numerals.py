"""Numbers as people write them: decimal commas, grouped thousands, percent and currency signs."""

import re
from typing import NamedTuple

_PLAIN = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ,.'’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?")
_OTHER_MARK = {".": ",", ",": "."}


class Numeral(NamedTuple):
    """A number in a cell.

    Attributes:
        value: its value, reading a lone point or comma as the decimal mark.
        mark: the decimal mark that this reading implies, if any.
        as_thousands: its value if the mark may group thousands instead, as in `1,234`.
    """

    value: float
    mark: str = ""
    as_thousands: float | None = None


def parse_numeral(text: str) -> Numeral | None:
    """The number that the text spells, if any. `45%` is 45."""
    text = text.strip("%$€£ ").replace("−", "-")
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain:
        mark = plain[1] or plain[2] or ""
        value = float(text.replace(",", "."))
        return Numeral(value, mark, float(text.replace(mark, "")) if grouped else None)
    if grouped:
        value = float(text.replace(grouped[1], "").replace(",", "."))
        return Numeral(value, grouped[2] or _OTHER_MARK.get(grouped[1], ""))
    return None
