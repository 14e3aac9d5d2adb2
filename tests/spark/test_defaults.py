"""Tables whose columns have a DEFAULT, which Spark would write into JSON even where it is null."""

import pytest

from streamcp.online import AdaptiveConformalRegressor
from tests.spark.fleet import SCHEMA, ask, collected, fleet, one_process
from tests.spark.requirements import import_or_skip

import_or_skip()

MODEL = AdaptiveConformalRegressor((0, 1))
DEFAULTS = {"string": "'none'", "long": "1", "double": "0.5", "timestamp_ntz": "'2030-01-01'"}
EVENTS = fleet(n_farms=1, n_rows=30)
BAD = [{"farm": "farm 0", "arrival": 1}, {"row": 1, "arrival": 1}]
ERRORS = [
    ("farm 0", None, "the id 'row' is null, NaN or broken text"),
    (None, 1, "the key 'farm' is null, NaN or broken text"),
]


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """Every column has a default, and the labels come with null features."""
    columns = [f"{column} default {DEFAULTS[column.split()[1]]}" for column in SCHEMA.split(", ")]
    folder = tmp_path_factory.mktemp("defaults")
    spark.sql(f"create table defaults ({', '.join(columns)}) using parquet location '{folder}'")
    spark.createDataFrame(EVENTS + BAD, SCHEMA).write.insertInto("defaults")
    yield "defaults"
    spark.sql("drop table defaults")


def test_a_static_table_gives_the_answers_that_it_would_without_them(spark, table):
    events = spark.table(table)
    assert all("CURRENT_DEFAULT" in field.metadata for field in events.schema)
    assert collected(ask(events, MODEL)) == (one_process(EVENTS, MODEL)[0], ERRORS)


def test_so_does_a_stream(spark, table, tmp_path):
    writer = ask(spark.readStream.table(table), MODEL).writeStream.trigger(availableNow=True)
    query = writer.start(f"{tmp_path}/out", checkpointLocation=f"{tmp_path}/checkpoint")
    query.awaitTermination()
    answers = collected(spark.read.parquet(f"{tmp_path}/out"))
    assert answers == (one_process(EVENTS, MODEL)[0], ERRORS)
