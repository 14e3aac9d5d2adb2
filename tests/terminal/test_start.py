"""What the commands do without, so that they start quickly."""

import os
import subprocess
import sys

SLOW_MODULES = {
    "holidays",
    "matplotlib",
    "pandas",
    "prompt_toolkit",
    "rich.progress",
    "river",
    "scipy.special",
    "scipy.stats",
    "streamcp.audit",
    "streamcp.experiments",
}
COMMANDS = """
import sys
from streamcp.terminal import main

for command in sys.argv[2:]:
    assert main(command.split()) == 0
    print("loaded:", *sorted(set(sys.argv[1].split()) & set(sys.modules)), flush=True)
"""
CHARTS = """
import numpy as np
from streamcp.terminal.console import stdout
from streamcp.terminal.series_charts import print_chart

steps = np.linspace(0, 1, 5)
print_chart(stdout, "A line", [(steps, steps, "blue", True)])
"""


def python(program, *arguments, **options):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout.decode()


def test_a_forecast_and_its_state_load_no_slow_library(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    months = [f"{2020 + k // 12}-{1 + k % 12:02}-01,{100 + k * 7 % 11}" for k in range(14)]
    (tmp_path / "rows.csv").write_text("\n".join(["month,sales", *months]))
    forecast = "forecast rows.csv --target sales --time month --horizon 2"
    commands = [
        forecast,
        f"{forecast} --validate 2",
        f"{forecast} --state s",
        f"{forecast} --state s",
        "report --state s",
        "forget --state s --at 2021-02-01",
        f"{forecast} --total-over 2",
    ]
    printed = python(COMMANDS, " ".join(SLOW_MODULES), *commands, cwd=tmp_path)
    *plain, total = (line.split()[1:] for line in printed.splitlines() if "loaded:" in line)
    assert plain == [[]] * 6
    assert total == ["scipy.special"]


def test_charts_compile_nothing(tmp_path):
    printed = python(CHARTS, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert "A line" in printed
    assert list(tmp_path.rglob("*.nbi")) == []
