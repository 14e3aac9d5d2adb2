"""Events as Spark hands them to Python: a key as text, and the rest as one object of JSON."""

import json
from collections.abc import Hashable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from pyspark.sql import Column, GroupedData, functions

from streamcp.spark.columns import Columns, Field, SparkFrame

EVENT = "event"


class Event(NamedTuple):
    """A row to forecast or, if it has a label, to learn. An `error` says why it is neither."""

    order: tuple[Any, ...]
    ids: tuple[Any, ...]
    x: dict[str, Any]
    y: float | None
    error: str | None

    @property
    def id(self) -> Hashable:
        return self.ids[0] if len(self.ids) == 1 else self.ids


def key_names(columns: Columns) -> list[str]:
    """Checkpoints hold these names and the keys' text, so neither may change."""
    return [f"key_{n}" for n in range(len(columns.key))]


def by_key(events: SparkFrame, columns: Columns) -> GroupedData:
    parts = [
        *(field.written().alias(f"o{n}") for n, field in enumerate(columns.order)),
        *(field.written().alias(f"i{n}") for n, field in enumerate(columns.id)),
        columns.target.written().alias("y"),
        functions.struct(*(f.written().alias(f.name) for f in columns.features)).alias("x"),
    ]
    # A label's row must lack its nulls, or they would hide the features that its round has kept.
    event = functions.to_json(functions.struct(*parts), {"ignoreNullFields": "true"})
    names = key_names(columns)
    keys = [_as_text(field).alias(name) for field, name in zip(columns.key, names, strict=True)]
    return events.numbered().select(*keys, event.alias(EVENT)).groupBy(*names)


def read_events(key: Sequence[Any], texts: list[str], columns: Columns) -> list[Event]:
    """One key's events by their order. Of those that tie, forecasts come first, and then by id.

    Their text settles any further tie, so the order in which Spark delivers them never counts.
    """
    texts = sorted(texts)
    records = json.loads(f"[{','.join(texts)}]")
    errors: list[str | None] = [None] * len(records)
    rows = _rows(records, columns.features, errors)
    orders = _values(records, "o", "order", columns.order, errors)
    ids = _values(records, "i", "id", columns.id, errors)
    for field, text in zip(columns.key, key, strict=True):
        if not isinstance(text, str):
            errors = [_missing("key", field)] * len(records)
    labels = [float(record["y"]) if "y" in record else None for record in records]
    events = list(map(Event, orders, ids, rows, labels, errors))
    ranked = [((e.order, e.y is not None, e.ids), e) for e in events if e.error is None]
    ranked.sort(key=itemgetter(0))
    return [event for event in events if event.error] + [event for _, event in ranked]


def _as_text(field: Field) -> Column:
    return field.written().cast("string")


def _missing(role: str, field: Field) -> str:
    return f"the {role} {field.name!r} is null, NaN or broken text"


def _values(
    records: list[Any], prefix: str, role: str, fields: list[Field], errors: list[str | None]
) -> list[tuple[Any, ...]]:
    """Each record's values of these fields. One that is missing leaves its mark in `errors`."""
    columns = []
    for n, field in enumerate(fields):
        name = f"{prefix}{n}"
        parse = field.codec.parse
        values = [record.get(name) for record in records]
        if parse is not None:
            values = [parse(value) if type(value) is str else value for value in values]
        if None in values:
            for i, value in enumerate(values):
                errors[i] = _missing(role, field) if value is None else errors[i]
        columns.append(values)
    return list(zip(*columns, strict=True))


def _rows(records: list[Any], fields: list[Field], errors: list[str | None]) -> list[Any]:
    rows = [record["x"] for record in records]
    for name, parse in ((f.name, f.codec.parse) for f in fields if f.codec.parse):
        for i in [i for i, row in enumerate(rows) if type(row.get(name)) is str]:
            try:
                rows[i][name] = parse(rows[i][name])
            except ValueError:
                errors[i] = f"the feature {name!r} lies outside the years 1 to 9999"
    return rows
