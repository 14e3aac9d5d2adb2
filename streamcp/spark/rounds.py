"""One key's events, played as the rounds of its model."""

from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from streamcp._numerics.arrays import Floats
from streamcp.online import Labelled
from streamcp.online.batches import BatchRegressor
from streamcp.spark.events import Event
from streamcp.spark.faults import cause
from streamcp.spark.key_state import KeyState

# Ours refuse a row with a ValueError. A wrapped regressor may choke on one in any of these ways.
FAULTS = (ValueError, TypeError, ArithmeticError, LookupError)
UNMATCHED = "no round is open for this label's id"


class Answer(NamedTuple):
    """The forecast, the interval and the quantiles of an event, or else its error."""

    ids: tuple[Any, ...]
    values: list[float] | None
    error: str | None = None


class Rounds(NamedTuple):
    """How events become rounds. The attributes are the arguments of `forecast_stream`."""

    quantiles: Floats
    together: bool
    learn_unmatched: bool

    def play(self, key: KeyState, events: list[Event]) -> list[Answer]:
        """An answer for each forecast and each bad event. The events are in order."""
        answers = [Answer(event.ids, None, event.error) for event in events if event.error]
        sound = [event for event in events if not event.error]
        if not self.together:
            return answers + [answer for event in sound if (answer := self._alone(key, event))]
        for _, batch in groupby(sound, lambda event: (event.order, event.y is None)):
            answers += self._as_batch(key, list(batch))
        return answers

    def _alone(self, key: KeyState, event: Event) -> Answer | None:
        try:
            if event.y is not None:
                self._check_match(key, event)
                key.model.learn_one(event.x, event.y, id=event.id)
                key.learned.add(event)
                return None
            # A whole distribution costs several times as much as an interval.
            issue = key.model.predict_distribution if len(self.quantiles) else key.model.open_round
            return self._answer(event, issue(event.x, id=event.id))
        except FAULTS as fault:
            return _refusal(key.model, event, fault)

    def _as_batch(self, key: KeyState, events: list[Event]) -> Iterator[Answer]:
        batch: dict[Hashable, Event] = {}
        repeats = []  # They wait, since the first label of an id ends the round that both match.
        for event in events:
            if event.y is not None and event.id in batch:
                repeats.append(event)
            elif refusal := self._check(key, event):
                yield refusal
            else:
                batch[len(batch) if event.y is None else event.id] = event
        yield from self._together(key, list(batch.values())) if batch else ()
        yield from filter(None, (self._alone(key, event) for event in repeats))

    def _together(self, key: KeyState, batch: list[Event]) -> list[Answer]:
        try:
            if labels := [Labelled(e.x, e.y, e.id) for e in batch if e.y is not None]:
                key.model.close_rounds(labels)
                for event in batch:
                    key.learned.add(event)
                return []
            issued = key.model.predict_rows([e.x for e in batch], [e.id for e in batch])
            return list(map(self._answer, batch, issued))
        except FAULTS as fault:  # Each row has passed our checks, so this is from a user's code.
            return [_refusal(key.model, event, fault) for event in batch]

    def _check(self, key: KeyState, event: Event) -> Answer | None:
        """A bad row would take its whole batch with it, so each is tried first."""
        try:
            if event.y is None:
                key.model.check_rows([event.x])
            else:
                self._check_match(key, event)
                key.model.check_rounds([Labelled(event.x, event.y, event.id)])
        except FAULTS as fault:
            return _refusal(key.model, event, fault)
        return None

    def _check_match(self, key: KeyState, event: Event) -> None:
        is_open = key.model.pending(event.id) is not None
        if not (is_open or self.learn_unmatched):
            raise ValueError(UNMATCHED)
        key.learned.check(event, is_open=is_open)

    def _answer(self, event: Event, issued: Any) -> Answer:
        values = [issued.forecast, issued.lower, issued.upper]
        if len(self.quantiles):
            values += issued.quantile(self.quantiles).tolist()
        return Answer(event.ids, values)


def _refusal(model: BatchRegressor, event: Event, fault: Exception) -> Answer:
    error = cause(fault).replace("row 0 of the batch: ", "", 1)
    if event.y is not None and error != UNMATCHED and model.pending(event.id) is None:
        error = f"{UNMATCHED}, and {error}"
    return Answer(event.ids, None, error)
