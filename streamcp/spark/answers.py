"""Answers as Python hands them to Spark, and as the user gets them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, functions

from streamcp._numerics.arrays import Floats
from streamcp.spark.columns import Columns, Field
from streamcp.spark.rounds import Answer
from streamcp.uncertainty.batch import column_names

ERROR = "error"


class AnswerTable:
    """The key and the id travel as text, and all columns under their positions.

    Attributes:
        schema: that of `to_pandas`, in Spark's DDL.
    """

    def __init__(self, columns: Columns, quantiles: Floats) -> None:
        self._fields, self._numbers = [*columns.key, *columns.id], column_names(quantiles)
        check_names(self._fields, "key or id", [*self._numbers, ERROR])
        kinds = ["string"] * len(self._fields) + ["double"] * len(self._numbers) + ["string"]
        self._names = pd.Index([f"_{n}" for n in range(len(kinds))])
        self.schema = ", ".join(map(" ".join, zip(self._names, kinds, strict=True)))

    def to_pandas(self, key: Sequence[Any], answers: list[Answer]) -> Any:
        """One block of objects: Spark joins a frame for each key, and pads them with None."""
        n_key = len(key)
        n_fields = len(self._fields)
        cells = np.empty((len(answers), len(self._names)), object)
        if answers:
            ids, values, errors = zip(*answers, strict=True)
            blank = [None] * len(self._numbers)
            cells[:, :n_key] = [text if isinstance(text, str) else None for text in key]
            for n, column in enumerate(zip(*ids, strict=True), n_key):
                cells[:, n] = [None if value is None else str(value) for value in column]
            cells[:, n_fields:-1] = [numbers or blank for numbers in values]
            cells[:, -1] = errors
        return pd.DataFrame(cells, columns=self._names, dtype=object, copy=False)

    def named(self, answers: DataFrame) -> DataFrame:
        return with_names(answers, self._fields, [*self._numbers, ERROR])


def check_names(fields: list[Field], role: str, ours: list[str]) -> None:
    """No two columns of the answers may have one name."""
    for name in ours:
        if ours.count(name) > 1:
            raise ValueError(f"quantiles holds a level twice: {name.removeprefix('q')}")
    for field in fields:
        if field.name.lower() in ours:  # Spark ignores the case of names.
            raise ValueError(
                f"the answers have a column {field.name.lower()!r} of their own, so rename "
                f"the {role} {field.name!r}"
            )


def with_names(answers: DataFrame, fields: list[Field], others: list[str]) -> DataFrame:
    """From columns under their positions: the fields as they were, each once, and the others."""
    labels = {field.name: field.restored(f"_{n}") for n, field in enumerate(fields)}
    rest = [functions.col(f"_{n}").alias(name) for n, name in enumerate(others, len(fields))]
    return answers.select(*labels.values(), *rest)
