"""One run of `forecast`: what it learns, what it forecasts, and what it counts."""

from collections.abc import Hashable, Sequence
from itertools import compress

from streamcp.data.long_table import LongTable
from streamcp.files.sources.cells import fold
from streamcp.forecasting.panel.gate.unusual import Unusual
from streamcp.online.forecaster import HorizonForecaster
from streamcp.online.outlook import Outlook
from streamcp.terminal.options import split_lists


class Run:
    def __init__(self, model: HorizonForecaster) -> None:
        self.model, self._job, self._panel = model, model.job, model.job.panel
        self.unusual = self._panel.memory.gate.unusual = Unusual()
        self.counts = {"n_rows": 0, "n_settled": 0, "n_forecasts": 0}

    def learn(self, history: LongTable, revise: bool) -> None:
        histories, accounts = self._panel.histories, self._panel.accounts.overall
        known, n_settled = list(compress(histories.series, histories.lengths)), accounts.n_labels
        present = set(self._job.learn(history, revise))
        self.counts |= {"n_rows": len(history), "n_settled": accounts.n_labels - n_settled}
        if self.model.roles.series is not None and len(history):
            old, living = set(known), compress(histories.series, histories.lengths)
            new = [key for key in living if key not in old]
            self.unusual.note_series(new, [key for key in known if key not in present])

    def forecast(
        self, future: LongTable | None, over: int | None, by: list[Hashable] | None, opens: bool
    ) -> Outlook:
        ahead = self._job.issue(self.model.horizon, future, opens)
        outlook = Outlook(ahead, self._job, self.model.roles, self.model.style)
        self.counts["n_forecasts"] = len(outlook)
        return outlook if over is None and by is None else outlook.total(over, by)


def total_columns(
    names: Sequence[str], over: int | None, model: HorizonForecaster
) -> list[Hashable] | None:
    """Those of --total-by, checked before anything is learned."""
    if over and over > model.horizon:
        raise ValueError(f"--total-over is at most the horizon, {model.horizon:,}")
    known = {fold(str(name)): name for name in model.roles.key_columns}
    wanted = list(map(fold, split_lists(names, lambda name: fold(name) in known)))
    if wanted == ["all"] and "all" not in known:
        return []
    for name in wanted:
        if name not in known:
            listed = "".join(f"{own}, " for own in known.values())
            raise ValueError(
                f"--total-by takes columns of --series ({listed}or all), not {name!r:.60}"
            )
    return [known[name] for name in wanted] or None
