"""Experts, their features and their mixture, for single rows and for panels, without river."""

from streamcp.forecasting.expert import Context, Expert
from streamcp.forecasting.experts.pretrained import Pretrained
from streamcp.forecasting.panel.queries import PanelExpert, Queries
from streamcp.forecasting.rounds import Outcome, PendingRound
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.recalibration import at_common_levels

__all__ = [
    "LEVELS",
    "Context",
    "Expert",
    "Outcome",
    "PanelExpert",
    "PendingRound",
    "Pretrained",
    "Queries",
    "at_common_levels",
]
