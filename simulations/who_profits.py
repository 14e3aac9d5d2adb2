"""Who can make money from whom: each Sceptic's final capital against each Predictor."""

import statistics

from streamcp.experiments import GameOutcome, tournament

NATURES = ["nonlinear", "adversary"]
PREDICTORS = ["constant", "mean", "last", "river", "k29", "defensive"]
SCEPTICS = ["constant", "kernel", "newton", "kelly", "step", "ramp"]


def median_capital(games: list[GameOutcome]) -> str:
    capital = statistics.median(game.capital for game in games)
    return f"{capital:.1e}" if abs(capital) >= 1e5 else f"{capital:z,.1f}"


if __name__ == "__main__":
    games = tournament(NATURES, PREDICTORS, SCEPTICS, n_rounds=1000, n_seeds=5).by_pairing()
    print("| Nature | Predictor |", " | ".join(SCEPTICS), "|")
    print("|---|---|" + "--:|" * len(SCEPTICS))
    for nature in NATURES:
        for predictor in PREDICTORS:
            capitals = (median_capital(games[nature, predictor, name]) for name in SCEPTICS)
            print(f"| {nature} | {predictor} |", " | ".join(capitals), "|")
