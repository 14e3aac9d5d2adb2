"""What each column of a DataFrame is for, checked before a query starts."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame, functions, types

from streamcp.data.roles import nearest_name
from streamcp.spark.codecs import Codec, feature_codec, label_codec, name_codec, time_codec

Names = str | Sequence[str]
CodecFor = Callable[[types.DataType], Codec | None]

TIMES = (types.TimestampType, types.TimestampNTZType, types.DateType, types.StringType)


class Field(NamedTuple):
    """A column. Spark knows it by its position, since a name may hold dots or backticks."""

    name: str
    position: int
    kind: types.DataType
    codec: Codec

    def written(self) -> Column:
        return self.codec.write(functions.col(f"_{self.position}"))

    def restored(self, returned: str) -> Column:
        """The column as it was, from the one of this name that came back from Python."""
        return self.codec.restore(functions.col(returned)).cast(self.kind).alias(self.name)


class SparkFrame:
    """A user's DataFrame.

    Args:
        rows: what messages call its rows, such as "the events".
    """

    def __init__(self, frame: DataFrame, rows: str) -> None:
        if not isinstance(frame, DataFrame):
            raise TypeError(
                f"{rows} are a DataFrame of Spark, not a {type(frame).__module__}."
                f"{type(frame).__name__}: spark.createDataFrame makes one"
            )
        self.frame, self.rows, self.names = frame, rows, frame.columns

    def numbered(self) -> DataFrame:
        """With the names that fields know, and no metadata.

        Spark would write the nulls of a column whose metadata has a DEFAULT into JSON.
        """
        names = [f"_{n}" for n in range(len(self.names))]
        bare = [functions.col(name).alias(name, metadata={}) for name in names]
        return self.frame.toDF(*names).select(*bare)

    def keys(self, role: str, names: Names, codec_for: CodecFor) -> list[Field]:
        if not (listed := _listed(names)):
            raise ValueError(f"{role} needs at least one column")
        return [self.field(role, name, codec_for) for name in listed]

    def label(self, name: str) -> Field:
        return self.field("target", name, label_codec, "Cast it to a number")

    def field(
        self,
        role: str,
        name: Hashable,
        codec_for: CodecFor,
        advice: str = "Cast it to a number, a time or text",
    ) -> Field:
        if not isinstance(name, str):
            raise TypeError(f"{role} takes the names of columns, not {name!r:.60}")
        if name not in self.names:
            nearest = nearest_name(name, self.names)
            listed = ", ".join(map(repr, self.names[:20]))
            hint = f"did you mean {nearest!r}?" if nearest else f"their columns are {listed}"
            raise ValueError(f"{role} names the column {name!r}, which {self.rows} lack: {hint}")
        if self.names.count(name) > 1:
            raise ValueError(f"{self.rows} have several columns named {name!r}")
        position = self.names.index(name)
        kind = self.frame.schema.fields[position].dataType
        if (codec := codec_for(kind)) is None:
            raise TypeError(
                f"{role} cannot take the column {name!r}, of type {kind.simpleString():.60}. "
                f"{advice}"
            )
        return Field(name, position, kind, codec)


class Columns(NamedTuple):
    key: list[Field]
    id: list[Field]
    order: list[Field]
    target: Field
    features: list[Field]


def choose_columns(
    events: SparkFrame,
    model: Any,
    key: Names,
    id: Names,
    order: Names,
    target: str,
    features: Names | None,
) -> Columns:
    """The features are those given, or else all other columns, and those that the model names."""
    keys, ids, orders = (
        events.keys(role, names, name_codec)
        for role, names in {"key": key, "id": id, "order": order}.items()
    )
    label = events.label(target)
    taken = {field.name for field in (*keys, *ids, *orders)}
    if features is None:
        features = [name for name in events.names if name not in taken and name != target]
    roles = dict.fromkeys(_listed(features), "features") | model.roles.by_feature
    if target in taken or target in roles:
        raise ValueError(
            f"the target {target!r} cannot also be a key, an id, an order or a feature"
        )
    advice = "Cast it, drop it, or list the others in features="
    chosen = [
        events.field(role, name, time_codec if role == "time" else feature_codec, advice)
        for name, role in roles.items()
    ]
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
