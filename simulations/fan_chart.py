"""Draws docs/fan.png and docs/calibration.png, by running the README's first program."""

import contextlib
import re
from pathlib import Path

from streamcp.online import backtest, calibration_plot

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    readme, names = (ROOT / "README.md").read_text("utf-8"), {}
    with contextlib.chdir(ROOT / "docs"):
        exec(re.findall(r"```python\n(.*?)```", readme, re.S)[0], names)
        rows, levels = names["rows"], [k / 20 for k in range(1, 20)]
        table = backtest(names["model"].clone(), rows, "approval", "1d", "1d", levels)
        calibration_plot(table, rows["approval"]).figure.savefig("calibration.png")
