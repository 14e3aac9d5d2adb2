"""Places by their names, calendar objects, and each holiday's identity."""

import datetime as dt

import holidays
import pytest
from holidays.countries import UnitedStates

from streamcp.data.holidays import holiday_sources, holidays_between
from streamcp.data.places import OTHER_NAMES, place_code
from streamcp.data.public_holidays import EPOCH, public_calendar


def number(date):
    return (dt.date.fromisoformat(date) - EPOCH).days


def on(given, date):
    (holiday,) = holidays_between(holiday_sources(given), number(date), number(date))
    return holiday


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Guinea-Bissau", "GW"),
        ("Guinea", "GN"),
        ("timor-leste", "TL"),
        ("united_states", "US"),
        ("U.S.A.", "US"),
        ("São Tomé & Príncipe", "ST"),
        ("ST", "ST"),
        ("St. Lucia", "LC"),
        ("St Vincent and the Grenadines", "VC"),
        ("The Netherlands", "NL"),
        ("Cote d’Ivoire", "CI"),
        ("England", "GB-ENG"),
        ("northern ireland", "GB-NIR"),
        ("UK/Scotland", "GB-SCT"),
        ("California", "US-CA"),
        ("Georgia", "GE"),
        ("US-Georgia", "US-GA"),
        ("Baden-Württemberg", "DE-BW"),
        ("Germany-Baden-Wurttemberg", "DE-BW"),
        ("NYSE", "XNYS"),
    ],
)
def test_a_place_is_read_as_people_write_it(name, code):
    assert holiday_sources(name) == [code]


def test_every_code_stands_for_itself():
    places = holidays.list_supported_countries(False) | holidays.list_supported_financial(False)
    codes = [*places, *(f"{code}-{part}" for code, parts in places.items() for part in parts)]
    assert list(map(place_code, codes)) == codes
    assert set(OTHER_NAMES.values()) <= set(places)


@pytest.mark.parametrize(
    ("name", "message"),
    [("Englnd", "nearest is 'GB-ENG'"), ("La Rioja", "may be AR-F or ES-RI"), ("", "no country")],
)
def test_an_unknown_or_ambiguous_place_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        holiday_sources(name)


@pytest.mark.parametrize(
    ("place", "first", "second"),
    [
        ("US", "2026-12-25", "2027-12-24"),  # Observed.
        ("US", "2026-01-01", "2027-12-31"),  # Observed, in the year before.
        ("PK", "2023-04-22", "2028-02-29"),  # Estimated.
        ("KR", "2026-08-15", "2027-08-16"),  # In Korean, with the label before the name.
        ("AU-NSW", "2022-06-13", "2023-06-12"),  # The Queen's birthday became the King's.
        ("HU", "2024-08-19", "2025-05-02"),  # Swapped for two different Saturdays.
    ],
)
def test_a_holiday_is_the_same_under_another_name(place, first, second):
    assert on(place, first).name != on(place, second).name
    assert on(place, first).identity == on(place, second).identity


def test_different_holidays_stay_apart():
    found = holidays_between(["US"], number("1990-01-01"), number("2060-01-01"))
    assert len({holiday.identity for holiday in found}) == 11


@pytest.mark.parametrize(
    ("place", "date", "is_in_lieu"),
    [
        ("US", "2027-12-24", True),
        ("US", "2027-12-25", False),
        ("US", "2027-12-31", True),
        ("NYSE", "2027-12-24", False),  # This calendar has no other day for it.
        ("PK", "2028-02-29", False),  # One of the days of a feast.
    ],
)
def test_a_day_in_lieu_is_told_from_the_holiday_itself(place, date, is_in_lieu):
    assert on(place, date).is_in_lieu == is_in_lieu


def test_an_identity_does_not_depend_on_what_was_asked_before():
    def identities(years):
        public_calendar.cache_clear()
        return {year: public_calendar("GB").in_year(year) for year in years}

    assert identities([1980, 2012, 2040]) == identities([2040, 2012, 1980])


class Firm(UnitedStates):
    def _populate(self, year):
        super()._populate(year)
        self[dt.date(year, 3, 3)] = "Founder's day"


def edited(calendar):
    calendar.append({"2030-03-08": "sale"})
    calendar.pop("2030-07-04")
    return calendar


def own_dates():
    calendar = holidays.HolidayBase()
    calendar["2030-03-08"] = "sale"
    return calendar


@pytest.mark.parametrize(
    "make",
    [
        lambda: holidays.financial_holidays("NYSE"),
        lambda: holidays.ECB(years=2029),
        lambda: holidays.US() + holidays.CA(),
        lambda: holidays.US(subdiv="TX", observed=False) + holidays.NYSE() + Firm(),
        lambda: holidays.US(observed=False),
        lambda: holidays.US(categories=("unofficial", "government")),
        lambda: holidays.DE(subdiv="Bayern", language="uk", years=2030),
        lambda: holidays.SE(include_sundays=not holidays.SE().include_sundays),
        lambda: holidays.HK(preferred_discretionary_holidays=("WINTER_SOLSTICE",)),
        lambda: edited(holidays.US()),
        lambda: edited(holidays.US()) + holidays.CA(),
        lambda: edited(Firm()),
        own_dates,
    ],
)
def test_an_object_is_that_calendar(make):
    calendar = make()
    n_held = len(calendar)
    sources = holiday_sources(calendar)
    assert len(calendar) == n_held
    days = range(number("2026-01-01"), number("2033-01-01"))
    found = {holiday.day for holiday in holidays_between(sources, days[0], days[-1])}
    assert found == {day for day in days if EPOCH + dt.timedelta(day) in calendar} != set()
