"""A river regressor in Predictor's seat."""

from river import base

from streamcp.game import Round


class RiverPredictor:
    """Forecasts what the regressor predicts, cut to [-1, 1], and trains it on each ended round.

    The regressor sees an object as {0: x[0], 1: x[1], ...}. While it predicts None, the forecast
    is 0.
    """

    def __init__(self, regressor: base.Regressor) -> None:
        self.regressor = regressor

    def forecast(self, round: Round) -> float:
        prediction = self.regressor.predict_one(dict(enumerate(round.x.tolist())))
        return min(max(float(prediction or 0.0), -1.0), 1.0)

    def observe(self, round: Round) -> None:
        self.regressor.learn_one(dict(enumerate(round.x.tolist())), round.label)
