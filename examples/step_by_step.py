"""Three rounds of K29, one move at a time."""

from streamcp.game import (
    Announcement,
    DefensivePredictor,
    ForecastMove,
    Game,
    KernelSceptic,
    LabelMove,
    ObjectMove,
    ReplayNature,
    Settlement,
    StakeMove,
)
from streamcp.kernels import Linear

nature = ReplayNature([[1.0], [2.0], [-0.25]], [0.5, 0.5, 1.0])

for event in Game(nature, DefensivePredictor(), KernelSceptic(Linear())):
    match event:
        case ObjectMove(number, x):
            print(f"Round {number}: Nature shows x = {x}")
        case Announcement(betting=S):
            print(f"  Sceptic will stake from {S(-1):g} at a forecast of -1 to {S(1):g} at 1")
        case ForecastMove(forecast=forecast):
            print(f"  Predictor forecasts {forecast:g}")
        case StakeMove(stake=stake):
            print(f"  Sceptic stakes {stake:g}")
        case LabelMove(label=label):
            print(f"  Nature reveals y = {label:g}")
        case Settlement():
            print(f"  The capital is {event.capital:g}, and the weights move by {event.update}")

# Round 1: Nature shows x = [1.]
#   Sceptic will stake from 0 at a forecast of -1 to 0 at 1
#   Predictor forecasts 0
#   Sceptic stakes 0
#   Nature reveals y = 0.5
#   The capital is 1, and the weights move by [0.5 0. ]
# Round 2: Nature shows x = [2.]
#   Sceptic will stake from 1 at a forecast of -1 to 1 at 1
#   Predictor forecasts 1
#   Sceptic stakes 1
#   Nature reveals y = 0.5
#   The capital is 0.5, and the weights move by [-1.  -0.5]
# Round 3: Nature shows x = [-0.25]
#   Sceptic will stake from 0.625 at a forecast of -1 to -0.375 at 1
#   Predictor forecasts 0.25
#   Sceptic stakes 0
#   Nature reveals y = 1
#   The capital is 0.5, and the weights move by [-0.1875  0.1875]
