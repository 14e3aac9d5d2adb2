"""A model's alarms: one for each series, and one that all other rows share."""

from collections.abc import Hashable

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.roles import Roles
from streamcp.forecasting.panel.histories import MAX_SERIES
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.bets import OUT_OF_DRAWS, RANG, bet_on_score

LABELS_PER_PATIENCE, MAX_PATIENCE = 8, 4


class Alarms:
    """Gives the size of each error to the alarm of its series."""

    def __init__(self, roles: Roles, seed: int, max_series: int = MAX_SERIES) -> None:
        self.shared = ExchangeabilityAlarm(seed=seed)
        self.by_series: dict[Hashable, ExchangeabilityAlarm] = {}
        self._roles, self._seed = roles, seed
        self._max_series = 0 if roles.series is None else max_series
        self._latest_series: list[Hashable] = []  # That of the last label, if it has an alarm.

    @property
    def latest(self) -> ExchangeabilityAlarm:
        """The alarm that had the last label."""
        return self.by_series[self._latest_series[0]] if self._latest_series else self.shared

    def of(self, series: Hashable) -> ExchangeabilityAlarm:
        """That of a new series is a clone of the shared one, which is not kept yet."""
        if series in self.by_series or len(self.by_series) >= self._max_series:
            return self.by_series.get(series, self.shared)
        return self.shared.clone({"seed": self._seed + 1 + len(self.by_series)})

    def bet(self, series: Hashable, score: float, resolution: float, accounts: Accounts) -> None:
        self._kept(series).update_score(score, resolution)
        self._after_bets([series], accounts)

    def bet_many(
        self, series: list[Hashable], scores: Floats, resolution: float, accounts: Accounts
    ) -> list[bool]:
        """The scores must be finite. Returns whether each label's alarm rang at it."""
        alarms, rang = {key: self._kept(key) for key in dict.fromkeys(series)}, []
        for alarm, score in zip(map(alarms.__getitem__, series), scores.tolist(), strict=True):
            while (outcome := bet_on_score(alarm.bets, score, resolution)) == OUT_OF_DRAWS:
                alarm.draw_more()
            rang.append(outcome == RANG)
        self._after_bets([*alarms, series[-1]], accounts)
        return rang

    def series_fields(self) -> Written:
        return {"alarms": list(self.by_series.items()), "latest_series": self._latest_series}

    def read_series(self, fields: Fields, accounts: Accounts) -> None:
        self.by_series = Fields({"alarms": dict(fields["alarms"])}).table(
            "alarms", ExchangeabilityAlarm
        )
        self._after_bets([None, *self.by_series], accounts)
        self._latest_series = fields.get("latest_series", list)

    def _kept(self, series: Hashable) -> ExchangeabilityAlarm:
        if (alarm := self.of(series)) is not self.shared:
            self.by_series[series] = alarm
        return alarm

    def _after_bets(self, series: list[Hashable], accounts: Accounts) -> None:
        """The more of a series' labels are in flight together, the more its errors come in runs.

        So with a time, its alarm is then made to wait for more evidence.
        """
        self._latest_series = series[-1:] if series[-1] in self.by_series else []
        for key in series if self._roles.time is not None else ():
            account = accounts.groups.get(self._roles.series, {}).get(key, accounts.overall)
            patience = min(1 + int(account.usual_delay // LABELS_PER_PATIENCE), MAX_PATIENCE)
            if (alarm := self.by_series.get(key, self.shared)).patience != patience:
                alarm.patience = patience
