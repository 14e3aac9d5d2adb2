"""A sentence on what the last event means for Predictor's own interval."""

from streamcp.data import Bounds
from streamcp.game import ForecastMove, IssuedInterval, LabelMove, Settlement
from streamcp.terminal.figures import distance, label, label_set, named_label, percent
from streamcp.terminal.play.view.scene import GameScene
from streamcp.uncertainty.tails import BOUND_DEBT, tail_miss_rate


def narrate_interval(scene: GameScene) -> str:
    """The sentence, or nothing if the event has no bearing on the interval."""
    setup = scene.setup
    round = scene.round
    interval = round.interval
    bounds = setup.bounds
    if scene.event is None:
        return (
            f"Predictor issues an interval that should hold {percent(setup.confidence_level)} of "
            "the labels. Press space for the first move, or p to let the game run."
        )
    if interval is None:
        return ""
    match scene.event:
        case ForecastMove():
            ends = label_set([interval[:2]], bounds)
            said = f"Predictor forecasts {label(round.forecast, bounds)}, in the interval {ends}."
            return f"{said} {why_so_wide(interval, bounds)}"
        case LabelMove():
            truth = named_label(round.label, bounds, setup.stages)
            if interval.covers(round.label):
                return f"Nature reveals the label, {truth}. The interval covers it."
            side = "above" if round.label > interval.upper else "below"
            return f"Nature reveals the label, {truth}. It is {side} the interval: a miss."
        case Settlement(debts=(below, above)):
            coverage = f"Coverage so far is {scene.tally.intervals.coverage:.1%}."
            if interval.covers(round.label):
                rate = tail_miss_rate(setup.confidence_level)
                return (
                    "The Sceptics who bet on a miss below and above both lose. Each side's debt "
                    f"falls by up to {rate:g}, the share of misses that it is allowed. {coverage}"
                )
            side, debt = ("above", above) if round.label > interval.upper else ("below", below)
            return (
                f"The Sceptic who bets on a miss {side} wins, and that side's debt rises to "
                f"{debt:z.2f}. Debt moves the end out, and at {BOUND_DEBT:g} it is the bound, "
                f"where no label can miss. {coverage}"
            )
    return ""


def why_so_wide(interval: IssuedInterval, bounds: Bounds) -> str:
    """What the debts have done to the interval."""
    if interval.without_debts is None:
        return ""
    lower, upper = interval.without_debts
    is_whole = interval[:2] == (-1, 1)
    if is_whole and (lower, upper) == (-1, 1):
        return "The errors so far are too few or too large to rule out any label."
    if is_whole:
        return "The debts have moved it out to the bounds, so no label can miss until they fall."
    widening = interval.upper - interval.lower - (upper - lower)
    if not float(size := distance(abs(widening), bounds)):
        return "The debts leave its width as it is."
    if widening > 0:
        return f"The debts have made it {size} wider."
    return f"Debts below 0 are credit, which has made it {size} narrower."
