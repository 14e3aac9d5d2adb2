import pytest

from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.open_rounds import OpenRounds


def put(rounds, id, cells, memo):
    context = Context(cells, cells, id, {})
    rounds.open(PendingRound(0.0, 0.0, 0.0, rounds.n_closed, context, memo))


def take(rounds, id, cells):
    found = rounds.find(Context(cells, cells, id, {}))
    rounds.close(found)
    return found and found.memo


def test_a_round_is_found_by_its_content_in_any_order_or_by_its_id():
    rounds = OpenRounds(10)
    put(rounds, None, {"a": 1, "b": 2}, "first")
    put(rounds, 0, {"a": 1, "b": 2}, "second")
    assert take(rounds, 0, {}) == "second"
    assert take(rounds, None, {"b": 2.0, "a": 1.0}) == "first"
    assert (len(rounds), rounds.n_unmatched) == (0, 0)


@pytest.mark.parametrize("id", [None, "k"])
def test_a_repeated_key_replaces_and_a_round_ends_once(id):
    rounds = OpenRounds(10)
    put(rounds, id, {"a": 1}, "old")
    put(rounds, id, {"a": 1}, "the same again")
    take(rounds, "another", {})
    with pytest.warns(UserWarning, match="forecast again"):
        put(rounds, id, {"a": 1}, "new")
    assert [take(rounds, id, {"a": 1}) for _ in range(2)] == ["new", None]
    assert (rounds.n_unmatched, rounds.n_replaced, rounds.n_closed) == (2, 1, 3)


def test_a_label_for_another_row_leaves_a_lone_round_open():
    rounds = OpenRounds(10)
    put(rounds, None, {"a": 1}, "waiting")
    assert take(rounds, None, {"a": 2}) is None
    assert take(rounds, 3, {"a": 1}) is None
    assert take(rounds, None, {"a": 1}) == "waiting"


def test_the_oldest_rounds_are_pushed_out_and_counted():
    rounds = OpenRounds(2)
    for id in (1, 2, 1, 3):
        put(rounds, id, {}, f"round {id}")
    assert rounds.n_evicted == 1
    assert [take(rounds, id, {}) for id in (1, 2, 3)] == ["round 1", None, "round 3"]
