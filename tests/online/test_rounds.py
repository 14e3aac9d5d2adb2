import pytest

from streamcp.online.rounds import OpenRounds


def take(rounds, id, cells):
    found = rounds.find(id, cells)
    rounds.close(id, cells, found)
    return found


def test_a_round_is_found_by_its_content_in_any_order_or_by_its_id():
    rounds = OpenRounds(10)
    rounds.open(None, {"a": 1, "b": 2}, "first")
    rounds.open(0, {"a": 1, "b": 2}, "second")
    assert take(rounds, 0, {}) == "second"
    assert take(rounds, None, {"b": 2.0, "a": 1.0}) == "first"
    assert (len(rounds), rounds.n_unmatched) == (0, 0)


@pytest.mark.parametrize("id", [None, "k"])
def test_a_repeated_key_replaces_and_a_round_ends_once(id):
    rounds = OpenRounds(10)
    rounds.open(id, {"a": 1}, "old")
    rounds.open(id, {"a": 1}, "new")
    assert [take(rounds, id, {"a": 1}) for _ in range(2)] == ["new", None]
    assert rounds.n_unmatched == 1


def test_a_label_for_another_row_leaves_a_lone_round_open():
    rounds = OpenRounds(10)
    rounds.open(None, {"a": 1}, "waiting")
    assert take(rounds, None, {"a": 2}) is None
    assert take(rounds, 3, {"a": 1}) is None
    assert take(rounds, None, {"a": 1}) == "waiting"


def test_the_oldest_rounds_are_pushed_out_and_counted():
    rounds = OpenRounds(2)
    for id in (1, 2, 1, 3):
        rounds.open(id, {}, f"round {id}")
    assert rounds.n_evicted == 1
    assert [take(rounds, id, {}) for id in (1, 2, 3)] == ["round 1", None, "round 3"]


def test_an_id_that_cannot_be_a_key_is_refused_at_once():
    rounds = OpenRounds(2)
    with pytest.raises(TypeError, match="unhashable"):
        rounds.open([1], {}, "round")
    assert len(rounds) == 0
