"""The paper's 21 stages of disease, and a synthetic cohort in the shape of its data."""

import math

import numpy as np

from streamcp.data.examples import Examples

STAGES = tuple(step / 10 for step in range(-10, 11))

_N_FEATURES = 115
_N_FACTORS = 5
# Each group of section 4.1: its size, and the stages that it spans.
_GROUPS = (
    (164, STAGES[:1]),
    (17, STAGES[1:10]),
    (119, STAGES[10:11]),
    (156 - 62, STAGES[11:18]),
    (62, STAGES[18:20]),
    (169, STAGES[20:]),
)
_DIAGNOSES = {"healthy": -10, "hc": -10, "cn": -10, "mci": 0, "dementia": 10, "ad": 10}


def stage_label(diagnosis: str, years_to_conversion: float | None = None) -> float:
    """The label of section 4.4, from the present diagnosis and the years until the next one.

    Years are rounded to the nearest half, from 0.5 to 4.5. A subject who converts after five
    years or more, or never (None or NaN), keeps the stage of the diagnosis.

    >>> stage_label("healthy"), stage_label("MCI", 0.5), stage_label("healthy", 4.5)
    (-1.0, 0.9, -0.9)
    """
    tenths = _DIAGNOSES.get(diagnosis.strip().casefold())
    if tenths is None:
        raise ValueError(f"a diagnosis is one of {', '.join(_DIAGNOSES)}, not {diagnosis!r}")
    if years_to_conversion is None or not years_to_conversion < 5:
        return tenths / 10
    if tenths == 10:
        raise ValueError("dementia is the last stage, so it has no years to conversion")
    if years_to_conversion <= 0:
        raise ValueError(f"years to conversion must be positive, not {years_to_conversion}")
    half_years = min(max(math.floor(2 * years_to_conversion + 0.5), 1), 9)
    return (tenths + 10 - half_years) / 10


def synthetic_cohort(seed: int = 0) -> Examples:
    """625 synthetic subjects in the paper's stage counts, with 115 features each, in random order.

    A subject's severity is the stage plus noise. Each feature is a random multiple of the severity
    plus shared factors and noise of its own, standardised. No real patient is behind it.
    """
    generator = np.random.default_rng(seed)
    stages = np.concatenate([generator.choice(span, size) for size, span in _GROUPS])
    generator.shuffle(stages)
    n = len(stages)
    severity = stages + generator.normal(0, 0.5, n)
    X = np.outer(severity, generator.normal(0, 0.5, _N_FEATURES))
    X += generator.normal(size=(n, _N_FACTORS)) @ generator.normal(
        0, 0.3, (_N_FACTORS, _N_FEATURES)
    )
    X += generator.normal(size=X.shape)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    names = [f"f{j:03}" for j in range(1, _N_FEATURES + 1)]
    rows = (dict(zip(names, x, strict=True)) for x in X.tolist())
    return Examples.from_rows(zip(rows, stages.tolist(), strict=True), (-1, 1))
