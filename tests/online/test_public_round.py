import pickle

import pytest

from tests.online.streams import messy, trained
from tests.online.test_cases import conformal, every, every_at_length


@every
def test_it_is_what_rivers_methods_play(make):
    one, other = make(), make()
    for i, (x, y) in enumerate(messy(120)):
        pending = one.open_round(x, id=i)
        assert one.pending(i) == pending
        assert pending.forecast == one.peek(x).forecast == other.predict_one(x)
        expected, outcome = one.judge(x, y, id=i), one.close_round(x, y, id=i)
        other.learn_one(x, y)
        assert outcome == expected
        assert (outcome.issued, outcome.label, outcome.was_open) == (pending, y, True)
        assert outcome.covered == (pending.lower <= y <= pending.upper)
    assert (one.pending(0), one.close_round({}, 3).was_open, one.n_labels) == (None, False, 121)


@conformal
def test_an_outcome_tells_of_the_alarm_and_can_be_foreseen(make):
    model, rings = trained(make(), messy(300)), []
    for x, y in messy(30):
        foreseen = model.judge(x, 20 * (y < 10)).alarm
        rings.append(model.close_round(x, 20 * (y < 10)).alarm)
        assert foreseen == rings[-1] == model.drift_detected
    assert any(rings)


@every_at_length
@pytest.mark.parametrize("kept", [(), ("form",), ("income", "age")])
def test_features_that_the_label_lacks_come_from_its_round(make, kept):
    whole, part = make(), make()
    for i, (x, y) in enumerate(messy(120)):
        assert whole.predict_one(x, id=i) == part.predict_one(x, id=i)
        whole.learn_one(x, y, id=i)
        part.learn_one({name: x[name] for name in kept}, y, id=i)


@every
def test_a_row_may_be_reused_once_it_is_forecast(make):
    plain, reusing, row = make(), make(), {}
    for i, (x, y) in enumerate(messy(60)):
        row.update(x)
        assert plain.predict_one(x, id=i) == reusing.predict_one(row, id=i)
        row.clear()
        plain.learn_one(x, y, id=i), reusing.learn_one(row, y, id=i)


@every
def test_an_id_that_cannot_be_a_key_is_refused_at_once(make):
    model = make()
    before = pickle.dumps(model)
    with pytest.raises(TypeError, match="unhashable"):
        model.predict_one({}, id=[1])
    assert pickle.dumps(model) == before
