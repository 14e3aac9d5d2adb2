"""What the rivals see: a row's features, its calendar, and its series' past as it was known."""

import pandas as pd

from ahead.tasks import DAY, Task


def known_columns(task: Task) -> pd.DataFrame:
    at, cutoffs = task.frame["at"], task.cutoffs
    names = task.frame[task.series] if task.series else pd.Series(0, at.index)
    lags = [
        _lags(labels, at[labels.index], cutoffs[labels.index], task.days_late)
        for _, labels in task.labels.groupby(names)
    ]
    table = pd.get_dummies(task.frame.drop(columns="at").join(pd.concat(lags)))
    calendar = {
        "hour": at.dt.hour,
        "weekday": at.dt.day_of_week,
        "day of the year": at.dt.day_of_year,
    }
    return table.assign(**calendar).astype(float)


def _lags(labels: pd.Series, at: pd.Series, cutoffs: pd.Series, days_late: int) -> pd.DataFrame:
    """For one series. With late labels, "yesterday" is the latest day that is known."""
    past = labels.groupby(at).mean()  # A clock change repeats an hour.
    recent = pd.DataFrame(
        {f"mean of {span}": past.rolling(span).mean() for span in ("6h", "1D", "7D")}
        | {"last label": past, "deviation": past.rolling("7D").std(), "seen at": past.index}
    )
    lags = recent.reindex(cutoffs - pd.Timedelta(seconds=1), method="ffill").set_axis(at.index)
    lags["horizon"] = (at - lags.pop("seen at")) / DAY

    def earlier(days: range) -> pd.DataFrame:
        return pd.DataFrame({n: past.reindex(at - n * DAY).to_numpy() for n in days}, at.index)

    daily = earlier(range(days_late + 1, days_late + 8))
    weekly = earlier(range(7 * (days_late // 7 + 1), days_late + 29, 7))
    lags["yesterday"], lags["the day before"] = daily.iloc[:, 0], daily.iloc[:, 1]
    lags["last week"] = weekly.iloc[:, 0]
    lags["daily mean"], lags["weekly mean"] = daily.mean(axis=1), weekly.mean(axis=1)
    return lags
