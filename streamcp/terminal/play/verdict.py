"""The verdict in words: who won, and what that does and does not show."""

from streamcp.experiments import Setup
from streamcp.experiments.verdict import SIGNIFICANCE, GameVerdict
from streamcp.terminal.figures import amount, percent
from streamcp.terminal.players import HUMAN

WHY_DEBT = (
    "Debt is allowed: Sceptic bets on credit, as Predictor need only deny it gains. For a capital "
    "that is evidence, try --sceptic kelly."
)


def headline(setup: Setup, verdict: GameVerdict) -> str:
    name = setup.sceptic if verdict.winner == "sceptic" else setup.predictor
    reserve = {"credit": ", but on credit", "luck": ", but it may be luck"}.get(verdict.finding, "")
    return f"{verdict.winner.title()}{' (you)' * (name == HUMAN)} won{reserve}."


def meaning(setup: Setup, verdict: GameVerdict) -> list[str]:
    """Paragraphs to follow the headline."""
    paragraphs = [_finding(verdict)]
    if verdict.winner == "sceptic" and setup.nature in ("adversary", HUMAN):
        paragraphs.append(
            "Nature saw each stake before it chose the label. The only defence against that is "
            "to answer a continuous bet that Sceptic has announced."
        )
    if verdict.capital < 0:
        paragraphs.append(f"A capital below 0 is a debt. {WHY_DEBT}")
    return paragraphs


def _finding(verdict: GameVerdict) -> str:
    factor = amount(verdict.factor)
    match verdict.finding:
        case "evidence":
            return (
                f"Without risking debt, Sceptic reached {factor} times its starting capital. If "
                "each forecast were its label's expected value, the chance of ever doing so would "
                f"be at most 1 in {factor}. That is evidence against the forecasts."
            )
        case "credit":
            return (
                f"Sceptic gained, but in round {verdict.overdrawn_in} it staked more than it could "
                "have paid. Such a gain can come by chance, so its size is no test of the "
                "forecasts. The Sceptic kelly never risks debt, and gives one."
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
