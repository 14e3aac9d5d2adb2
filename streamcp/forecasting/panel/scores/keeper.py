"""The keeper of a panel's scores: what was issued, how it fared, and which alarms rang."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.experts.network.seasons import calendar_seasons
from streamcp.forecasting.panel.alarms import SeriesAlarms
from streamcp.forecasting.panel.forecasts import Forecasts, addresses_of
from streamcp.forecasting.panel.histories import is_within
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.scores.baseline import Baseline
from streamcp.forecasting.panel.scores.scorebook import Scorebook, digest
from streamcp.forecasting.panel.scores.streaks import Streaks
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.uncertainty.errors import MAX_ERROR

N_REMEMBERED = 2000  # Labels, or two for each series if that is more. A job remembers more.


@dataclass
class ScoreKeeper(SavedAsArguments):
    """The open forecasts, and all that watches their labels but the accounts.

    Attributes:
        latest: the forecasts that were opened last, and those that they replaced.
        warns: whether to warn when a forecast is first replaced after other labels have come.
    """

    forecasts: Forecasts
    alarms: SeriesAlarms
    streaks: Streaks
    latest: tuple[Issued, Issued] | None = field(default=None, init=False)
    warns: bool = field(default=True, init=False)

    saved_arguments = ("forecasts", "alarms", "streaks")

    @classmethod
    def new(cls, settings: PanelSettings) -> Self:
        is_timed = settings.roles.time is not None
        unit = "steps" if settings.is_on_steps else "seconds" if is_timed else "rows"
        book = Scorebook(unit, settings.level, N_REMEMBERED)
        forecasts = Forecasts(settings.max_open, settings.max_series, book)
        return cls(forecasts, SeriesAlarms(settings.seed), Streaks())

    def open(self, issued: Issued, rows: Table, n_labels: int) -> None:
        forecasts = self.forecasts
        issued.records["code"] = forecasts.codes(rows, registers=True)
        replaced = forecasts.open(issued)
        self.latest = Issued(issued.records, issued.rows, issued.for_scores().columns), replaced
        if issued.rows is None or not len(replaced):
            return
        if n_stale := int((replaced.records["counts"][:, 0] != n_labels % 2**32).sum()):
            if self.warns and not forecasts.n_replaced:
                warn_caller(
                    "a row whose round was open was forecast again after other labels had come. "
                    "Its label will be judged against the new forecast, so `coverage` may no "
                    "longer describe the intervals that you used. `n_replaced` counts such rounds"
                )
            forecasts.n_replaced += n_stale

    def settle(
        self,
        issued: Issued,
        rows: Table,
        memory: Memory,
        mixer: Mixer,
        is_kept: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take each label with its last forecast, before it is observed. Says where an alarm rang.

        Args:
            is_kept: the labels to tally and remember. With None, all are, and are tallied already.
        """
        book = self.forecasts.scorebook
        walls = rows.times if rows.is_timed else issued.records["time"] + DAY
        if is_kept is None:
            book.capacity = max(book.capacity, 2 * len(self.forecasts.keys))
            keys = addresses_of(issued.records).tolist()
            book.enter(issued, rows.labels, walls, keys, tally=False)
        elif is_kept.any():
            keys = [0] * int(is_kept.sum())
            if book.knows_ids and rows.ids is not None:
                keys = list(map(digest, rows.ids[is_kept].tolist()))
            book.enter(
                issued.where(is_kept), rows.labels[is_kept], walls[is_kept], keys, tally=True
            )
        rang = np.zeros(len(rows), np.bool_)
        if (is_counted := issued.records["is_counted"]).any():
            rang[is_counted] = self._watch(
                issued.where(is_counted), rows.where(is_counted), memory, mixer
            )
        for i in np.flatnonzero(rang).tolist():
            book.note_alarm(int(issued.records["code"][i]), walls.item(i))
        return rang

    def would_ring(self, issued: Issued, label: float, memory: Memory, mixer: Mixer) -> bool:
        """For one forecast that has its row. It changes nothing."""
        assert issued.rows is not None
        rows = replace(issued.rows, labels=np.array([label]))
        errors, spans, resolution = _errors(issued, issued.numbers()[:, 0], rows, memory, mixer)
        code = self.forecasts.codes(rows).item()
        return self.alarms.would_ring(code, errors.item(), spans.item(), resolution)

    def record(self, memory: Memory, network: Network) -> None:
        self.forecasts.scorebook.record(lambda found: self.baseline_numbers(found, memory, network))

    def baseline_numbers(self, found: np.ndarray, memory: Memory, network: Network) -> Floats:
        known = np.append(memory.histories.codes(objects(self.forecasts.keys)), -1)
        times = found["time"].copy()
        origins = found["origin"].copy()
        level = self.forecasts.scorebook.level
        return baseline_of(memory, network).numbers(known[found["code"]], times, origins, level)

    def expire(self, memory: Memory, reach: int) -> None:
        """Give up on forecasts whose series have gone on for so many steps without their labels."""
        if len(self.forecasts):
            histories = memory.histories
            lasts = histories.lasts(histories.codes(objects(self.forecasts.keys)))
            limits = lasts - reach * histories.common_step.seconds
            self.forecasts.give_up(lambda open: open.records["time"] < limits[open.records["code"]])

    def forget(self, named: dict[Hashable, Floats | None], memory: Memory) -> None:
        """Drop the forecasts of rows that were taken back or, on steps, of series that are gone."""
        forecasts = self.forecasts
        codes = {key: code for code, key in enumerate(forecasts.keys) if key in named}
        for code in codes.values():
            self.streaks.by_code.pop(code, None)
            forecasts.scorebook.forgotten.pop(code, None)
        if memory.axis.is_on_steps:
            living = set(memory.living())
            gone = [code for key, code in codes.items() if key not in living]
            forecasts.give_up(lambda open: np.isin(open.records["code"], gone))
            return

        def is_named(issued: Issued) -> np.ndarray:
            rows = issued.rows
            assert rows is not None
            found = np.zeros(len(rows), np.bool_)
            for k, key in enumerate(rows.keys):
                if key in named:
                    found[rows.codes == k] = is_within(rows.times[rows.codes == k], named[key])
            return found

        for _ in forecasts.take(is_named):
            pass

    def forget_lessons(self) -> None:
        """After the experts were learned again, what the old ones said teaches nothing."""
        for issued in self.forecasts.blocks():
            for name in [n for n in issued.columns if n == "experts" or n.startswith("memos")]:
                del issued.columns[name]
            if "lesson" in issued.columns:
                issued.columns["lesson"]["is_new"] = True

    def _watch(self, issued: Issued, rows: Table, memory: Memory, mixer: Mixer) -> np.ndarray:
        alarms = self.alarms
        keys = self.forecasts.keys
        codes = issued.records["code"].tolist()
        points = issued.numbers()[:, 0]
        rang = alarms.bet(codes, *_errors(issued, points, rows, memory, mixer))
        accounts = mixer.accounts.groups.get(memory.roles.series, {})
        for code, n_together in Counter(codes).items():
            account = accounts.get(keys[code], mixer.accounts.overall)
            n_in_flight = n_together if memory.axis.is_on_steps else account.usual_delay
            alarms.set_patience(code, n_in_flight if rows.is_timed else 0)

        def naive(code: int, time: float, origin: float) -> float:
            series = memory.histories.codes(objects([keys[code]]))
            baseline = baseline_of(memory, mixer.stack.network)
            return baseline.points(series, np.array([time]), np.array([origin])).item()

        if rows.is_timed:
            for i in self.streaks.extend(issued.records, points, rows.labels, naive):
                alarms.ring(codes[i])
                rang[i] = True
        return rang


def usual_seasons(memory: Memory, network: Network) -> list[int]:
    """In whole steps: those that most series have."""
    seasons = network.seasons.of(np.flatnonzero(memory.histories.lengths))
    kinds, counts = np.unique(seasons.round(), axis=0, return_counts=True)
    return [int(season) for season in kinds[counts.argmax()] if season] if len(kinds) else []


def baseline_of(memory: Memory, network: Network) -> Baseline:
    """On steps, its season is the calendar's first if there is one, and else the series' own."""
    axis = memory.axis
    if not axis.is_on_steps:
        return Baseline(memory.histories, None if memory.histories.is_dated else 0.0)
    step = axis.seconds or DAY
    is_calendar = axis.is_dated and network.seasons.given is None
    seasons = calendar_seasons(step) if is_calendar else usual_seasons(memory, network)
    return Baseline(memory.histories, round(seasons[0]) * step if seasons else 0.0)


def _errors(
    issued: Issued, points: Floats, rows: Table, memory: Memory, mixer: Mixer
) -> tuple[Floats, Floats, float]:
    """The size of each error in its series' span, that span, and the resolution of their ranks."""
    regression = mixer.stack.regression
    units = mixer.units_of(issued) if regression else memory.histories.units(memory.codes(rows))
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.abs(units.measure(rows.labels) - units.measure(points))
    sizes = np.fmin(np.nan_to_num(sizes), MAX_ERROR)
    spans = np.where((units.span > 0) & (units.span < np.inf), units.span, 1.0)
    return sizes, spans, regression.linear.errors.resolution if regression else 0.0
