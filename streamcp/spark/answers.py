"""Answers as Python hands them to Spark, and as the user gets them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, functions

from streamcp._numerics.arrays import Floats
from streamcp.spark.columns import Columns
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
        if len(set(self._numbers)) < len(self._numbers):
            raise ValueError(f"quantiles holds a level twice: {quantiles.tolist()}")
        for field in self._fields:
            if field.name.lower() in (*self._numbers, ERROR):  # Spark ignores the case of names.
                raise ValueError(
                    f"the answers have a column {field.name.lower()!r} of their own, so rename "
                    f"the key or id {field.name!r}"
                )
        kinds = ["string"] * len(self._fields) + ["double"] * len(self._numbers) + ["string"]
        self._names = pd.Index([f"_{n}" for n in range(len(kinds))])
        self.schema = ", ".join(map(" ".join, zip(self._names, kinds, strict=True)))

    def to_pandas(self, key: Sequence[Any], answers: list[Answer]) -> Any:
        """One block of objects: Spark joins a frame for each key, and pads them with None."""
        n_key, n_fields = len(key), len(self._fields)
        cells = np.empty((len(answers), len(self._names)), object)
        if answers:
            ids, values, errors = zip(*answers, strict=True)
            blank = [None] * len(self._numbers)
            cells[:, :n_key] = [text if isinstance(text, str) else None for text in key]
            for n, column in enumerate(zip(*ids, strict=True), n_key):
                cells[:, n] = [None if value is None else str(value) for value in column]
            cells[:, n_fields:-1], cells[:, -1] = [numbers or blank for numbers in values], errors
        return pd.DataFrame(cells, columns=self._names, dtype=object, copy=False)

    def named(self, answers: DataFrame) -> DataFrame:
        """With the user's names and types. A column of both the key and the id comes once."""
        n, names = len(self._fields), self._names
        labels = {f.name: f.restored(name) for f, name in zip(self._fields, names[:n], strict=True)}
        others = zip(names[n:], [*self._numbers, ERROR], strict=True)
        return answers.select(*labels.values(), *(functions.col(a).alias(b) for a, b in others))
