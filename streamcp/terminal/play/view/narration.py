"""A sentence on what the last event means."""

import math

from streamcp.experiments import Calibrated, SnapshotTaken, Tested
from streamcp.experiments.protocol import bets_past_the_end, is_root
from streamcp.game import (
    Announcement,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Round,
    Settlement,
    StakeMove,
)
from streamcp.terminal.figures import amount, claim, distance, label, named_label, percent
from streamcp.terminal.play.verdict import WHY_DEBT
from streamcp.terminal.play.view.interval_narration import narrate_interval
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.palette import SNAPSHOT_MARK


def narrate(scene: GameScene) -> str:
    setup = scene.setup
    round = scene.round
    if setup.has_intervals and (sentence := narrate_interval(scene)):
        return sentence
    match scene.event:
        case ObjectMove():
            return "Nature shows the features of a new example, and keeps its label hidden."
        case Announcement() if setup.parts:
            return (
                "Each Sceptic commits to a stake for every forecast y, and S(y) is their sum. A "
                "Predictor who answers S keeps their total from rising, but not each one's capital."
            )
        case Announcement() if setup.quantile:
            return (
                "Sceptic commits to a stake S(y) for every forecast y. It buys S tickets at "
                f"{1 - setup.quantile:.6g} each, or sells if S is below 0. A ticket pays 1 if the "
                "label is above the forecast."
            )
        case Announcement():
            return (
                "Sceptic commits to a stake S(y) for every forecast y. Where S is above 0 it bets "
                "that the label will be higher than the forecast; below 0, lower."
            )
        case ForecastMove():
            return _forecast(scene)
        case StakeMove() if amount(round.stake) == "0":
            return "Nothing is at stake, so Sceptic cannot gain, whatever the label."
        case StakeMove():
            side = "above" if round.stake > 0 else "below"
            return (
                f"Sceptic stakes {amount(round.stake, signed=True)}: it gains if the label is "
                f"{side} {label(round.forecast, setup.bounds)}, and loses on the other side."
            )
        case LabelMove():
            shown = f"Nature reveals the label, {_truth(scene, round.label)}"
            if setup.quantile:
                return f"{shown}: {_ticket(round, setup.quantile)}"
            if round.residual == 0:
                return f"{shown}: the forecast was exact."
            side = "low" if round.residual > 0 else "high"
            error = distance(abs(round.residual), setup.bounds)
            return f"{shown}: the forecast was {error} too {side}."
        case Settlement():
            return _settlement(scene.event)
        case SnapshotTaken() if setup.freezes_predictor:
            return (
                "The game is frozen, and Predictor learns no more. From here a label is as strange "
                f"as it is far from Predictor's forecast {SNAPSHOT_MARK}."
            )
        case SnapshotTaken():
            return (
                "The game is frozen. From here the snapshot's S says how strange a label is, and "
                f"each forecast {SNAPSHOT_MARK} is the snapshot's own: Predictor plays no more."
            )
        case Calibrated():
            return _calibration(scene, scene.event)
        case Tested():
            return _test(scene, scene.event)
    subject = f"Predictor forecasts the label's {claim(setup.quantile)}. " * bool(setup.quantile)
    return (
        f"{subject}A forecast is good if a Sceptic who bets against it cannot get rich. "
        "Press space for the first move, or p to let the game run."
    )


def _forecast(scene: GameScene) -> str:
    betting = scene.round.betting
    forecast = scene.round.forecast
    said = f"Predictor forecasts {label(forecast, scene.setup.bounds)}"
    if betting is None:
        return f"{said}. Sceptic will see that before it chooses its stake."
    if is_root(betting, forecast):
        return f"{said}, a root of S: the one kind of forecast on which Sceptic stakes nothing."
    if bets_past_the_end(betting, forecast):
        side = "higher" if forecast > 0 else "lower"
        return f"{said}, the end of the range. Sceptic bets on a {side} label, and there is none."
    return f"{said}, where S is not 0. That leaves Sceptic a bet that it can win."


def _ticket(round: Round, quantile: float) -> str:
    if round.label == round.forecast:
        return "it equals the forecast, and a tie counts against the stake."
    if round.label > round.forecast:
        return f"it is above the forecast, as {percent(1 - quantile)} should be. A ticket pays 1."
    return f"it is below the forecast, as {percent(quantile)} should be. A ticket pays nothing."


def _settlement(event: Settlement) -> str:
    round = event.round
    before = amount(event.capital - round.gain)
    capital = amount(event.capital)
    stake = _factor(round.stake)
    if round.quantile:
        price = f"{1 - round.quantile:.6g}"
        sums = f"{before} + {stake} × {_factor(round.residual)} = {capital}"
        rule = f"Cₙ = Cₙ₋₁ + sₙ(1{{yₙ > ŷₙ}} - {price}) = {sums}."
    else:
        error = f"{_factor(round.label)} - {_factor(round.forecast)}"
        sums = f"{before} + {stake} × ({error}) = {capital}"
        rule = f"Cₙ = Cₙ₋₁ + sₙ(yₙ - ŷₙ) = {sums}, on labels scaled to ±1."
    if round.stakes:
        gains = (amount(each * round.residual, signed=True) for each in round.stakes)
        return f"{rule} The Sceptics' gains are, in their order, {', '.join(gains)}."
    if event.capital < 0:
        return f"{rule} {WHY_DEBT}"
    learning = "" if event.weights is None else " The weights take in the error, for the next S."
    if amount(round.gain) == "0":
        return f"{rule} Sceptic gains nothing.{learning}"
    verb = "gains" if round.gain > 0 else "loses"
    reason = "a ticket's profit" if round.quantile else "the error"
    return f"{rule} Sceptic {verb} {amount(abs(round.gain))}: its stake times {reason}.{learning}"


def _factor(number: float) -> str:
    text = amount(number)
    return f"({text})" if text.startswith("-") else text


def _calibration(scene: GameScene, event: Calibrated) -> str:
    setup = scene.setup
    level = percent(setup.confidence_level)
    scored = f"The true label, {_truth(scene, event.label)}, scores {amount(event.score)}."
    if event.threshold == math.inf:
        return f"{scored} The scores are still too few to rule out any label at {level}."
    return (
        f"{scored} By the scores so far, a {level} set holds every label that scores at most "
        f"{amount(event.threshold)}."
    )


def _test(scene: GameScene, event: Tested) -> str:
    setup = scene.setup
    return (
        f"The set holds each label whose p-value is above {1 - setup.confidence_level:.4g}. The "
        f"true label, {_truth(scene, event.label)}, has {event.p_value:.2g}, so it is "
        f"{'covered' if event.covered else 'missed'}."
    )


def _truth(scene: GameScene, value: float) -> str:
    return named_label(value, scene.setup.bounds, scene.setup.stages)
