"""A forecaster that release ed219bc saved opens whole and goes on, whatever today's experts are."""

import json
from pathlib import Path

import pytest

from streamcp.files import dumps, load, loads
from tests.files.saved.shops import N_KEPT_DAYS, SETTINGS, counts, judge, later_error, sales

KEPT = Path(__file__).parent / "models-v3"
RELEASED = json.loads((KEPT / "jobs.json").read_text())["shops"]
# Other experts may err more on so few labels. So this finds damage, but not a slight loss.
LEEWAY = 1.25


@pytest.fixture(params=["as released", "saved again"])
def model(request):
    model = load(KEPT / "shops.state")
    return model if request.param == "as released" else loads(dumps(model))


def test_it_keeps_its_settings_and_its_counts(model):
    assert {name: getattr(model, name) for name in SETTINGS} == SETTINGS
    assert counts(model) == pytest.approx(RELEASED["counts"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_it_knows_every_label_that_it_learned(model):
    history = sales(0, N_KEPT_DAYS)
    model.learn_many(history, "sold")  # A label that differed would warn.
    assert counts(model) == pytest.approx(RELEASED["counts"])


def test_every_row_is_in_its_history(model):
    history = sales(0, N_KEPT_DAYS)
    assert model.forget(history[["shop", "day"]]) == len(history)


@pytest.mark.parametrize(("excess", "place"), [(0, "at the ends"), (1, "past the ends")])
def test_its_open_forecasts_are_judged_as_they_were_issued(model, excess, place):
    assert judge(model, RELEASED["uppers"], excess) == pytest.approx(RELEASED[place])


def test_it_learns_its_text_features_again(model):
    """The release kept no texts in its histories, so their effects come from new labels."""
    assert later_error(model, n_unscored=20) < LEEWAY * RELEASED["error"]
