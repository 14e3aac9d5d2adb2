"""Synthetic series. A course is drawn on a logarithmic scale, and then observed in some way.

When the network forecasts a kind of series badly, this is the place to teach it that kind.
"""

import math

import numpy as np
from draws import Draws
from plain import Style, plain_labels

from streamcp._numerics.arrays import Floats
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.times import DAY, WEEK, YEAR
from streamcp.forecasting.experts.network.filters.cycles import DAYS_A_YEAR
from streamcp.forecasting.experts.network.filters.walk import Series
from streamcp.forecasting.experts.network.seasons import calendar_seasons

FIRST_DAY = 11_017  # 1 March 2000. A leap day then ends every fourth year, as it does in `_season`.


def simulate(random: np.random.Generator, step: float, n_steps: int, style: Style) -> Series:
    """A series with steps of so many seconds. It may be very short."""
    draw = Draws(random, n_steps)
    seasons = calendar_seasons(step)
    if draw.chance(0.12):  # A cycle off the calendar, as the search for seasons would give it.
        length = draw.size(3, max(min(n_steps / 3, 200), 4))
        length = round(length, 0 if length < 8 or draw.chance(0.7) else 2)
        seasons = sorted([length, *(seasons[:2] if draw.chance(0.5) else [])])
    elif draw.chance(0.05):
        seasons = []

    is_plain = style is not Style.MIXED or draw.chance(0.22 if step == DAY or step > WEEK else 0.1)
    labels = (
        plain_labels(draw, seasons, style)
        if is_plain
        else _observed(draw, _course(draw, step, seasons), seasons)
    )
    zeros = np.zeros(n_steps)
    if draw.chance(0.1) and 0 < labels.std() < np.inf:  # In whole numbers, of any fineness.
        labels = np.rint(labels / labels.std() * draw.size(2, 1000))
    is_whole = (labels == np.rint(labels)).all()
    if draw.chance(0.12):
        labels, zeros = _with_effects(draw, labels)
    labels = _with_faults(draw, labels, seasons)
    values = (np.rint(labels) if is_whole else labels) + zeros
    first = np.isnan(values).argmin()
    lengths = np.array([*seasons, 0, 0, 0][:3], float)
    return Series(values[first:], zeros[first:], lengths, float(FIRST_DAY + first), float(is_whole))


def _course(draw: Draws, step: float, seasons: list[float]) -> Floats:
    if draw.chance(0.3 if step == BUSINESS_DAY or step > 80 * DAY else 0.06):
        course = _random_walk(draw, step) + _trend(draw, step) * draw.chance(0.6)
        course += _seasons(draw, step, seasons) * draw.chance(0.25) * draw.size(0.1, 1)
    else:
        course = _noise(draw, step, seasons) + _level(draw, step) + _trend(draw, step)
        course += _incidents(draw, step) + _seasons(draw, step, seasons)
    course *= draw.size(0.1, 1) if draw.chance(0.15) else 1.0
    return course - np.median(course)


def _random_walk(draw: Draws, step: float) -> Floats:
    """Such as a price: the last value says nearly all, and calm and storm take turns."""
    shocks = draw.shocks() * np.exp(draw.between(0, 0.5) * draw.wander(draw.size(5, 200)))
    if step > 6 * DAY and draw.chance(0.6):
        shocks = draw.wander(draw.size(0.4, 3), shocks)
    return draw.size(0.02, 0.25) * math.sqrt(step / YEAR) * shocks.cumsum()


def _noise(draw: Draws, step: float, seasons: list[float]) -> Floats:
    shocks = draw.shocks()
    if draw.chance(0.5):
        shocks *= np.exp(draw.between(0.1, 0.6) * draw.wander(draw.size(5, 300)))
    if seasons and draw.chance(0.5 if step < DAY else 0.25):
        length = round(seasons[0])
        shocks *= np.exp(draw.between(0.2, 0.7) * draw.profile(length).clip(-2, 2))[
            draw.steps % length
        ]
    if draw.chance(0.25):  # Skewed.
        shocks += draw.sign(0.7) * draw.between(0.05, 0.3) * (np.minimum(shocks**2, 25) - 1)
    noise = draw.size(0.003, 0.4) * shocks
    if draw.chance(0.85 if step < DAY else 0.45):
        memory = draw.size(0.7, 4) if step >= DAY else draw.size(1, 1.5 * DAY / step)
        lasting = draw.size(0.01, 0.5) * draw.wander(memory, np.roll(shocks, 1 + draw.n_steps // 2))
        if step < DAY and draw.chance(0.5):
            lasting = draw.size(0.03, 0.5) * draw.swell(memory / 2) + 0.3 * lasting
        noise = lasting + noise * draw.size(0.1, 1)
    if seasons and draw.chance(0.3):  # A step is like the one a cycle before.
        length = round(seasons[0])
        kept = draw.between(0.1, 0.7)
        for start in range(length, draw.n_steps, length):
            part = noise[start : start + length]
            part += kept * noise[start - length : start - length + len(part)]
    if draw.chance(0.12):  # The weather: large, skewed, and slow to pass.
        noise += draw.size(0.1, 0.7) * draw.wander(draw.size(1, 6) * max(DAY / step, 1))
    return noise * (0.4 if step > 80 * DAY else 1.0)


def _level(draw: Draws, step: float) -> Floats:
    """A random walk, slow swings, and sudden shifts."""
    level = np.zeros(draw.n_steps)
    if draw.chance(0.6):
        shocks = draw.shocks() * np.exp(draw.between(0, 0.4) * draw.wander(draw.size(10, 200)))
        size = draw.size(0.02, 0.15 if step > 20 * DAY else 0.6) * math.sqrt(step / YEAR)
        level += size * shocks.cumsum()
    if draw.chance(0.55):
        memory = max(draw.size(2 * DAY, 60 * DAY) / step, draw.size(2, 30))
        swing = draw.wander(memory, draw.shocks()) if draw.chance(0.7) else draw.swell(memory / 2)
        level += draw.size(0.01, 0.3) * swing
    if draw.chance(0.3):
        every = draw.size(30, 400) * max(DAY / step / 4, 1)
        jumps = draw.events(every) * draw.random.standard_normal(draw.n_steps)
        level += draw.size(0.05, 0.6) * draw.fading(jumps, every * draw.size(1, 30))
    return level


def _trend(draw: Draws, step: float) -> Floats:
    """Steady growth, growth that changes, and growth or decay that levels off."""
    years = step / YEAR
    trend = np.zeros(draw.n_steps)
    if draw.chance(0.8 if step > 20 * DAY else 0.6):
        rate = draw.random.normal(0.035, 0.045) * (draw.size(1, 10) if draw.chance(0.2) else 1.0)
        trend += rate * years * draw.steps
    if draw.chance(0.5):
        slopes = draw.wander(draw.size(1.5, max(draw.n_steps / 3, 3)))
        trend += draw.size(0.01, 0.08) * years**0.85 * slopes.cumsum()
    if draw.chance(0.06):
        ages = (draw.steps / draw.n_steps - draw.between(-0.1, 1.1)) / draw.size(0.03, 0.3)
        trend -= np.logaddexp(0, -draw.sign(0.7) * ages) * draw.size(0.3, 1.5)
    if draw.chance(0.025):
        trend += draw.sign() * draw.size(0.5, 5) * draw.steps / draw.n_steps
    return trend


def _incidents(draw: Draws, step: float) -> Floats:
    """Outliers, bursts that fade, and dips or peaks that pass."""
    course = np.zeros(draw.n_steps)
    heights = draw.random.exponential(1, draw.n_steps)
    if draw.chance(0.3):
        signs = np.where(draw.random.random(draw.n_steps) < draw.between(-0.5, 2), 1, -1)
        course += draw.events(draw.size(12, 400)) * signs * heights * draw.size(0.08, 1)
    if step >= DAY and draw.chance(
        0.25 if step == WEEK else 0.1
    ):  # Promotions: frequent, large, and with no calendar.
        course += draw.size(0.3, 1.5) * draw.spells(draw.size(4, 25), draw.size(0.2, 1.5))
    if draw.chance(0.12):
        bursts = draw.events(draw.size(4, 150)) * heights
        course += np.log1p(draw.size(0.2, 4) * draw.fading(bursts, draw.size(0.7, 10)))
    if draw.chance(0.15):
        length = draw.size(1, 8) * max(DAY / step / 3, 1)
        course += (
            draw.sign(0.3) * draw.size(0.15, 2.5) * draw.spells(length * draw.size(8, 80), length)
        )
    return course


def _seasons(draw: Draws, step: float, seasons: list[float]) -> Floats:
    course = np.zeros(draw.n_steps)
    for k, season in enumerate(seasons):
        if not draw.chance(0.8 - 0.12 * k):
            continue
        if season == DAYS_A_YEAR and draw.chance(0.5):
            course += draw.size(0.05, 0.5) * _feasts(draw, season)
        size = draw.size(0.015, 0.9) * (0.6 if k else 1.0)
        if step < DAY and season * step == WEEK:
            course = _with_week(draw, course, round(DAY / step), size)
        elif (season > 40 and draw.chance(0.6 if k else 0.3)) or (season % 1 and season < 40):
            angles = 2 * np.pi * draw.steps / season
            for order in range(1, 4):
                height = 1.3 if order == 1 else draw.between(0, 1.2) / order
                course += size * height * np.sin(order * angles + draw.between(0, 7))
            course += size * draw.between(0, 0.3) * _season(draw, season) * (season < 400)
        else:
            course += size * _season(draw, season)
    return course


def _season(draw: Draws, season: float) -> Floats:
    """A profile whose shape drifts, and whose size swells and shrinks."""
    length = round(season)
    exact = season == DAYS_A_YEAR or draw.chance(0.4)
    cycles = (draw.steps + 0.75) // season
    phases = draw.steps - np.floor(cycles * season) if exact else draw.steps % length
    phases = phases.astype(int) % length
    course = draw.profile(length)[phases]
    if draw.chance(0.65):
        memory = season * draw.size(1, 40)
        for _ in range(2):
            course = (
                course + draw.size(0.04, 0.5) * draw.wander(memory) * draw.profile(length)[phases]
            )
    if draw.chance(0.4):
        course = course * np.exp(draw.size(0.05, 0.4) * draw.wander(season * draw.size(0.5, 30)))
    return course


def _feasts(draw: Draws, season: float) -> Floats:
    """A few days of each year that stand out, each with days of build-up or of quiet beside it."""
    phases = ((draw.steps + 0.75) % season).astype(int)
    profile = np.zeros(math.ceil(season))
    for day in draw.random.integers(len(profile), size=draw.random.integers(1, 8)).tolist():
        profile[day] += draw.sign(0.3) * draw.size(0.5, 3)
        if draw.chance(0.4):
            before = np.arange(1, 15)
            profile[day - before] += (
                draw.sign(0.7) * draw.size(0.3, 2) * draw.between(0.3, 0.85) ** before
            )
    return profile[phases]


def _with_week(draw: Draws, course: Floats, day_length: int, size: float) -> Floats:
    """Days off are lower or higher, and flatter. Holidays are such days too."""
    days = (draw.steps + draw.random.integers(7 * day_length)) // day_length
    is_off = days % 7 >= (5 if draw.chance(0.8) else 6)
    if draw.chance(0.5):
        is_off |= (draw.random.random(days[-1] + 1) < 0.025)[days]
    profile = draw.profile(day_length)[draw.steps % day_length]
    day_off = draw.sign(0.2) * draw.between(0.5, 3) + draw.between(0, 0.8) * profile
    flattened = course * draw.between(0, 0.9) * draw.chance(0.6)
    weekdays = draw.between(0, 0.4) * draw.random.standard_normal(7)[days % 7]
    return course + size * weekdays + is_off * (size * day_off - flattened)


def _observed(draw: Draws, course: Floats, seasons: list[float]) -> Floats:
    """As an amount, a reading of either sign, a share, a clipped amount or a count."""
    kind = draw.random.random()
    amounts = np.exp(course.clip(-9, 7))
    if kind < 0.46:
        labels = amounts
    elif kind < 0.56:
        labels = course - course.min() + draw.size(0.01, 3)
    elif kind < 0.66:
        labels = course + draw.random.normal(0, 0.5)
    elif kind < 0.69:
        labels = np.tanh(course / course.std() * draw.size(0.4, 2) + draw.random.normal()) + 1
    elif kind < 0.75:
        labels = np.maximum(amounts - np.quantile(amounts, draw.between(0.05, 0.75)), 0)
    else:
        means = amounts ** (1.3 * draw.between(0, 1) ** 2) * draw.size(0.04, 300)
        if means.mean() < 2 and draw.chance(0.3):  # Slow sellers, whose rate hardly moves.
            means = means.mean() * (means / means.mean()) ** 0.1
        if draw.chance(0.5):
            shape = draw.size(0.4, 50)
            means *= draw.random.gamma(shape, 1 / shape, draw.n_steps)
        labels = draw.random.poisson(means).astype(float)
        if draw.chance(0.15):
            labels *= draw.random.geometric(draw.size(0.1, 0.7), draw.n_steps)
    if seasons and draw.chance(0.08):  # An off season, such as the night or the winter.
        season = seasons[draw.random.integers(len(seasons))]
        opening = (draw.steps / season + draw.random.random()) % 1 / draw.between(0.12, 0.9)
        ramp = np.sin(np.pi * opening).clip(0) if draw.chance(0.5) else 1.0
        labels = labels * (opening < 1) * ramp
    return labels


def _with_effects(draw: Draws, labels: Floats) -> tuple[Floats, Floats]:
    """The labels with a feature's effect, and minus an estimate of that effect."""
    size = (labels.std() + 1e-9) * draw.size(0.3, 4)
    if draw.chance(0.5):
        effect = draw.sign(0.7) * size * draw.spells(draw.size(4, 40), draw.size(0.1, 3))
    else:
        effect = size * draw.wander(draw.size(0.5, 30))
    truth = effect * (draw.random.normal(1, 0.1) + draw.size(0.01, 0.3) * draw.wander(3))
    least = 0 if labels.min() >= 0 else -np.inf
    return np.maximum(labels + truth, least), -effect


def _with_faults(draw: Draws, labels: Floats, seasons: list[float]) -> Floats:
    """Late starts, ends, outages, stuck readings, wild values and gaps."""
    n_steps = draw.n_steps
    if draw.chance(0.015):
        labels[: draw.random.integers(n_steps)] = 0
    if draw.chance(0.02):
        labels[draw.random.integers(n_steps) :] = 0
    if draw.chance(0.05):
        length = draw.size(1, 30)
        outages = draw.spells(length * draw.size(4, 60), length) > 0
        labels[outages] *= 0 if draw.chance(0.6) else draw.between(0.1, 0.5)
    if draw.chance(0.02):
        labels = labels[np.maximum.accumulate(draw.steps * draw.events(draw.size(1.2, 8)))]
    if draw.chance(0.02):
        labels[draw.random.integers(n_steps)] = np.abs(labels).max() * draw.size(10, 1e7)
    if draw.chance(0.1):
        labels[draw.events(draw.size(3, 100))] = np.nan
    if draw.chance(0.08):
        length = draw.size(2, n_steps / 10 + 3)
        labels[draw.spells(length * draw.size(5, 30), length) > 0] = np.nan
    if seasons and draw.chance(0.02):
        labels[(draw.steps / seasons[0] + draw.random.random()) % 1 < draw.between(0.1, 0.4)] = (
            np.nan
        )
    return labels
