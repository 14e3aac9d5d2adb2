"""Version 3 kept a public holiday's effects under each of its names, and version 4 by identity."""

import numpy as np

from streamcp.data.holidays import holidays_between
from streamcp.files.saved.schema import Tagged

FIRST_DAY = -7305  # 1950
LAST_DAY = 32871  # 2059


def upgrade_holiday_names(component: Tagged) -> Tagged:
    if component.tag != "holiday-effects":
        return component
    fields = component.fields
    found = holidays_between(fields["sources"], FIRST_DAY, LAST_DAY)
    # Of those that share a name, a user's own date counts first, and a day in lieu last.
    found.sort(key=lambda holiday: (not holiday.is_public, not holiday.is_in_lieu))
    by_name = {holiday.name: holiday for holiday in found}
    occasions: dict[tuple[str, int, bool], int] = {}
    places = []
    for name, gap, is_weekly in fields["occasions"]:
        holiday = by_name.get(name)
        # The sums of a day in lieu mix those before and after the holiday. They keep their name,
        # and so still tell what a day off does.
        if holiday and (is_weekly or not holiday.is_in_lieu):
            name = holiday.identity
        places.append(occasions.setdefault((name, gap, is_weekly), len(occasions)))
    sums = np.zeros((len(fields["sums"]), len(occasions), 2, 3), np.float32)
    np.add.at(sums.swapaxes(0, 1), places, fields["sums"].swapaxes(0, 1))
    return Tagged(component.tag, fields | {"occasions": list(occasions), "sums": sums})
