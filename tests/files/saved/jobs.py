"""States of the daily job and of a key in Spark, on synthetic farms, and how they go on.

The kept `job.state` was saved in the middle of a replay, as a signal would leave it. So besides
series and trees it has open rounds, and labels that are not yet due.
"""

import contextlib
import io
import json
import math

import numpy as np
import pandas as pd

from streamcp.online import AdaptiveConformalRegressor
from streamcp.terminal import main

OPTIONS = {
    "job": "--time at --series farm --every 1d --delay 1d --group crew --forecast vendor",
    "undated": "--series farm --delay 3 --drop at,vendor",
}
LABEL = "--target power --bounds 0 inf"
QUANTILES = "--quantiles 0.1,0.3"
N_KEPT_DAYS, N_DAYS = 20, 40


def farms(first_day, last_day):
    """No random generator, so that the same rows can be made for as long as the files are kept."""
    i = np.arange(16 * first_day, 16 * (last_day + 1))
    wind, size = 5 + 3 * np.sin(1.7 * i), 1 + 9 * (i % 2)
    power = size * (2 + wind + np.sin(np.pi * (i // 2) / 4) + 0.5 * np.sin(11.3 * i * i))
    return pd.DataFrame(
        {
            "at": pd.Timestamp("2030-01-01") + pd.to_timedelta(3 * (i // 2), "h"),
            "farm": np.where(i % 2, "south", "north"),
            "crew": np.where(i % 3, "day", "night"),
            "wind": wind.round(2),
            "vendor": (size * (2 + wind + np.cos(7.1 * i * i))).round(2),
            "power": power.round(2),
        }
    )


def command(name, frame, state, options=""):
    """The lines that the command writes, as objects of JSON."""
    arguments = [name, "--state", str(state), "--json", *options.split()]
    if frame is not None:
        frame.to_csv(table := state.with_suffix(".csv"), index=False)
        arguments.insert(1, str(table))
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(arguments) == 0
    text = output.getvalue()
    return json.loads(text) if name == "report" else list(map(json.loads, text.splitlines()))


def open_a_day(state):
    rows = farms(N_KEPT_DAYS, N_KEPT_DAYS).drop(columns="power")
    return command("predict", rows, state, QUANTILES)


def job_sequel(state):
    """The report, the judgement of the open rounds, and the error over the days that follow."""
    report = command("report", None, state)
    judged = command("learn", farms(N_KEPT_DAYS, N_KEPT_DAYS), state, QUANTILES)
    later = command("predict", farms(N_KEPT_DAYS + 1, N_DAYS), state)
    error = np.mean([abs(line["forecast"] - line["label"]) for line in later])
    n_labels = command("report", None, state)["n_labels"]
    return {"report": report, "judged": judged, "error": error, "n_labels": n_labels}


def key_model():
    return AdaptiveConformalRegressor((0, math.inf), time="at", forest=False)


def key_events(first, last):
    """One farm's (id, row, label), with None for a forecast. A label comes three rows late."""
    rows = farms(0, N_DAYS).query("farm == 'south'").to_dict("records")
    for i in range(first, last):
        row = {name: rows[i][name] for name in ("crew", "wind")}
        yield i, row | {"at": rows[i]["at"].to_pydatetime()}, None
        if i >= 3:
            yield i - 3, {}, rows[i - 3]["power"]


def key_sequel(model):
    """The open rounds' intervals, and the error over the rows that follow."""
    ends = [[p.context.id, p.forecast, p.lower, p.upper] for p in model.open_now()]
    errors = []
    for id, row, label in key_events(8 * N_KEPT_DAYS, 8 * N_DAYS):
        if label is None:
            model.open_round(row, id=id)
        else:
            errors.append(abs(label - model.close_round(row, label, id=id).issued.forecast))
    return {"open": ends, "error": np.mean(errors), "n_unmatched": model.n_unmatched}
