"""One run of `forecast`: what it reads, what it learns, and what it forecasts."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamcp.data.steps import check_step_unit
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.adjustments.lines import Adjustment
from streamcp.forecasting.panel.replay.tally import RunTally
from streamcp.forecasting.panel.totals.ahead import forecast_ahead
from streamcp.forecasting.panel.totals.periods import check_over
from streamcp.online.frame_style import FrameStyle
from streamcp.online.outlook import Outlook
from streamcp.terminal.forecast.adjustments import read_adjustment_file
from streamcp.terminal.forecast.options import PlanOptions
from streamcp.terminal.job.key_options import NO_KEYS
from streamcp.terminal.job.opening import Opened, bounds_of, start
from streamcp.terminal.job.reading import open_reader
from streamcp.terminal.options import TableOptions


class ForecastRun:
    """It reads the history at once, but learns nothing until it is told to."""

    def __init__(self, opened: Opened, *, is_new: bool) -> None:
        self.state, reader, settings = opened
        if (panel := self.state.job.panel) is None or not (
            panel.settings.is_on_steps or reader.form.time
        ):
            raise ValueError(
                "the state's rows have no times, so it has no next steps: use `predict`"
            )
        if not panel.settings.is_on_steps and (reader.form.id or "horizon" not in settings):
            raise ValueError(
                "to forecast from a state of `predict`, give --horizon. Its rows must be known by "
                "their series and their time, and not by --id"
            )
        self.panel = panel
        self.horizon: int = panel.settings.horizon or settings["horizon"]
        table = reader.read().table
        unused = [
            name
            for name in table.features.names
            if reader.kinds()[str(name)] not in ("number", "text")
        ]
        unused = [name for name in unused if name not in panel.memory.names]
        self.history = replace(table, features=table.features.without(unused)) if unused else table
        if not len(table) and is_new:
            raise ValueError("the table has no rows")
        if table.is_timed:
            check_step_unit(settings.get("step"), table.times)
            if (
                reader.form.counts_rows
                and is_new
                and "step" not in settings
                and np.any(table.times % DAY)
            ):
                raise ValueError(
                    "say over how long the rows are counted with --step, as in --step 1d"
                )
        if not panel.settings.is_on_steps:
            start(self.state, {})
        self.tally = RunTally(self.state.job)

    def check(self, plans: PlanOptions) -> None:
        """Refuse totals that cannot be had, before anything is learned."""
        check_over(plans.over, self.panel.memory.axis, self.horizon)
        plans.by(self.panel.roles)
        plans.levels(self.panel.roles)

    def read_adjustments(self, file: Path | None, options: TableOptions) -> list[Adjustment]:
        if file is None:
            return []
        return read_adjustment_file(file, options, self.state.form, self.panel.roles)

    def read_future(self, file: Path | None, options: TableOptions) -> Table | None:
        """It needs the features that change with time, by the history, which is not yet learned."""
        features = self.planned()
        if file is None and features:
            listed = ",".join(map(str, features))
            raise ValueError(
                f"the column {features[0]!r} is a feature, so its next values are needed: give "
                "them with --future FILE, name it with --series or --past-features, name the only "
                f"features to keep with --features, or use --drop {listed!r}"
            )
        if file is None:
            return None
        form = self.state.form
        bounds = bounds_of(self.state)
        try:
            with open_reader(
                file, options, NO_KEYS, form, bounds=bounds, purpose="future"
            ) as reader:
                for name in features:
                    reader.find(str(name))
                return reader.read().table
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None

    def learn(self, revise: bool) -> None:
        job = self.state.job
        history = self.history
        if self.panel.settings.is_on_steps:
            if len(history):
                self.panel.check_columns(history.features.names, is_frame=True)
            judged = self.panel.learn(history, revise=revise)
            self.tally.n_learned += len(judged.others.get("new", ()))
        elif len(labelled := history.where(~np.isnan(history.labels))):
            job.may_revise = revise
            replies = job.take_labels([(labelled, None)], (), labelled.name)
            self.tally.n_learned += int(replies.are("learned", "unmatched").sum())
        self.tally.add_history(job.admit(history) if len(history) else history)
        self.tally.note_series()

    def forecast(
        self, future: Table | None, adjustments: list[Adjustment], *, opens: bool
    ) -> Outlook:
        ahead = forecast_ahead(self.panel, self.horizon, future, adjustments, opens=opens)
        return Outlook(ahead, self.panel, self.panel.roles, FrameStyle())

    def planned(self) -> list[Hashable]:
        """Whether transactions keep their features shows only once they have been summed."""
        memory = self.panel.memory
        history = self.history
        if self.panel.transactions is not None and not memory.names:
            return []
        profiles = deepcopy(memory.profiles)
        if history.features.keys.size:
            profiles.learn(history.where(~np.isnan(history.labels)))
        names = memory.features if len(memory.histories) else history.features.names
        return [name for name in names if name not in (*memory.past, *profiles.constant)]
