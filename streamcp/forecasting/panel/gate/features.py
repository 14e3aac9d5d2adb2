"""Features that come in another type or spelling than the model has learned."""

import math
from collections.abc import Hashable

import numpy as np

from streamcp._text import warn_caller
from streamcp.data.cells import Category
from streamcp.data.features import Features, objects


def as_learned(features: Features, columns: list[Hashable], *, names_new: bool) -> Features:
    """With "2" as the number that a feature has always been, 2 as its text, and "TV" as "tv".

    Args:
        columns: the numeric features and the categories that have been learned.
        names_new: whether to warn of a category that is new, and so has no effect yet.
    """
    if not columns or not features.keys.size:
        return features
    known = set(columns)
    if known.issuperset(features.keys.ravel().tolist()):
        return features
    keys, codes = features.distinct()
    texts = {_folded(column): column for column in columns if isinstance(column, Category)}
    with_texts = {feature for feature, _ in texts}
    cells = features.keys.copy()
    values = features.values.copy()
    new: dict[Hashable, list[str]] = {}
    for code, key in enumerate(keys):
        if key in known or key is None:
            continue
        is_its = (codes == code) & ~np.isnan(values)
        if not isinstance(key, Category):
            for number in np.unique(values[is_its]).tolist() if key in with_texts else ():
                if same := texts.get((key, f"{number:.15g}")):
                    is_number = is_its & (features.values == number)
                    cells[is_number] = objects([same])
                    values[is_number] = 1.0
        elif key.feature in known and key.feature not in with_texts:
            if math.isfinite(number := _number_in(key.text)):
                cells[is_its] = objects([key.feature])
                values[is_its] = number
            elif names_new:
                warn_caller(
                    f"the feature {key.feature!r:.60} is a number, but has {key.text!r:.40}"
                )
        elif same := texts.get(_folded(key)):
            cells[is_its] = objects([same])
        elif names_new and key.feature in with_texts and is_its.any():
            new.setdefault(key.feature, []).append(key.text)
    for feature, (first, *rest) in new.items():
        others = f", nor {len(rest):,} more of its values here" if rest else ""
        warn_caller(
            f"the feature {feature!r:.60} has never been {first!r:.40}{others}, so the forecast "
            "cannot know what that does"
        )
    return Features(features.names, cells, values)


def _folded(category: Category) -> tuple[Hashable, str]:
    return category.feature, category.text.strip().casefold()


def _number_in(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
