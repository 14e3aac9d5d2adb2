"""A month of the daily wind job with a fault on every third day, beside a clean month.

Each fault is repaired before the next day's forecasts, as docs/job.md advises.
"""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from streamcp.terminal import main

LEVELS = np.array([0.1, 0.5, 0.9])
AT, FARM, POWER = "TIMESTAMP", "ZONEID", "TARGETVAR"
N_HISTORY = 90


class Job:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.state = folder, folder / name

    def run(
        self, command: str, rows: pd.DataFrame | None, options: str = "", status: int = 0
    ) -> str:
        files = [] if rows is None else [str(self.folder / "rows.csv")]
        for file in files:
            rows.to_csv(file, index=False)
        with (
            contextlib.redirect_stdout(out := io.StringIO()),
            contextlib.redirect_stderr(err := io.StringIO()),
        ):
            found = main([command, *files, "--state", str(self.state), *options.split()])
        assert found == status, err.getvalue()
        return out.getvalue()

    def predict(self, rows: pd.DataFrame) -> float:
        """The pinball loss."""
        text = self.run("predict", rows.drop(columns=POWER), "--quantiles 0.1,0.5,0.9")
        errors = (
            rows[[POWER]].to_numpy() - pd.read_csv(io.StringIO(text)).filter(like="q0.").to_numpy()
        )
        return np.nanmean(errors * (LEVELS - (errors < 0)))

    def learn(self, rows: pd.DataFrame, options: str = "") -> None:
        self.run("learn", rows[[FARM, AT, POWER]], f"--expire 7d {options}")


def clean(job: Job, day: pd.DataFrame) -> float:
    loss = job.predict(day)
    job.learn(day)
    return loss


def revised(change: Callable[[pd.DataFrame], object]) -> Callable[[Job, pd.DataFrame], float]:
    def fault(job: Job, day: pd.DataFrame) -> float:
        loss = job.predict(day)
        job.learn(day.assign(**{POWER: change(day)}))
        job.learn(day, "--revise")
        return loss

    return fault


def mistyped_year(job: Job, day: pd.DataFrame) -> float:
    job.run("predict", day[:1].assign(**{AT: "2203-04-01 00:00:00+10:00"}))
    return clean(job, day)


def mistyped_month(job: Job, day: pd.DataFrame) -> float:
    job.run("predict", day.assign(**{AT: day[AT] + pd.Timedelta(days=61)}))
    job.run("forget", None, f"--since {day[AT].max() + pd.Timedelta(days=30):%F}")
    return clean(job, day)


def renamed_column(job: Job, day: pd.DataFrame) -> float:
    job.run("predict", day.drop(columns=POWER).rename(columns={"U100": "wind east"}), status=1)
    return clean(job, day)


def misnamed_farm(job: Job, day: pd.DataFrame) -> float:
    job.run("predict", day[day[FARM] == 1].assign(**{FARM: "one"}))
    job.run("forget", None, "--series one")
    return clean(job, day)


def sent_again(job: Job, day: pd.DataFrame) -> float:
    job.predict(pd.concat([day.assign(U100=0.0), day.assign(V100=0.0)]))
    return clean(job, day)


FAULTS = {
    "A labelled row dated 2203": mistyped_year,
    "One farm's labels in hundredths": revised(lambda d: d[POWER] / np.where(d[FARM] == 3, 100, 1)),
    "A renamed column": renamed_column,
    "Farms written as 001": lambda job, day: clean(
        job, day.assign(**{FARM: day[FARM].map("{:03}".format)})
    ),
    "All labels 0": revised(lambda day: 0.0),
    "A day in UTC": lambda job, day: clean(job, day.assign(**{AT: day[AT].dt.tz_convert("UTC")})),
    "A labelled day dated two months on": mistyped_month,
    "Labels in reverse order": revised(lambda day: day[POWER].to_numpy()[::-1]),
    "A misnamed farm": misnamed_farm,
    "Wrong duplicates, then the right rows": sent_again,
}


def table(data: Path) -> Iterator[list[str]]:
    yield ["Fault", "Loss over the clean run's: that day", "The next", "The day after"]
    rows = pd.read_csv(data / "gefcom2014_wind.csv.gz", parse_dates=[AT])
    numbers = pd.factorize(rows[AT].dt.floor("D"), sort=True)[0] - N_HISTORY
    rows[AT] = rows[AT].dt.tz_localize("+10:00")
    with tempfile.TemporaryDirectory() as folder:
        good, bad = Job(Path(folder), "clean"), Job(Path(folder), "faulty")
        options = f"--target {POWER} --bounds 0 1 --time {AT} --series {FARM} --every 1d"
        good.run("predict", rows[numbers < 0], options)
        shutil.copy(good.state, bad.state)
        clean(good, rows[numbers == 0]), clean(bad, rows[numbers == 0])
        for k, (name, fault) in enumerate(FAULTS.items()):
            days = [rows[numbers == n] for n in range(3 * k + 1, 3 * k + 4)]
            acts = fault, clean, clean
            yield [
                name,
                *(
                    f"{act(bad, day) / clean(good, day):.3f}"
                    for act, day in zip(acts, days, strict=True)
                ),
            ]
