"""What help says of the built-in players. It is apart from the catalog, which loads numba."""

from typing import Annotated

from cyclopts import Group, Parameter, validators

HUMAN = "human"

Level = Annotated[float, Parameter(validator=validators.Number(gt=0, lt=1))]

NATURES = {
    "cohort": "625 synthetic subjects in the shape of the paper's data",
    "linear": "a synthetic linear signal with noise",
    "nonlinear": "a synthetic sine and product with noise",
    "abrupt": "the linear signal, reversed half way through the play",
    "gradual": "the linear signal, slowly turning into its opposite",
    "adversary": "picks the end that pays Sceptic, or a label outside Predictor's interval",
    "river": "river's TrumpApproval; name any other as `river.datasets:Name`",
}
PREDICTORS = {
    "defensive": "a root of the announced betting function, else plays as k29",
    "k29": "a root of its own private K29 Sceptic's betting function",
    "constant": "always the middle of the range",
    "mean": "the mean of the labels so far",
    "quantile": "the game's quantile of the labels so far, or else their median",
    "last": "the last label",
    "adaptive": "streamcp's own AdaptiveConformalRegressor, with its interval",
    "river": "river's LinearRegression; name any regressor or classifier as `river.module:Class`",
}
SCEPTICS = {
    "kernel": "K29: bets that the errors of similar rounds will be made again",
    "star": "K29\\*: K29 with a term that draws early forecasts to the middle",
    "newton": "bets its least-squares estimate of the coming error",
    "constant": "always stakes 1 on a label above the forecast",
    "kelly": "stakes a share of its capital through the kernel, and never goes into debt",
    "step": "announces a step with no root, which no Predictor can answer",
    "ramp": "the same step made continuous, which can be answered",
}


def _listing(players: dict[str, str]) -> str:
    return "\n".join(f"- `{name}`: {description}" for name, description in players.items())


NATURE_GROUP = Group("Natures", help=_listing(NATURES), sort_key=1)
PREDICTOR_GROUP = Group("Predictors", help=_listing(PREDICTORS), sort_key=2)
SCEPTIC_GROUP = Group("Sceptics", help=_listing(SCEPTICS), sort_key=3)
