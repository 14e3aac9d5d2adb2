import polars as pl
import pytest

from streamcp.game import ConstantPredictor, ConstantSceptic, Game, ReplayNature, SyntheticNature

TABLE = {
    "round": [1, 2],
    "forecast": [0.25, 0.25],
    "stake": [2.0, 2.0],
    "label": [0.5, -1.0],
    "gain": [0.5, -2.5],
    "capital": [1.5, -1.0],
}


@pytest.fixture
def game():
    return Game(ReplayNature([[3], [4]], [0.5, -1]), ConstantPredictor(0.25), ConstantSceptic(2))


def test_a_game_and_its_rounds_give_a_frame_and_a_short_repr(game):
    rounds = game.play()
    assert game.to_frame().to_dict("list") == TABLE
    assert rounds.to_frame().to_dict("list") == TABLE | {"x1": [3, 4]}
    assert repr(rounds) == "<Rounds 1 to 2: capital -1>"
    assert repr(game).endswith("ConstantPredictor, ConstantSceptic: round 2, capital -1>")


def test_a_frame_holds_only_ended_rounds_however_they_were_played(game):
    assert len(game.to_frame()) == len(game.play(0).to_frame()) == 0
    for _ in range(7):
        game.step()
    assert game.to_frame("polars").equals(pl.DataFrame(TABLE)[:1])


def test_a_long_game_keeps_its_latest_rounds_in_order():
    game = Game(SyntheticNature(), ConstantPredictor(), ConstantSceptic())
    assert len(game.play(10_006).to_frame()) == 10_006
    assert game.to_frame()["round"].tolist() == list(range(7, 10_007))


def test_a_library_that_is_unknown_or_absent_is_named(game, monkeypatch):
    with pytest.raises(ValueError, match="not 'panda'"):
        game.to_frame("panda")
    monkeypatch.setattr("streamcp.data.dataframe.find_spec", lambda name: None)
    with pytest.raises(ImportError, match="needs pandas or polars"):
        game.to_frame()
