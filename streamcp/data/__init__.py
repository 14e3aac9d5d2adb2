"""From the user's rows and units to the paper's arrays and labels in [-1, 1]."""

from streamcp.data.bounds import Bounds
from streamcp.data.cohort import STAGES, stage_label, synthetic_cohort
from streamcp.data.examples import Examples

__all__ = ["STAGES", "Bounds", "Examples", "stage_label", "synthetic_cohort"]
