"""Lines that are made of dots."""

import numpy as np
import pytest
from rich.console import Console

from streamcp.terminal.braille import bare_curve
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
    assert bare_curve(np.array(xs, float), np.array(ys, float), (3, 2)) == picture


def test_a_line_between_two_seconds_is_whole_and_has_their_times():
    console = Console(width=64, record=True)
    times = np.array(["2030-01-01T10:00:00", "2030-01-01T10:00:05"], "M8[s]")
    print_chart(console, "", [(times, np.array([1.0, 1.0]), "blue", True)])
    *picture, axis = console.export_text().splitlines()
    assert any("⣀" * 50 in line for line in picture)
    assert "10:00:0" in axis
