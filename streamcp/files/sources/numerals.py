"""Numbers as people write them: decimal commas, grouped thousands, percent and currency signs."""

import re
from typing import NamedTuple

_PLAIN = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ,.'’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?")
_SIGNED_CURRENCY = re.compile("^-[$€£] ?")
_FOOTNOTED = re.compile(
    r"([^a-z]*\d%?|:)(?: [a-z]{1,3}| ?[*†‡]+| ?\(\w{1,3}\)| ?\[\w{1,3}\])", re.I
)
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

    @property
    def proven_mark(self) -> str:
        """The decimal mark, if the number can be read in only one way."""
        return self.mark if self.as_thousands is None else ""


def parse_numeral(text: str) -> Numeral | None:
    """The number that the text spells, if any. `45%` is 45."""
    if text[:1].isalpha():
        return None
    text = _SIGNED_CURRENCY.sub("-", text.strip("%$€£ ").replace("−", "-"))
    plain = _PLAIN.fullmatch(text)
    grouped = _GROUPED.fullmatch(text)
    if plain:
        mark = plain[1] or plain[2] or ""
        value = float(text.replace(",", "."))
        return Numeral(value, mark, float(text.replace(mark, "")) if grouped else None)
    if grouped:
        value = float(text.replace(grouped[1], "").replace(",", "."))
        return Numeral(value, grouped[2] or _OTHER_MARK.get(grouped[1], ""))
    return None


def without_footnote(text: str) -> str | None:
    """The number, or the `:` for none, before a mark such as ` p`, `*`, `(e)` or `[2]`."""
    match = _FOOTNOTED.fullmatch(text) if len(text) < 50 else None
    return match[1] if match and (match[1] == ":" or parse_numeral(match[1])) else None
