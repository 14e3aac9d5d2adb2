"""An experiment's events as JSON Lines: a header, an event a line, and a closing line."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from streamcp._numerics.arrays import finite
from streamcp.data import Bounds
from streamcp.experiments import Calibrated, Setup, SnapshotTaken, Tested
from streamcp.experiments.order import EventOrder
from streamcp.game import (
    Announcement,
    BettingFunction,
    Event,
    ForecastMove,
    IssuedInterval,
    LabelMove,
    ObjectMove,
    PolynomialBet,
    Round,
    Settlement,
    StakeMove,
)
from streamcp.game.betting import GRID, CurveBet
from streamcp.game.referee import read_level

FORMAT, VERSION = "streamcp-transcript", 2
MAX_LINE_BYTES = 1 << 26

_EVENTS: dict[str, type[Event]] = {
    "object": ObjectMove,
    "announcement": Announcement,
    "forecast": ForecastMove,
    "stake": StakeMove,
    "label": LabelMove,
    "settlement": Settlement,
    "snapshot": SnapshotTaken,
    "calibration": Calibrated,
    "test": Tested,
}
_NAMES = {kind: name for name, kind in _EVENTS.items()}
_END = {"event": "end"}
# What version 2 added to the setup. A game that uses none of it is written as version 1.
_ADDED = ("quantile", "parts", "has_intervals", "freezes_predictor")


def record(path: str | Path, setup: Setup, events: Iterable[Event]) -> Iterator[Event]:
    """Pass the events on, writing each to a transcript first. The file is opened at once."""
    file = open(path, "w", encoding="utf-8", buffering=1)  # noqa: SIM115 (the generator closes it)
    fields = dataclasses.asdict(setup) | {"bounds": list(setup.bounds)}
    # The format has these two beside the setup.
    notes = {"stages": fields.pop("stages"), "shrink": fields.pop("shrink")}
    fields = {name: value for name, value in fields.items() if value or name not in _ADDED}
    version = VERSION if fields.keys() & _ADDED else 1
    _write(file, {"format": FORMAT, "version": version, "setup": fields} | notes)

    def recorded() -> Iterator[Event]:
        with file:
            for event in events:
                _write(file, {"event": _NAMES[type(event)]} | _fields(event))
                yield event
            _write(file, _END)

    return recorded()


class Transcript:
    """A recorded experiment. Iterate over it for its events.

    Attributes:
        setup: who played, and on what.
        cut_short: after iterating, whether the file stopped before the experiment's end.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.cut_short = False
        with self.path.open("rb") as file:
            header = file.readline(MAX_LINE_BYTES)
        try:
            fields = json.loads(header)
            version: Any = fields["version"] if fields["format"] == FORMAT else None
            if not version > VERSION:
                self.setup = dataclasses.replace(
                    _setup(**fields["setup"]),
                    stages=tuple(map(str, fields.get("stages", ()))),
                    shrink={None: None, True: True, False: False}[fields.get("shrink")],
                )
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ValueError(f"{path} is not a transcript, or its first line is damaged") from None
        if version > VERSION:
            raise ValueError(f"{path} is a transcript of version {version}: upgrade streamcp")

    def __iter__(self) -> Iterator[Event]:
        """A last line that is cut ends the events. Any other fault is refused, where it stands."""
        moves: dict[str, Any] = {}
        order = EventOrder(self.setup)
        weights = None
        with self.path.open("rb") as file:
            lines = enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), start=1)
            for number, line in islice(lines, 1, None):
                place = f"line {number} of {self.path}"
                try:
                    fields = json.loads(line)
                    event = None if fields == _END else _event(fields, self.setup, moves, weights)
                except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    if line.endswith(b"\n") or b"}{" in line or len(line) == MAX_LINE_BYTES:
                        raise ValueError(f"{place} is damaged") from None
                    break
                if not order.admits(event):
                    raise ValueError(f"{place} is out of order: a line is missing or repeated")
                if event is None:
                    if file.read(1000).strip():
                        raise ValueError(f"{place} ends the transcript, but more follows")
                    self.cut_short = not order.is_complete
                    return
                weights = event.weights if type(event) is Settlement else weights
                yield event
        self.cut_short = True


def _event(
    fields: dict[str, Any], setup: Setup, moves: dict[str, Any], previous_weights: Any
) -> Event:
    """The event that a line holds. `moves` collects the round's moves, to make its settlement."""
    kind = _EVENTS[fields.pop("event")]
    values = {name: _value(name, value) for name, value in fields.items()}
    if kind is ObjectMove:
        moves.clear()
    if kind is ForecastMove and ("interval" in values) != setup.has_intervals:
        raise ValueError("interval")
    if kind is not Settlement:
        moves |= values
        return kind(**values)
    weights = values.pop("weights")
    debts = values.pop("debts", None)
    round = Round(**moves | values, quantile=setup.quantile)
    if not len(round.capitals) == len(round.stakes) == len(setup.parts):
        raise ValueError("capitals")
    return Settlement(values["number"], round, weights, previous_weights, debts)


def _write(file: TextIO, fields: dict[str, Any]) -> None:
    file.write(json.dumps(fields, default=_plain, allow_nan=False, separators=(",", ":")) + "\n")


def _fields(event: Event) -> dict[str, Any]:
    if isinstance(event, Settlement):  # The rest follows from the lines before.
        round = event.round
        usual = {"number": event.number, "capital": event.capital, "weights": event.weights}
        further = {"stakes": round.stakes, "capitals": round.capitals, "debts": event.debts}
        return usual | {name: value for name, value in further.items() if value}
    fields = {field.name: getattr(event, field.name) for field in dataclasses.fields(event)}
    fields.pop("snapshot", None)
    if interval := fields.pop("interval", None):
        fields["interval"] = interval._asdict()
    if fields.get("threshold") == math.inf:
        fields["threshold"] = None
    return fields


def _plain(value: Any) -> Any:
    if isinstance(value, PolynomialBet):
        return {"coefficients": value.coefficients}
    if isinstance(value, BettingFunction):
        return {"stakes": value(GRID)}
    return value.tolist()


def _value(name: str, value: Any) -> Any:
    """An event's field from its JSON, which is checked on the way."""
    match name, value:
        case "betting", {"coefficients": coefficients}:
            return PolynomialBet(finite(coefficients, name))
        case "betting", {"stakes": stakes}:
            on_grid = finite(stakes, name).reshape(len(GRID))
            return CurveBet(lambda labels: np.interp(labels, GRID, on_grid))
        case "interval", dict():
            return IssuedInterval(**{part: _value(part, each) for part, each in value.items()})
        case "weights" | "debts" | "without_debts", None:
            return None
        case "x" | "weights", list():
            return finite(value, name).reshape(len(value))
        case (
            ("p_values", [_, _, *_])
            | ("stakes" | "capitals", list())
            | ("debts" | "without_debts", [_, _])
        ):
            return tuple(finite(value, name).reshape(len(value)).tolist())
        case "intervals", list():
            return tuple(map(tuple, finite(value, name).reshape(len(value), 2).tolist()))
        case "threshold", None:
            return math.inf
        case ("number", int()) | ("covered" | "has_root", bool()):
            return value
        case "betting" | "x" | "weights" | "p_values" | "intervals" | "number", _:
            raise ValueError(name)
        case "interval" | "stakes" | "capitals" | "debts" | "without_debts", _:
            raise ValueError(name)
    return float(finite(value, name))


def _setup(
    bounds: list[float],
    features: list[str],
    weights: list[str],
    quantile: float | None = None,
    parts: Iterable[str] = (),
    **rest: Any,
) -> Setup:
    kinds = {field.name: field.type for field in dataclasses.fields(Setup)}
    for name, value in rest.items():
        if type(value) is not kinds[name] and (type(value), kinds[name]) != (int, float):
            raise TypeError(name)
    return Setup(
        bounds=Bounds(*bounds),
        features=tuple(features),
        weights=tuple(weights),
        quantile=read_level(quantile, "quantile"),
        parts=tuple(map(str, parts)),
        **rest,
    )
