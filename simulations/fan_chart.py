"""Draws docs/fan.png, by the README's first program, and docs/calibration.png."""

import contextlib
import re
from pathlib import Path

import pandas as pd
from river import datasets

from streamcp.online import AdaptiveConformalRegressor, backtest, calibration_plot

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    readme = (ROOT / "README.md").read_text("utf-8")
    polls = pd.read_csv(datasets.TrumpApproval().path).drop(columns="five_thirty_eight")
    polls["day"] = polls.pop("ordinal_date").map(pd.Timestamp.fromordinal)
    rows = polls.melt("day", var_name="pollster", value_name="approval")
    model = AdaptiveConformalRegressor(bounds=(0, 100), time="day", series="pollster")
    table = backtest(model, rows, "approval", "1d", "1d", [k / 20 for k in range(1, 20)])
    with contextlib.chdir(ROOT / "docs"):
        exec(re.findall(r"```python\n(.*?)```", readme, re.S)[0], {})
        calibration_plot(table, rows["approval"]).figure.savefig("calibration.png")
