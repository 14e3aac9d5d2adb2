"""What each column of the events is for, checked before a query starts."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from pyspark.sql import Column, functions, types

from streamcp.data.roles import nearest_name
from streamcp.spark.codecs import Codec, feature_codec, label_codec, name_codec

Names = str | Sequence[str]

TIMES = (types.TimestampType, types.TimestampNTZType, types.DateType, types.StringType)


class Field(NamedTuple):
    """A column. Spark knows it by its position, since a name may hold dots or backticks."""

    name: str
    position: int
    kind: types.DataType
    codec: Codec

    def written(self) -> Column:
        return self.codec.write(functions.col(f"_{self.position}"))

    def restored(self, text: str) -> Column:
        """The column as it was, from that of this name, which holds its values as text."""
        return self.codec.restore(functions.col(text)).cast(self.kind).alias(self.name)


class Columns(NamedTuple):
    key: list[Field]
    id: list[Field]
    order: list[Field]
    target: Field
    features: list[Field]


def choose_columns(
    schema: types.StructType,
    model: Any,
    key: Names,
    id: Names,
    order: Names,
    target: str,
    features: Names | None,
) -> Columns:
    """The features are those given, or else all other columns, and those that the model names."""
    keys, ids, orders = (
        [_field(schema, role, name, name_codec) for name in _at_least_one(role, names)]
        for role, names in {"key": key, "id": id, "order": order}.items()
    )
    label = _field(schema, "target", target, label_codec, "Cast it to a number")
    taken = {field.name for field in (*keys, *ids, *orders)}
    if features is None:
        features = [name for name in schema.names if name not in taken and name != target]
    roles = dict.fromkeys(_listed(features), "features") | model.roles.by_feature
    if target in taken or target in roles:
        raise ValueError(
            f"the target {target!r} cannot also be a key, an id, an order or a feature"
        )
    advice = "Cast it, drop it, or list the others in features="
    chosen = [_field(schema, role, name, feature_codec, advice) for name, role in roles.items()]
    for field in chosen:
        if roles[field.name] == "time" and not isinstance(field.kind, TIMES):
            raise TypeError(
                f"time names the column {field.name!r}, of type {field.kind.simpleString()}: "
                "a time is a timestamp, a date or ISO text"
            )
    return Columns(keys, ids, orders, label, chosen)


def _listed(names: Any) -> list[Hashable]:
    # Not any iterable: a Column of Spark claims to be one.
    return list(names) if isinstance(names, list | tuple) else [names]


def _at_least_one(role: str, names: Names) -> list[Hashable]:
    if not (listed := _listed(names)):
        raise ValueError(f"{role} needs at least one column")
    return listed


def _field(
    schema: types.StructType,
    role: str,
    name: Hashable,
    codec_for: Callable[[types.DataType], Codec | None],
    advice: str = "Cast it to a number, a time or text",
) -> Field:
    if not isinstance(name, str):
        raise TypeError(f"{role} takes the names of columns, not {name!r:.60}")
    if name not in schema.names:
        nearest, listed = nearest_name(name, schema.names), ", ".join(map(repr, schema.names[:20]))
        hint = f"their columns are {listed}" if nearest is None else f"did you mean {nearest!r}?"
        raise ValueError(f"{role} names the column {name!r}, which the events lack: {hint}")
    if schema.names.count(name) > 1:
        raise ValueError(f"the events have several columns named {name!r}")
    position = schema.names.index(name)
    kind = schema.fields[position].dataType
    if (codec := codec_for(kind)) is None:
        raise TypeError(
            f"{role} cannot take the column {name!r}, of type {kind.simpleString():.60}. {advice}"
        )
    return Field(name, position, kind, codec)
