"""The one chart of the terminal, and the lines of dots that it is made of."""

import io

import numpy as np
import pytest
from rich.console import Console

from streamcp.terminal.braille import NO_DOTS, as_lines, dot_bits, joined
from streamcp.terminal.canvas import Band, Bars, Curve, Mark, Rule
from streamcp.terminal.chart import Chart
from streamcp.terminal.series_charts import print_chart


@pytest.mark.parametrize(
    ("xs", "ys", "picture"),
    [
        ([0, 1], [0, 0], ["   ", "⣀⣀⣀"]),
        ([1, 1], [1, 0], ["  ⢸", "  ⢸"]),
        ([0, 0], [-3, 3], ["⡇  ", "⡇  "]),
        ([0, 0.2, 0.5, 0.8, 1], [1, 1, np.nan, 1, 1], ["⠉ ⠉", "   "]),
        ([0, 0.5, 1], [1, np.inf, 1], ["⠁ ⠈", "   "]),
    ],
)
def test_a_line_has_every_dot_between_its_finite_points(xs, ys, picture):
    bits = dot_bits(*joined(np.array(xs, float), np.array(ys, float), 1, 1, (3, 2)), (3, 2))
    assert as_lines(np.where(bits, NO_DOTS + bits, ord(" "))) == picture


def test_a_line_between_two_seconds_is_whole_and_has_their_times():
    console = Console(width=64, record=True)
    times = np.array(["2030-01-01T10:00:00", "2030-01-01T10:00:05"], "M8[s]")
    print_chart(console, "", [(times, np.array([1.0, 1.0]), "blue", True)])
    *picture, axis = console.export_text().splitlines()
    assert any("⣀" * 50 in line for line in picture)
    assert axis.split() == ["2030-01-01", "10:00:00", "2030-01-01", "10:00:05"]


def test_values_that_differ_little_get_the_digits_that_tell_them_apart():
    console = Console(width=64, record=True)
    print_chart(console, "", [(np.arange(2), np.array([1000.1, 1000.5]), "blue", False)])
    assert all(tick in console.export_text(clear=False) for tick in ("1,000.10┤", "1,000.50┤"))


def drawn(chart, width, height):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(chart, height=height)
    return console.file.getvalue().splitlines()


def test_a_chart_puts_its_curve_rule_and_mark_where_they_belong():
    chart = Chart(
        x_range=(0, 10),
        curves=[Curve([0, 10], [1, -1], "red")],
        rules=[Rule(0)],
        marks=[Mark(5, 0, "◆", "red")],
    )
    top, middle, bottom, axis = drawn(chart, 16, 4)
    assert [line[:5] for line in (top, middle, bottom)] == ["   1┤", "   0┤", "  -1┤"]
    assert middle.index("◆") == top.index("┊") == axis.index("5") == 10
    assert [cell != " " for cell in (top[5], top[-1], bottom[5], bottom[-1])] == [1, 0, 0, 1]


def test_a_band_shades_each_interval_and_a_mark_goes_over_it():
    band = Band([1, 2], [0, 1], [1, 2], "red")
    chart = Chart(x_range=(0.5, 4.5), bands=[band], marks=[Mark(2, 0, "×", "red", has_guide=False)])
    assert [line[5:] for line in drawn(chart, 13, 4)[:3]] == ["  ░░    ", "░░░░    ", "░░ ×    "]


def test_bars_fill_eighths_of_a_line():
    chart = Chart(x_range=(0, 1), y_range=(0, 4), bars=Bars([4, 1], ["red", "blue"]))
    assert [line[5:] for line in drawn(chart, 13, 3)[:2]] == ["████    ", "████▄▄▄▄"]
