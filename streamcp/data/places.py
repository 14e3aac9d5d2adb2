"""The code of a country, a subdivision or a market of the holidays package, from its name."""

import re
import unicodedata
from functools import cache
from typing import Any

from streamcp.data.roles import nearest_name

# Names in common use that the package lacks.
OTHER_NAMES = {
    "Britain": "GB",
    "Brunei Darussalam": "BN",
    "Burma": "MM",
    "Cape Verde": "CV",
    "Côte d'Ivoire": "CI",
    "Czech Republic": "CZ",
    "Democratic Republic of the Congo": "CD",
    "East Timor": "TL",
    "Great Britain": "GB",
    "Holland": "NL",
    "Macao": "MO",
    "Republic of Ireland": "IE",
    "Republic of Korea": "KR",
    "Republic of the Congo": "CG",
    "Russian Federation": "RU",
    "Swaziland": "SZ",
    "Syria": "SY",
    "Türkiye": "TR",
    "UAE": "AE",
    "United States of America": "US",
    "US Virgin Islands": "VI",
    "Vatican": "VA",
}
MAX_CODE_LENGTH = 3


def place_code(name: str) -> str:
    """As the holidays package spells it, with any subdivision after a hyphen."""
    # A country's name may have a hyphen too, so the longest one is tried first.
    ends = [len(name), *reversed([match.start() for match in re.finditer("[-_/]", name)])]
    if re.fullmatch(r"\w\w[-_/]\w{1,3}", name):  # But AR-E is not ARE.
        ends = [2]
    for end in ends:
        if code := _entities().get(_plain(name[:end])):
            part = name[end + 1 :]
            return f"{code}-{_subdivision(code, part)}" if part else code
    match _subdivisions().get(_plain(name), []):
        case [code]:
            return code
        case []:
            raise ValueError(f"holidays: there is no country {name!r:.60}. {_hint(name)}")
        case codes:
            raise ValueError(f"holidays: {name!r} may be {' or '.join(codes)}: give its code")


def calendar_of(place: str, **options: Any) -> Any:
    """The package's object for a place's code."""
    import holidays

    code, _, part = place.partition("-")
    is_market = code in holidays.registry.EntityLoader.get_financial_codes()
    make = holidays.financial_holidays if is_market else holidays.country_holidays
    return make(code, part or None, **options)


def _subdivision(code: str, part: str) -> str:
    calendar = calendar_of(code)
    parts = {each: each for each in calendar.subdivisions} | calendar.subdivisions_aliases
    known = {_plain(spelling): each for spelling, each in parts.items()}
    if _plain(part) not in known:
        nearest = nearest_name(part, parts, cutoff=0.0)
        hint = "It has none" if nearest is None else f"The nearest is {nearest!r}"
        raise ValueError(f"holidays: {code} has no subdivision {part!r:.60}. {hint}")
    return known[_plain(part)]


def _hint(name: str) -> str:
    codes = {spelling: codes[0] for spelling, codes in _subdivisions().items()} | _entities()
    code = codes[str(nearest_name(_plain(name), codes, cutoff=0.0))]
    titles = {entry[1]: entry[0] for entry in _entries()}
    return f"The nearest is {code!r} ({titles[code.partition('-')[0]]})"


def _plain(name: str) -> str:
    """Without case, accents, spaces, punctuation, articles or abbreviations."""
    words = re.split(r"[\s.-]+", unicodedata.normalize("NFKD", name).casefold().strip())
    if len(words) > 1:
        words = [{"&": "and", "st": "saint", "the": ""}.get(word, word) for word in words]
    return "".join(filter(str.isalnum, "".join(words)))


def _entries() -> list[tuple[str, ...]]:
    """Each has a class's name, a code, and further spellings."""
    from holidays.registry import COUNTRIES, FINANCIAL

    return [*COUNTRIES.values(), *FINANCIAL.values()]


@cache
def _entities() -> dict[str, str]:
    codes = {word: entry[1] for entry in _entries() for word in entry}
    spaced = {re.sub("(?<=[a-z])(?=[A-Z])", " ", word): code for word, code in codes.items()}
    return {_plain(name): code for name, code in (OTHER_NAMES | spaced).items()}


@cache
def _subdivisions() -> dict[str, list[str]]:
    """The codes of the countries' subdivisions that have each name."""
    import holidays

    codes: dict[str, set[str]] = {}
    for country in holidays.list_supported_countries(include_aliases=False):
        for name, part in calendar_of(country).subdivisions_aliases.items():
            if len(name) > MAX_CODE_LENGTH:
                codes.setdefault(_plain(name), set()).add(f"{country}-{part}")
    return {name: sorted(found) for name, found in codes.items()}
