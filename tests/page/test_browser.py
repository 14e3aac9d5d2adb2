"""The page in a real browser, which has no network."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from streamcp.online import ConformalForecaster
from streamcp.terminal import main
from tests.page.reading import MONTHS, shops

pytestmark = pytest.mark.slow

NAMES = [
    "</script><b>x",
    "=1+1",
    '<a href="#x">link</a><br><img src=x onerror=alert(1)>',
    "%{y} &amp; $x$ {{ 7 * 7 }} <!--",
    'Köln, "Süd" ' + "long" * 30,
]
FEATURE = "=<i>p</i><br>&lt;%{x}"


@pytest.fixture(scope="module")
def outlook():
    model = ConformalForecaster(3, time="month", series=["store", "item"])
    model.learn_many(shops(items=range(1, 10)), "sales")
    return model.forecast_distribution()


@pytest.fixture(scope="module")
def plan_page(outlook, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "plan.html"
    outlook.to_html(path, quantiles=[0.9])
    return path


@pytest.fixture(scope="module")
def odd_page(tmp_path_factory):
    """Every text that a user gives is one that a page or a spreadsheet might obey."""
    rows = shops(NAMES, [1]).drop(columns="item").rename(columns={"store": "@store"})
    rows[FEATURE] = np.random.default_rng(1).integers(0, 2, len(rows))
    rows["sales"] *= 1 + 0.3 * rows[FEATURE]
    rows.loc[rows["month"] == MONTHS[-3], "sales"] *= 3
    model = ConformalForecaster(2, time="month", series="@store")
    model.learn_many(rows[rows["month"] < MONTHS[-3]], "sales")
    future = rows.drop(columns="sales")
    change = [{"month": MONTHS[-2], "add": 5, "reason": NAMES[0]}]
    model.forecast_distribution(future[future["month"].isin(MONTHS[-3:-1])], adjustments=change)
    model.learn_many(rows[rows["month"] == MONTHS[-3]], "sales")
    path = tmp_path_factory.mktemp("page") / "odd.html"
    model.what_if(future[future["month"] > MONTHS[-3]]).to_html(path, title=NAMES[2])
    return path


def test_a_reader_picks_a_series_and_sees_its_values_on_hover(visit, plan_page, outlook):
    reader = visit(plan_page)
    assert reader.text("#name") == "All series together"
    assert "not guaranteed" in reader.text("#standing")
    reader.pick("#level", "store, item (18)")
    reader.page.fill("#search", "NORTH 7")
    reader.wait()
    assert reader.text("#name") == reader.text("#series option") == "north, 7"

    last = outlook.to_frame().query("store == 'north' and item == 7").iloc[-1]
    when, *lines = reader.hover("#fan", 0.998)
    assert when == "Mar 2031"
    assert [line.split(":")[0] for line in lines] == ["Plan", "Forecast", "90% interval"]
    figures = [float(n) for line in lines for n in re.findall(r"[\d.]+", line.split(":")[1])]
    assert figures == pytest.approx(list(last[["mean", "forecast", "lower", "upper"]]), abs=0.56)
    names = [line.split(":")[0] for line in reader.hover("#parts", 0.5)]
    assert names == ["Feb 2031", "level", "trend", "season", "Forecast"]
    assert reader.page.locator("#rows tbody tr").count() == 3

    reader.page.click("#plan a >> text=north")
    reader.page.wait_for_selector("#name >> text='north'")
    reader.page.go_back()
    reader.page.wait_for_selector("#name >> text='north, 7'")


def test_the_table_is_the_plan_and_adds_up(visit, plan_page, outlook):
    table = pd.read_csv(io.StringIO(visit(plan_page).download()), parse_dates=["month"])
    assert list(table) == [
        *("level", "store", "item", "month", "plan", "forecast", "lower", "upper"),
        *("q0.25", "q0.75", "q0.9", "level_", "trend", "season"),
    ]
    order = ["level", "store", "item", "month"]
    plan = outlook.plan([[], ["store"], ["store", "item"]], [0.9]).sort_values(order)
    table = table.sort_values(order)
    for column in ("plan", "forecast", "lower", "upper", "q0.9"):
        assert list(table[column]) == pytest.approx(list(plan[column]), abs=0.051)
    sums = table.groupby("level")["plan"].sum()
    assert list(sums) == pytest.approx([sums["total"]] * 3, rel=1e-10)
    parts = table[["level_", "trend", "season"]].sum(axis=1)
    assert list(parts) == pytest.approx(list(table["forecast"]), abs=0.21)


def test_users_text_stays_text(visit, odd_page):
    reader = visit(odd_page)
    assert reader.page.title() == reader.text("h1") == NAMES[2]
    assert reader.text("#adjustments tbody th") == NAMES[0]
    assert all(name in reader.text("#attention") for name in NAMES)
    reader.pick("#level", "@store (5)")
    for name in NAMES:
        reader.pick("#series", name)
        assert reader.text("#name") == name
    assert any(line.startswith(f"{FEATURE}: ") for line in reader.hover("#parts", 0.3))
    for selector in ("#parts-legend", "#rows thead"):
        assert FEATURE in reader.text(selector)
    assert reader.page.locator("img, a[href='#x'], bdi *, #rows i, #reason *").count() == 0

    rows = reader.downloaded_rows()
    assert {row["'@store"] for row in rows} == {"", "'=1+1", *NAMES} - {"=1+1"}
    assert {row["level"] for row in rows} == {"total", "'@store"}
    assert f"'{FEATURE}" in rows[0]


@pytest.mark.parametrize("width", [320, 768])
def test_it_fits_a_narrow_screen_even_with_long_names(visit, odd_page, width):
    reader = visit(odd_page, width)
    reader.pick("#level", "@store (5)")
    reader.pick("#series", NAMES[-1])
    assert reader.page.evaluate("document.documentElement.scrollWidth") == width
    chart = reader.page.locator("#fan .main-svg").first.bounding_box()
    assert 0.7 * width < chart["width"] < width


def test_it_prints_its_charts_at_the_width_of_the_paper(visit, plan_page):
    page = visit(plan_page).page
    page.evaluate(
        """() => addEventListener("beforeprint", () => {
            window.printedWidth = document.querySelector("#fan .main-svg").getAttribute("width");
        })"""
    )
    printed = page.pdf(format="A4")
    assert page.evaluate("window.printedWidth") == "680"
    assert 1 <= len(re.findall(rb"/Type /Page\b", printed)) <= 2
    page.wait_for_function("document.querySelector('#fan .main-svg').getAttribute('width') > 1000")


def test_a_report_with_unbounded_intervals(visit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).uniform(0, 10, 60).round(2)
    pd.DataFrame({"x": x, "y": x + 1}).to_csv("rows.csv", index=False)
    assert main(["predict", "rows.csv", "--target=y", "--bounds", "0", "inf", "--state=s"]) == 0
    told = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["report", "--state=s", "--html=page.html"]) == 0
    reader = visit("page.html")
    assert reader.hover("#fan", 0.002)[-1].endswith("to ∞")
    table = pd.read_csv(io.StringIO(reader.download()))
    assert list(table) == ["row", "forecast", "lower", "upper", "label"]
    assert list(table["upper"]) == pytest.approx(list(told["upper"]), abs=0.051)
