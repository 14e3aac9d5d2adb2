"""What in a run needs attention, in words and as JSON."""

import json
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from streamcp._replacing import replace_file
from streamcp.forecasting.panel.gate.unusual import Unusual
from streamcp.forecasting.panel.replay.tally import RunTally
from streamcp.forecasting.panel.scores.briefing import MOVED, SURPRISING
from streamcp.forecasting.panel.scores.report import has_times, series_name, time_value
from streamcp.terminal import figures

N_LISTED, N_TOLD = 12, 3

Facts = list[tuple[str, str]]

_UNUSUAL = {
    "new_series": ("New", "series"),
    "silent_series": ("Silent", "series had no row"),
    "set_aside": ("Set aside", "rows were dated far from all others"),
    "not_scored": ("Not scored", "rows were forecast with later labels in view"),
    "revised": ("Revised", "labels"),
    "wild": ("Wild", "labels lay wildly far from the others"),
}


class Attention:
    """The briefing of a run that has taken its rows."""

    def __init__(self, tally: RunTally) -> None:
        self._tally = tally
        self._job = tally.job
        self._found = tally.briefing()
        self._surprises = [one for one in self._found["surprises"] if one["p_value"] <= SURPRISING]

    @property
    def troubled(self) -> list[Hashable]:
        """The keys of the series that most need a look, the worst first."""
        found = *self._found["alarms"], *self._surprises, *self._found["streaks"]
        return list(dict.fromkeys(one["series"] for one in found))

    def facts(self) -> Facts:
        """They head a run's summary."""
        moves = [one for one in self._found["moves"] if abs(one["widths"]) >= MOVED]
        told = (
            ("Surprise", [self._surprise(one) for one in self._surprises[:N_TOLD]]),
            (
                "Too high",
                [self._streak(one) for one in self._found["streaks"] if one["excess"] < 0],
            ),
            ("Too low", [self._streak(one) for one in self._found["streaks"] if one["excess"] > 0]),
            ("Moved", [self._move(one) for one in moves]),
        )
        return [
            ("" if k else title, line)
            for title, lines in told
            for k, line in enumerate(lines[:N_TOLD])
        ]

    def alarms(self) -> str:
        """Those that rang in this run, the latest first, with their series and times."""
        rang = self._found["alarms"]
        places = [self._where(one, "in series ") for one in rang[:5]]
        return f"{len(rang):,}, {listed(places, len(rang))}" if rang else "none"

    def write(self, path: Path | None, counts: dict[str, Any]) -> None:
        if path:
            found = {name: list(map(self._plain, records)) for name, records in self._found.items()}
            document = (
                found | self._tally.counts | counts | {"unusual": self._tally.unusual.as_json()}
            )
            replace_file(path, json.dumps(document, indent=2, allow_nan=False).encode() + b"\n")

    def _plain(self, record: dict[str, Any]) -> dict[str, Any]:
        named = {
            "series": series_name(self._job, record["series"]),
            "time": time_value(self._job, record["time"]),
        }
        return {
            name: None if isinstance(v, float) and not math.isfinite(v) else v
            for name, v in (record | named).items()
        }

    def _surprise(self, one: dict[str, Any]) -> str:
        label, forecast, lower, upper = (
            figures.amount(one[n]) for n in ("label", "forecast", "lower", "upper")
        )
        return f"{self._where(one)} was {label}, for a forecast of {forecast} ({lower} to {upper})"

    def _streak(self, one: dict[str, Any]) -> str:
        size = (
            figures.amount(abs(one["excess"]))
            if one["share"] is None
            else f"{abs(one['share']):.0%}"
        )
        side = "above" if one["excess"] > 0 else "below"
        expected = "those before them" if one["is_shift"] else "their forecasts"
        start = self._where(one, since=True)
        return f"{start}: {one['n_labels']:,} labels have been {size} {side} {expected}"

    def _move(self, one: dict[str, Any]) -> str:
        before = figures.amount(one["before"])
        now = figures.amount(one["forecast"])
        return f"{self._where(one)} went from {before} to {now}"

    def _where(self, one: dict[str, Any], prefix: str = "", *, since: bool = False) -> str:
        job = self._job
        time = time_value(job, one["time"])
        if isinstance(time, str):
            when = time[:16].replace("T", " ")
            when = when if prefix else when.removesuffix(" 00:00")
        else:
            when = f"step {time}" if has_times(job) else f"its row {time}"
        whose = (
            ""
            if job.model.roles.series is None
            else f"{prefix}{series_name(job, one['series']):.60} "
        )
        return f"{whose}{'since' if since else 'at'} {when}"


def unusual_facts(unusual: Unusual) -> Facts:
    return [
        (title, f"{n:,} {what}: {listed(unusual.examples[kind], n)}")
        for kind, (title, what) in _UNUSUAL.items()
        if (n := unusual.counts.get(kind))
    ]


def listed(first: list[str], n_in_all: int) -> str:
    rest = n_in_all - len(first)
    return ", ".join(first) + (f" and {rest:,} more" if rest > 0 else "")
