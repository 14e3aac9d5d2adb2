"""The century of years that are written with two digits."""

from collections.abc import Collection

USUAL_FIRST_YEAR = 1950
MARGIN = 20  # Years of room on either side of a table's, for the tables that follow it.


def first_year_for(short_years: Collection[int]) -> int | None:
    """The start of a hundred years that hold these as one stretch; None if they have no clear end.

    The stretch ends where most years are lacking, in a year from 1950 to 2049.

    >>> first_year_for(range(0, 25)), first_year_for(range(49, 61)), first_year_for(range(100))
    (1950, 1929, None)
    """
    years = sorted({in_century(year, USUAL_FIRST_YEAR) for year in short_years})
    followers = [*years[1:], years[0] + 100]
    gaps = sorted((after - year, year) for year, after in zip(years, followers, strict=True))
    widest, last = gaps[-1]
    runner_up = gaps[-2][0] if len(gaps) > 1 else 0
    if widest <= runner_up * (1 if last == years[-1] else 2):
        return None
    first = last + widest - 100
    margin = min(MARGIN, (widest - 1) // 2)
    return min(max(USUAL_FIRST_YEAR, last + margin - 99), first - margin)


def in_century(year: int, first_year: int) -> int:
    """The year with the same last two digits, among the hundred from the first."""
    return first_year + (year - first_year) % 100
