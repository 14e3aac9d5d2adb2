"""A calendar of the holidays package, in which each holiday is the same one in every year.

The package's names do not say so. They gain "(observed)" or "(estimated)" in some years, and change
with the law and with its releases. So a holiday is known by its place and by the date that it has
in the reference year, or else in the nearest year that has it.
"""

import datetime as dt
import json
import re
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

from streamcp.data.places import calendar_of

REFERENCE_YEAR = 2024  # Saved models hold identities, so it may not change.
EPOCH = dt.date(1970, 1, 1)
MAX_DAYS_TO_LIEU = 14
LABELS = "observed_estimated_label", "observed_label", "observed_label_before", "estimated_label"

Dates = dict[str, list[dt.date]]  # Of each holiday in one year, under its bare name.


class Holiday(NamedTuple):
    """One day of a holiday.

    Attributes:
        day: since 1970.
        identity: the same in every year and form of the holiday. For a user's date, its name.
        name: as its calendar has it on this day.
        is_public: whether it comes from the holidays package.
        is_in_lieu: whether this is a day off for a holiday that the calendar has on another day.
    """

    day: int
    identity: str
    name: str
    is_public: bool = False
    is_in_lieu: bool = False


def described(place: str, options: dict[str, Any]) -> str:
    """A calendar as text: its place's code, and any options as JSON.

    Those are the package's, and `without`, which lists the days that a user has removed.
    """
    return f"{place} {json.dumps(options, sort_keys=True)}" if options else place


def place_and_options(description: str) -> tuple[str, dict[str, Any]]:
    place, brace, rest = description.partition(" {")
    return place, json.loads(brace + rest) if brace else {}


def bare_name(name: str, calendar: Any) -> str:
    """Without what says that the day is observed or estimated, or which day it was swapped for."""
    swapped = getattr(calendar, "substituted_label", None)
    if swapped and _inside(name, calendar.tr(swapped)):
        return swapped
    for attribute in LABELS:
        if label := getattr(calendar, attribute, None):
            name = _inside(name, calendar.tr(label)) or name
    return name


class PublicCalendar:
    """Its names are in the place's own language, whatever that of this machine is."""

    def __init__(self, description: str) -> None:
        self._place, self._options = place_and_options(description)
        self._without = set(self._options.pop("without", []))
        self._blank = calendar_of(self._place)
        self._identities: dict[str, str] = {}
        self._dates: dict[int, Dates] = {}
        self._holidays: dict[int, list[Holiday]] = {}
        self._lock = Lock()

    def in_year(self, year: int) -> list[Holiday]:
        if not self._blank.start_year <= year <= self._blank.end_year:
            return []
        with self._lock:
            if year not in self._holidays:
                self._holidays[year] = self._find(year)
            return self._holidays[year]

    def _find(self, year: int) -> list[Holiday]:
        # The years are always met in one order, so no identity depends on what was asked before.
        for distance in range(abs(year - REFERENCE_YEAR) + 1):
            self._identify(REFERENCE_YEAR + distance, REFERENCE_YEAR + distance - 1)
            self._identify(REFERENCE_YEAR - distance, REFERENCE_YEAR - distance + 1)
        years = [year - 1, year, year + 1]
        days = self._days(years)
        proper = {(date, bare) for date, bare, _ in self._days(years, observed=False)}
        kept = proper & {(date, bare) for date, bare, _ in days}
        holidays = []
        for date, bare, name in days:
            day = (date - EPOCH).days
            if date.year == year and day not in self._without:
                gaps = [abs((other - date).days) for other, each in kept if each == bare]
                is_in_lieu = 0 < min(gaps, default=0) <= MAX_DAYS_TO_LIEU
                holidays.append(Holiday(day, self._identities[bare], name, True, is_in_lieu))
        return holidays

    def _identify(self, year: int, neighbour: int) -> None:
        """A new name goes on a holiday that had its date in the neighbouring year, and is gone."""
        if year in self._dates:
            return
        dates: Dates = {}
        for date, bare, _ in self._days([year]):
            dates.setdefault(bare, []).append(date)
        staying = {self._identities[bare] for bare in dates if bare in self._identities}
        gone = {
            self._identities[bare]: others
            for bare, others in self._dates.get(neighbour, {}).items()
            if self._identities[bare] not in staying
        }
        for bare in [bare for bare in dates if bare not in self._identities]:
            former = next((each for each in gone if _recurs(gone[each], dates[bare])), None)
            if former:
                del gone[former]
            self._identities[bare] = former or self._new_identity(dates[bare][0])
        self._dates[year] = dates

    def _new_identity(self, date: dt.date) -> str:
        identity = f"{self._place} {date}"
        while identity in self._identities.values():  # Two holidays share the date.
            identity += "+"
        return identity

    def _days(self, years: list[int], **changes: Any) -> list[tuple[dt.date, str, str]]:
        """Each holiday's date, bare name and name, in order."""
        options = self._options | changes | {"language": self._blank.default_language}
        calendar = calendar_of(self._place, years=years, expand=False, **options)
        return [
            (date, bare_name(name, calendar), name)
            for date in sorted(calendar)
            for name in calendar.get_list(date)
        ]


@lru_cache(256)
def public_calendar(description: str) -> PublicCalendar:
    return PublicCalendar(description)


def _inside(name: str, label: str) -> str | None:
    """What stands for the label's %s, if the name has that form."""
    before, _, after = label.partition("%s")
    match = re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", name)
    return match[1] if match else None


def _recurs(dates: list[dt.date], others: list[dt.date]) -> bool:
    """Whether they share a day of the year, or a weekday in the same week of the year."""
    return any(
        (date.month, date.day) == (other.month, other.day) or abs((date - other).days) in (364, 371)
        for date in dates
        for other in others
    )
