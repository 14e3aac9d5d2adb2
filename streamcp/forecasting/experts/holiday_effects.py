"""What each holiday, and each day around it, does to the labels.

Our experts work on ordinary days: the effect is taken out of the labels that they see, and is added
to what they forecast. So every expert knows a holiday after one sighting, and none mistakes it for
a change of level or for a season.

A label is compared with the median of those at the same time of the week in the weeks around it.
The difference is explained by two terms: the way from that usual value to a Sunday's, and a share
of the usual value. Each is found for all series together, and then corrected for each series. A
term counts only as far as it stands above what ordinary days show.
"""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, Integers, padded, records
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import sort_few
from streamcp.data.holidays import Source, holidays_between
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK
from streamcp.forecasting.panel.histories import Histories, first_from, ranges
from streamcp.forecasting.panel.summaries import LABEL, STABILISED, WALL
from streamcp.forecasting.panel.units import root_of, stabilised, stabilised_one

REACH = 5  # Days on either side of a holiday. With weekly steps, it is one week.
N_WEEKS = 3  # On either side. So a label teaches once it is this old.
# A term vanishes until its square is so many times its variance.
COMMON_DOUBT, OWN_DOUBT = 3.0, 8.0
BLOCK = 1 << 19

SUNDAY, SHARE, DIFFERENCE = range(3)  # The two terms, and what they explain.
# Of each series. Its sums are in its `unit`, which is its span when it first taught, and is
# negative if it had negative labels. The rest is of ordinary days: the sum of squares of their
# differences with its weight, and those of the rows' differences and of their ways to Sunday.
SERIES = records("taught_until", "unit", noise=(np.float64, 2), squares=(np.float64, 2))
_BLANK = np.array([(-np.inf, np.nan, 0, 0)], SERIES)
WEEKLY = 0.8  # Sunday differs from other days if those last two sums have at least this ratio.

Occasion = tuple[str, int, bool]  # A holiday, how many days or weeks after it, and whether weeks.
UNSEEN: Occasion = ("", 0, False)  # It stands in for a public holiday that has not taught yet.


class HolidayEffects:
    """Keeps sums of products for each series and occasion, so old labels need not be kept."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self._own_names = {name for s in sources if isinstance(s, dict) for name in s.values()}
        self._occasions: dict[Occasion, int] = {UNSEEN: 0}
        self._sums = np.zeros((0, 1, 2, 3), np.float32)
        self._series, self._common_noise = np.zeros(0, SERIES), np.zeros(2)
        self._terms: np.ndarray | None = None

    def of(self, histories: Histories, codes: Integers, stops: Integers, walls: Floats) -> Floats:
        """The effects on the stabilised labels at these times, by what was known at `stops`."""
        effects = np.zeros(len(codes))
        occasions, feasts, _ = self._find(walls, histories.steps(codes))
        known = np.flatnonzero((occasions >= 0) & (codes >= 0) & (codes < len(self._sums)))
        if len(known):
            codes, starts = codes[known], histories.starts(codes[known])
            sizes = self._sizes(histories, codes, starts, stops[known], walls[known])[
                :, :DIFFERENCE
            ]
            terms = self._fitted()[codes, occasions[known]]
            # A day in lieu that has not taught yet is a day off, and still lies near its feast.
            is_new = (occasions[known] == self._occasions[UNSEEN]) & (feasts[known] > 0)
            terms[is_new] += self._fitted()[codes[is_new], feasts[known][is_new]]
            terms[:, SUNDAY] = terms[:, SUNDAY].clip(0, 1)
            effects[known] = (terms * sizes).sum(axis=1)
        return np.nan_to_num(effects)

    def learn(self, histories: Histories, codes: Integers, places: Integers) -> Floats:
        """After these observations were added or revised. Returns the effects on them."""
        series, which = np.unique(codes, return_inverse=True)
        self._make_room(len(histories))
        # Those that were too old to keep are still in the table, before their stretches.
        starts, stops, table = histories.starts(series), histories.ends(series), histories.table
        np.minimum.at(starts, which, places)
        before = self._series["taught_until"][series]
        limits = np.maximum(table[stops - 1, WALL] - N_WEEKS * WEEK, before)
        first, last = (_after(table, starts, stops, walls) for walls in (before, limits))
        self._series["taught_until"][series] = limits
        ripe, own = ranges(first, last - first), np.repeat(np.arange(len(series)), last - first)
        order = table[ripe, WALL].argsort(kind="stable")  # So that a day's rows stay together.
        for part in np.split(order, range(BLOCK, len(order), BLOCK)) if len(order) else ():
            self._add(histories, series[own[part]], starts[own[part]], ripe[part])
        self._take_out(histories, series[own], ripe)
        effects = self._take_out(histories, codes, places)
        histories.summarise(series)
        return effects

    def forget(self, code: int) -> None:
        if code < len(self._sums):
            self._sums[code], self._series[code], self._terms = 0, _BLANK[0], None

    def rewind(self, code: int, latest: float) -> None:
        """After the series has lost its labels past this time."""
        if code < len(self._sums):
            self._series["taught_until"][code] = np.fmin(self._series["taught_until"][code], latest)

    def to_fields(self) -> Written:
        return {
            "sources": self.sources,
            "occasions": list(self._occasions),
            "sums": self._sums,
            "series": record_fields(self._series),
            "common_noise": self._common_noise,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        effects = cls(fields.get("sources", list))
        effects._occasions = {each: k for k, each in enumerate(fields.each("occasions", tuple))}
        effects._series = fields.records("series", SERIES)
        shape = len(effects._series), len(effects._occasions), 2, 3
        effects._sums = fields.array("sums", *shape, dtype=np.float32)
        effects._common_noise = fields.array("common_noise", 2)
        return effects

    def _find(
        self, walls: Floats, steps: Floats, add: bool = False
    ) -> tuple[Integers, Integers, Floats]:
        """Each time's occasion, or -1; the same if days in lieu are passed over; and its distance
        from the holiday, or NaN if too far."""
        found, is_weekly = np.full(len(walls), -1), steps > WEEK - DAY
        days, distances = walls // DAY + 3 * is_weekly, np.full(len(walls), np.nan)
        if not len(walls):
            return found, found, distances
        holidays = holidays_between(self.sources, days.min() - 21, days.max() + 21)
        if not (named := {each.day: each.identity for each in holidays if not each.is_in_lieu}):
            return found, found, distances
        dates = np.array(list(named), np.float64)
        names = list(named.values())
        nearest = ((dates[1:] + dates[:-1]) / 2).searchsorted(days)
        gaps = days - dates[nearest]
        gaps = np.where(is_weekly, np.round(gaps / 7), gaps)
        near = np.flatnonzero((np.abs(gaps) <= np.where(is_weekly, 1, REACH)) & (steps < 2 * WEEK))
        keys = (nearest[near] * (2 * REACH + 1) + gaps[near] + REACH) * 2 + is_weekly[near]
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        occasions = [(names[nearest[i]], int(gaps[i]), bool(is_weekly[i])) for i in near[firsts]]
        for occasion in occasions if add else ():
            self._occasions.setdefault(occasion, len(self._occasions))
        found[near] = np.array(list(map(self._number, occasions)), int)[which]
        distances[near] = np.abs(gaps[near])
        feasts = found.copy()
        for holiday in holidays:
            if holiday.is_in_lieu and holiday.day not in named:
                is_off = (days == holiday.day) & ~is_weekly
                gap = holiday.day - dates[np.abs(dates - holiday.day).argmin()]
                occasion = f"{holiday.identity} in lieu {gap:+.0f}", 0, False
                if add and is_off.any():
                    self._occasions.setdefault(occasion, len(self._occasions))
                found[is_off] = self._number(occasion)
                distances[is_off] = 0
        return found, feasts, distances

    def _number(self, occasion: Occasion) -> int:
        """Its place among the sums, or -1 if nothing says what it does."""
        name, gap, _ = occasion
        if occasion not in self._occasions and gap == 0 and name not in self._own_names:
            occasion = UNSEEN
        return self._occasions.get(occasion, -1)

    def _add(
        self, histories: Histories, codes: Integers, starts: Integers, places: Integers
    ) -> None:
        table, walls = histories.table, histories.table[places, WALL]
        occasions, _, distances = self._find(walls, histories.steps(codes), add=True)
        self._make_room(len(histories))
        units, is_first = histories.units(codes), np.isnan(self._series["unit"][codes])
        self._series["unit"][codes[is_first]] = np.where(units.low < 0, -units.span, units.span)[
            is_first
        ]
        sizes = self._sizes(histories, codes, starts, histories.ends(codes), walls)
        sizes[:, DIFFERENCE] += stabilised(table[places, LABEL], histories.bounds)
        sizes /= np.abs(self._series["unit"][codes, np.newaxis])
        # A wild label is believed on a holiday and next to it.
        is_sound = (~np.isnan(table[places, STABILISED]) | (distances <= 1)) & (
            np.abs(sizes).max(axis=1) < 1e15
        )
        if (is_near := is_sound & (occasions >= 0)).any():
            products = sizes[is_near, :DIFFERENCE, np.newaxis] * sizes[is_near, np.newaxis]
            np.add.at(self._sums, (codes[is_near], occasions[is_near]), products)

        # The rows of one day err together. Where holidays are dense, the days around them serve.
        is_plain = is_sound & ~(distances <= 1 - (histories.steps(codes) > WEEK - DAY))
        shares, weights = sizes[is_plain, SHARE], np.where(occasions[is_plain] < 0, 1.0, 0.01)
        days = np.unique(walls[is_plain] // DAY, return_inverse=True)[1]
        for groups, noise, whose in (
            (days * len(histories) + codes[is_plain], self._series["noise"], codes[is_plain]),
            (days, self._common_noise[np.newaxis], 0 * days),
        ):
            _, firsts, which = np.unique(groups, return_index=True, return_inverse=True)
            errors = np.bincount(which, shares * sizes[is_plain, DIFFERENCE])
            sums = np.column_stack([errors**2, np.bincount(which, shares**2)])
            np.add.at(noise, whose[firsts], weights[firsts, np.newaxis] * sums)
        squares = weights[:, np.newaxis] * sizes[is_plain][:, [DIFFERENCE, SUNDAY]] ** 2
        np.add.at(self._series["squares"], codes[is_plain], squares)
        self._terms = None

    def _take_out(self, histories: Histories, codes: Integers, places: Integers) -> Floats:
        table, effects = histories.table, np.empty(len(codes))
        for part in (slice(start, start + BLOCK) for start in range(0, len(codes), BLOCK)):
            own, rows = codes[part], places[part]
            effects[part] = self.of(histories, own, histories.ends(own), table[rows, WALL])
            usual = stabilised(table[rows, LABEL], histories.bounds) - effects[part]
            table[rows, STABILISED] = np.where(np.isnan(table[rows, STABILISED]), np.nan, usual)
        return effects

    def _fitted(self) -> np.ndarray:
        """The two terms for each series and occasion."""
        if self._terms is not None:
            return self._terms
        sums, terms = self._sums, np.zeros(self._sums.shape[:3], np.float32)
        is_holiday = np.array([gap == 0 for _, gap, _ in self._occasions])
        differences, ways = self._series["squares"].T
        masks = {SUNDAY: (ways > WEEKLY * differences)[:, np.newaxis], SHARE: np.ones((1, 1))}
        with np.errstate(all="ignore"):
            common = np.divide(*self._common_noise) * COMMON_DOUBT
            own = np.divide(*self._series["noise"].T)[:, np.newaxis] * OWN_DOUBT
            # The first stage lets a holiday that has not been seen yet be like the others.
            for term, axis, doubt, mask in (
                (SUNDAY, (0, 1), common, is_holiday * masks[SUNDAY]),
                *((term, 0, common, masks[term]) for term in (SUNDAY, SHARE)),
                *((term, (), own, masks[term]) for term in (SUNDAY, SHARE)),
            ):
                left = sums[..., term, DIFFERENCE] - (sums[..., term, :DIFFERENCE] * terms).sum(-1)
                lefts, weights = left * mask, sums[..., term, term] * mask
                left, weight = lefts.sum(axis, float), weights.sum(axis, float)
                discord = ((lefts - weights * (left / weight)) ** 2).sum(axis)  # Among the parts.
                belief = np.fmax(1 - np.fmax(doubt * weight, discord) / left**2, 0)
                terms[..., term] += mask * np.nan_to_num(belief * left / weight, posinf=0, neginf=0)
                terms[..., SUNDAY] = terms[..., SUNDAY].clip(0, 1)
        self._terms = terms
        return terms

    def _make_room(self, n_series: int) -> None:
        if (shape := (n_series, len(self._occasions))) != self._sums.shape[:2]:
            self._sums, self._terms = padded(self._sums, *shape, 2, 3), None
            self._series = np.append(self._series, _BLANK.repeat(n_series - len(self._series)))

    def _sizes(
        self,
        histories: Histories,
        codes: Integers,
        starts: Integers,
        stops: Integers,
        walls: Floats,
    ) -> Floats:
        """What the two terms multiply, and minus the usual value; NaN if that is not known."""
        timing, unit = np.array([walls, histories.steps(codes)]), self._series["unit"][codes]
        usual, sunday = _usual(histories.table, starts, stops, timing, root_of(histories.bounds))
        size = np.where(unit < 0, -unit, usual + 0.1 * unit)
        return np.column_stack([np.nan_to_num(sunday - usual), size, -usual])


@compiled
def _after(table: Floats, starts: Integers, stops: Integers, walls: Floats) -> Integers:
    places = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        places[i] = first_from(table, starts[i], stops[i], walls[i] + 0.5, WALL)
    return places


@compiled
def _usual(table: Floats, starts: Integers, stops: Integers, timing: Floats, root: float) -> Floats:
    """At each time of the week, and at the same time of day on the Sunday that follows."""
    found, values = np.empty((2, len(starts))), np.empty(2 * N_WEEKS + 1)
    for i in range(len(starts)):
        wall, step = timing[0, i], timing[1, i]
        to_sunday = (6 - (wall - FIRST_MONDAY) % WEEK // DAY) * DAY if step <= DAY else 0.0
        for k in range(2):
            own = table[starts[i] : stops[i]]
            found[k, i] = _median_around(own, wall + k * to_sunday, step, root, values)
    return found


@inlined
def _median_around(past: Floats, wall: float, step: float, root: float, values: Floats) -> float:
    """Of the weeks on either side. A time with none after it takes the latest that there are."""
    n = 0
    if len(past):
        ahead = int(max(np.ceil((wall - past[-1, WALL]) / WEEK), 0.0))
        for weeks in range(-N_WEEKS - ahead, N_WEEKS + 1 if ahead == 0 else 1 - ahead):
            time, reach = wall + weeks * WEEK, min(step, DAY) / 2
            j = first_from(past, 0, len(past), time - reach, WALL)
            if weeks and j < len(past) and past[j, WALL] < time + reach:
                values[n] = stabilised_one(past[j, LABEL], root)
                n += not math.isnan(past[j, STABILISED])
    sort_few(values[:n])
    return (values[(n - 1) // 2] + values[n // 2]) / 2 if n else math.nan
