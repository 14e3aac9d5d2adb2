"""Write a Sceptic, check it, and see which Predictors it can make money from."""

from streamcp.experiments import check_player, tournament
from streamcp.game import PolynomialBet, Round


class Contrarian:
    """Bets that the label will lie on the side of the forecast where the past labels' mean is."""

    def __init__(self) -> None:
        self.mean = 0.0

    def announce(self, round: Round) -> PolynomialBet:
        return PolynomialBet([self.mean, -1])  # S(y) = mean - y

    def observe(self, round: Round) -> None:
        self.mean += (round.label - self.mean) / round.number


check_player(Contrarian)
for row in tournament(["linear"], ["last", "k29", "defensive"], [Contrarian]).standings():
    print(f"Against {row.predictor}, a capital of 1 becomes {row.capital:.1f}")

# Against last, a capital of 1 becomes 86.1
# Against k29, a capital of 1 becomes 3.4
# Against defensive, a capital of 1 becomes 1.0
