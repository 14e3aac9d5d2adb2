"""Protocol 1 and Algorithm 2: Nature, Predictor and Sceptic, and the engine that referees them.

>>> from streamcp.kernels import Linear
>>> nature = ReplayNature([[1.0], [1.0], [1.0]], [0.5, 0.5, 0.5])
>>> game = Game(nature, DefensivePredictor(), KernelSceptic(Linear()))
>>> [(round.forecast, round.capital) for round in game.play(3)]
[(0.0, 1.0), (1.0, 0.75), (0.0, 0.75)]
"""

from streamcp.game.betting import BettingFunction, PolynomialBet
from streamcp.game.bettors import ConstantSceptic, KellySceptic, StepSceptic
from streamcp.game.engine import Game
from streamcp.game.events import (
    Announcement,
    Event,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Settlement,
    StakeMove,
)
from streamcp.game.natures import AdversarialNature, ReplayNature, SyntheticNature
from streamcp.game.players import (
    AnnouncingSceptic,
    IssuedInterval,
    Nature,
    Predictor,
    Round,
    Sceptic,
)
from streamcp.game.predictors import (
    ConstantPredictor,
    DefensivePredictor,
    LastLabelPredictor,
    MeanPredictor,
    QuantilePredictor,
)
from streamcp.game.referee import IllegalMove
from streamcp.game.sceptics import KernelSceptic, NewtonSceptic, StarSceptic
from streamcp.game.snapshot import Snapshot
from streamcp.game.sums import ScepticSum

__all__ = [
    "AdversarialNature",
    "Announcement",
    "AnnouncingSceptic",
    "BettingFunction",
    "ConstantPredictor",
    "ConstantSceptic",
    "DefensivePredictor",
    "Event",
    "ForecastMove",
    "Game",
    "IllegalMove",
    "IssuedInterval",
    "KellySceptic",
    "KernelSceptic",
    "LabelMove",
    "LastLabelPredictor",
    "MeanPredictor",
    "Nature",
    "NewtonSceptic",
    "ObjectMove",
    "PolynomialBet",
    "Predictor",
    "QuantilePredictor",
    "ReplayNature",
    "Round",
    "Sceptic",
    "ScepticSum",
    "Settlement",
    "Snapshot",
    "StakeMove",
    "StarSceptic",
    "StepSceptic",
    "SyntheticNature",
]
