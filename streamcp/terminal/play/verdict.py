"""The verdict in words: who won, and what that does and does not show."""

from streamcp.experiments import Setup
from streamcp.experiments.tally import Tally
from streamcp.experiments.verdict import SIGNIFICANCE, GameVerdict
from streamcp.terminal.figures import amount, claim, percent
from streamcp.terminal.players import HUMAN
from streamcp.uncertainty.accounts import MAX_EXCESS

# An adaptive interval's misses never pass their promised share by more than this.
MAX_EXTRA_MISSES = MAX_EXCESS + 1
WHY_DEBT = (
    "Debt is allowed: Sceptic bets on credit, as Predictor need only deny it gains. For a capital "
    "that is evidence, try --sceptic kelly."
)


def headline(setup: Setup, verdict: GameVerdict) -> str:
    name = setup.sceptic if verdict.winner == "sceptic" else setup.predictor
    reserve = {"credit": ", but on credit", "luck": ", but it may be luck"}.get(verdict.finding, "")
    return f"{verdict.winner.title()}{' (you)' * (name == HUMAN)} won{reserve}."


def meaning(setup: Setup, tally: Tally) -> list[str]:
    """Paragraphs to follow the headline."""
    verdict = tally.verdict
    assert verdict is not None
    paragraphs = [_finding(verdict, setup.quantile)]
    if tally.intervals.n_rounds:
        paragraphs.append(_intervals(setup, tally))
    elif verdict.winner == "sceptic" and setup.nature in ("adversary", HUMAN):
        paragraphs.append(
            "Nature saw each stake before it chose the label. The only defence against that is "
            "to answer a continuous bet that Sceptic has announced."
        )
    if verdict.capital < 0 and not setup.has_intervals:
        paragraphs.append(f"A capital below 0 is a debt. {WHY_DEBT}")
    return paragraphs


def _intervals(setup: Setup, tally: Tally) -> str:
    record = tally.intervals
    n_missed = record.n_rounds - record.n_covered
    n_promised = record.n_rounds * (1 - setup.confidence_level)
    counts = (
        f"That bet was on the forecasts. The intervals missed {n_missed:,} of {record.n_rounds:,} "
        f"labels, where their level allows {n_promised:,.1f}."
    )
    if tally.debts is None:
        return counts
    return (
        f"{counts} No Nature can make them miss over {MAX_EXTRA_MISSES:g} more than that, since "
        "each miss adds to a debt that moves an end towards its bound."
    )


def _finding(verdict: GameVerdict, quantile: float | None) -> str:
    factor = amount(verdict.factor)
    match verdict.finding:
        case "evidence":
            return (
                f"Without risking debt, Sceptic reached {factor} times its starting capital. If "
                f"each forecast were its label's {claim(quantile)}, the chance of ever doing so "
                f"would be at most 1 in {factor}. That is evidence against the forecasts."
            )
        case "credit":
            return (
                f"Sceptic gained, but in round {verdict.overdrawn_in} it staked more than it could "
                "have paid. Such a gain can come by chance, so its size is no test of the "
                "forecasts. On its own, the Sceptic kelly never risks debt, and gives one."
            )
        case "luck":
            return (
                f"At its best, Sceptic had {factor} times its starting capital. Evidence against "
                f"the forecasts, at the {percent(SIGNIFICANCE)} level, takes "
                f"{1 / SIGNIFICANCE:g} times."
            )
        case "defended":
            return (
                "Predictor answered every bet that Sceptic announced, so no labels could have made "
                "it gain. That shows that the defence works, not that the forecasts are accurate: "
                "another Sceptic may still win."
            )
    return (
        "Sceptic ended no richer than it began, so it has shown no fault in the forecasts. That "
        "does not prove them right: another Sceptic, or more rounds, may find one."
    )
