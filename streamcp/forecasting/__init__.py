"""Experts, their features and their mixture. It knows nothing of river."""

from streamcp.forecasting.expert import Context, Expert
from streamcp.forecasting.rounds import Outcome, PendingRound

__all__ = ["Context", "Expert", "Outcome", "PendingRound"]
