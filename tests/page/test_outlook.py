"""`Outlook.to_html`, and an outlook in a notebook."""

import copy
import sys

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from streamcp.files import dumps
from streamcp.online import ConformalForecaster, cross_validate, score
from streamcp.page import document, writing
from tests.page.reading import MONTHS, Written, shops

ROWS = shops()
LEVELS = [[], ["store"], ["store", "item"]]


def forecaster(rows, horizon=3):
    model = ConformalForecaster(horizon, time="month", series=["store", "item"])
    model.learn_many(rows, "sales")
    return model


@pytest.fixture(scope="module")
def fresh():
    return forecaster(ROWS)


@pytest.fixture(scope="module")
def tried():
    model = ConformalForecaster(3, time="month", series=["store", "item"])
    return cross_validate(model, ROWS, "sales", windows=3)


@pytest.fixture(scope="module")
def seasoned():
    """It has forecast for four months, in the last of which a small series had a surprise."""
    rows = ROWS.copy()
    rows.loc[len(MONTHS) - 1, "sales"] = 777.0
    model = forecaster(rows[rows["month"] < MONTHS[-4]])
    for month in MONTHS[-4:]:
        model.forecast_distribution()
        model.learn_many(rows[rows["month"] == month], "sales")
    return model


@pytest.fixture
def written(tmp_path):
    def written(outlook, *arguments, **options):
        assert outlook.to_html(tmp_path / "page.html", *arguments, **options) is None
        return Written(tmp_path / "page.html")

    return written


def test_its_numbers_are_those_of_the_plan(fresh, written):
    outlook = fresh.what_if()
    page = written(outlook, quantiles=[0.9], title="Sales")
    assert list(page.series) == [
        *("All series together", "south", "north"),
        *("south, 2", "south, 1", "north, 2", "north, 1"),
    ]
    plan = outlook.plan(LEVELS, [0.25, 0.9])
    expected = {
        "All series together": plan.query("level == 'total'"),
        "north": plan.query("level == 'store' and store == 'north'"),
        "south, 1": plan.query("store == 'south' and item == 1"),
    }
    for name, rows in expected.items():
        shown = page.rows(name)
        assert list(shown.index) == ["2031-01-01", "2031-02-01", "2031-03-01"]
        assert list(shown["plan"]) == pytest.approx(list(rows["plan"]), rel=1e-10)
        for column in ("forecast", "lower", "upper", "q0.25", "q0.9"):
            assert list(shown[column]) == pytest.approx(list(rows[column]), abs=0.051)
    explained = outlook.explain().query("store == 'south' and item == 1")
    parts = {name: values for name, _, values in page.series["south, 1"]["parts"]}
    assert list(parts) == ["level", "trend", "season"]
    assert parts["season"] == pytest.approx(list(explained["season"]), abs=0.051)
    assert page.series["south, 1"]["reason"] == outlook.in_words(("south", 1))
    history = ROWS.query("store == 'north'").groupby("month")["sales"].sum()
    assert list(page.rows("north", "history")["label"][-36:]) == pytest.approx(list(history[-36:]))

    total = outlook.total(over=3, by=[])
    assert page.text("h1") == "Sales"
    assert page.text("#plan").startswith(
        f"The plan {total.mean.item():,.0f} for the 3 months to Mar 2031 "
        f"90% interval: {total.lower.item():,.0f} to {total.upper.item():,.0f} By store south"
    )
    assert "measured, and not guaranteed" in page.text("footer")
    assert "need not be its cause" in page.text("footer")


def test_a_first_forecast_claims_no_record(fresh, written):
    page = written(fresh.what_if())
    assert "No track record yet" in page.text("#record")
    assert not any(character.isdigit() for character in page.text("#record, #attention"))
    assert [series["record"] for series in page.series.values()] == [None] * 7


def test_a_validation_gives_the_record(fresh, tried, written):
    page = written(fresh.what_if(), validation=tried)
    overall = score(tried).iloc[0]
    assert page.text("#record dd") == f"{overall['mae']:.3g} {overall['baseline_mae']:.3g}"
    assert f"held {overall['coverage']:.0%} of" in page.text("#record")
    assert "From a trial on the past: 36 forecasts" in page.text("#record")
    last = tried.query("store == 'north' and item == 2")[-3:]
    assert list(page.rows("north, 2", "tried")["forecast"]) == pytest.approx(
        list(last["forecast"]), abs=0.051
    )
    assert page.series["north"]["record"] is None


def test_a_validation_of_sums_is_not_drawn_on_the_steps(fresh, written):
    tried = cross_validate(fresh, ROWS, "sales", windows=2, total_over=3, total_by=["store"])
    steps = written(fresh.what_if(), validation=tried)
    assert (len(steps.rows("north", "tried")), steps.series["north"]["record"]) == (0, None)
    sums = written(fresh.what_if(), validation=tried, over=3)
    assert list(sums.rows("north", "tried")["label"]) == pytest.approx(
        [tried.query("store == 'north'")["label"].iloc[-1]]
    )


def test_issued_forecasts_give_the_record_and_a_surprise_is_linked(seasoned, written):
    page = written(seasoned.what_if())
    assert f"held {seasoned.coverage:.0%} of" in page.text("#record")
    assert "From 36 forecasts that were made before" in page.text("#record")
    assert "Surprise north, 1: The value for Dec 2030 was 777" in page.text("#attention")
    number = list(page.series).index("north, 1")
    assert page.soup.select_one("#attention a")["href"] == f"#series-{number}"
    assert 3 in page.series["north, 1"]["missed"]


def test_it_changes_nothing_in_the_model(seasoned):
    model = copy.deepcopy(seasoned)
    before = dumps(model)
    assert model.what_if().to_html().startswith("<!DOCTYPE html>")
    assert dumps(model) == before
    assert model.panel.keeper.warns


def test_adjustments_are_shown_beside_the_model_s_own_forecasts(fresh, written):
    model = copy.deepcopy(fresh)
    change = {"store": "north", "month": "2031-02-01", "factor": 1.5, "reason": "a fair"}
    page = written(model.forecast_distribution(adjustments=[change]))
    rows = page.rows("north, 1")
    assert list(rows["forecast"] / rows["unadjusted"]) == pytest.approx([1, 1.5, 1], abs=0.002)
    assert page.text("#adjustments tbody") == "a fair – – – 0 2"


def test_a_series_that_has_ended_is_shown_and_the_totals_say_that_they_lack_it(written):
    rows = ROWS.drop(index=range(40, 48))
    outlook = forecaster(rows).what_if()
    page = written(outlook)
    assert "1 series, such as ('north', 1), ended before the others" in page.text("#attention")
    ended = page.rows("north, 1")
    assert list(ended.index) == ["2030-05-01", "2030-06-01", "2030-07-01"]
    assert ended["plan"].isna().all()
    assert list(page.rows("north")["plan"]) == pytest.approx(list(page.rows("north, 2")["plan"]))


def test_a_new_series_has_a_forecast_and_no_history(written):
    rows = ROWS.assign(size=ROWS["item"].map({1: "small", 2: "large"}))
    months = pd.date_range("2031-01", periods=3, freq="MS")
    outlook = forecaster(rows).what_if(
        pd.DataFrame({"store": "new", "item": 1, "month": months, "size": "small"})
    )
    page = written(outlook)
    assert (len(page.rows("new, 1", "history")), len(page.rows("new, 1"))) == (0, 3)
    assert "<svg" in outlook._repr_html_()


def test_series_that_are_not_to_be_added_up_get_no_total(fresh, written):
    page = written(fresh.what_if(), [["item", "store"]])
    assert len(page.series) == 4
    assert not page.soup.select("#plan .figure")
    assert "By store, item, for the 3 months to Mar 2031" in page.text("#plan")
    assert page.page["header"] == ["store", "item", "month"]


@pytest.mark.parametrize(
    ("over", "times", "when"),
    [
        (2, ["2031-02-01"], "for the 2 months to Feb 2031"),
        ("1q", ["2031-03-01"], "for the quarter to Mar 2031"),
    ],
)
def test_totals_over_time_say_what_they_span(fresh, written, over, times, when):
    total = fresh.what_if().total(over, by=["store"])
    for page in (written(total), written(fresh.what_if(), over=over)):
        assert list(page.rows("north").index) == times
        assert page.rows("north")["plan"].item() == pytest.approx(total.mean[0])
        assert when in page.text("#plan")


def test_past_the_limit_it_keeps_the_totals_and_what_needs_attention(
    seasoned, written, monkeypatch
):
    monkeypatch.setattr(document, "MAX_SERIES", 2)
    page = written(seasoned.what_if())
    assert list(page.series) == ["All series together", "south", "north", "south, 2", "north, 1"]
    assert "5 of the 7 series and totals" in page.text("#limit")


def test_the_data_keep_to_their_size(seasoned, written, monkeypatch):
    monkeypatch.setattr(document, "MAX_BYTES", 7000)
    page = written(seasoned.what_if())
    assert len(page.soup.select_one("#data").string) < 7000 + 400  # The rest is the heading.
    assert "north, 1" in page.series
    assert len(page.series) < 7


@pytest.mark.parametrize("size", [0.0, 1e-12, 1e18])
def test_a_lone_series_without_times_of_any_size(written, size):
    model = ConformalForecaster(2)
    labels = size * np.random.default_rng(0).uniform(1, 2, 30)
    model.learn_many(pd.DataFrame({"y": labels}), "y")
    outlook = model.forecast_distribution()
    page = written(outlook)
    assert list(page.rows("all").index) == [31, 32]
    assert list(page.rows("all")["forecast"]) == pytest.approx(outlook.forecast, rel=0.005, abs=0)


def test_numbered_times_go_by_their_column_and_no_number_is_rounded_twice(written):
    model = ConformalForecaster(40, time="year")
    labels = np.random.default_rng(0).normal(100, 10, 60)
    model.learn_many(pd.DataFrame({"year": range(1961, 2021), "y": labels}), "y")
    outlook = model.what_if()
    page = written(outlook)
    assert page.text("header p") == "year 2021 to year 2060"
    assert page.series["all"]["decimals"] == 0
    kept = page.rows("all")[["lower", "upper"]].to_numpy()
    assert (np.floor(kept + 0.5) == np.floor(outlook.interval() + 0.5)).all()


def test_hours_are_on_the_wall_clock_across_a_change_of_it(written):
    hours = pd.date_range(end="2030-10-27 01:00", periods=80, freq="h", tz="Europe/Berlin")
    model = ConformalForecaster(3, time="at")
    model.learn_many(pd.DataFrame({"at": hours, "y": np.arange(80.0) % 24}), "y")
    assert list(written(model.what_if()).rows("all").index) == [
        "2030-10-27 02:00:00+02:00",
        "2030-10-27 02:00:00+01:00",
        "2030-10-27 03:00:00+01:00",
    ]


def test_mistakes_leave_the_old_page(fresh, tmp_path, monkeypatch):
    (path := tmp_path / "page.html").write_text("old")
    outlook = fresh.what_if()
    with pytest.raises(ValueError, match="'shop' is not one"):
        outlook.to_html(path, [["shop"]])
    with pytest.raises(ValueError, match="is it from cross_validate"):
        outlook.to_html(path, validation=outlook.to_frame())
    with pytest.raises(ValueError, match="no forecasts"):
        outlook[:0].to_html(path)
    monkeypatch.setattr(writing, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="`plot` extra"):
        outlook.to_html(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_notebook_gets_the_first_rows_as_text_and_needs_no_extra(monkeypatch):
    for name in ("jinja2", "plotly", "matplotlib"):
        monkeypatch.setitem(sys.modules, name, None)
    outlook = forecaster(shops(["</svg><b>$x$", "south"]), horizon=4).what_if()
    shown = outlook._repr_html_()
    soup = BeautifulSoup(shown, "html.parser")
    first = [cell.text for cell in soup.select("tbody tr")[0]]
    assert first[:3] == ["</svg><b>$x$", "1", "2031-01-01"]
    assert float(first[3]) == pytest.approx(outlook.forecast[0], abs=0.51)
    assert [tag.text for tag in soup.select("b")] == ["Outlook"]
    assert (len(soup.select("tbody tr")), len(soup.select("svg polyline"))) == (12, 2)
    assert "and 4 more" in soup.text
    assert len(shown) < 5000
    assert "not guaranteed" in outlook.total(over=2)._repr_html_()
    assert "0 forecasts" in outlook[:0]._repr_html_()
