"""The same micro-batches through one plain process, and through Spark from Parquet to Parquet."""

import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleet.contenders import Run, held_session
from fleet.events import FEATURES, SCHEMA, grown_model, micro_batch

KEYS_A_PARTITION = 1000
SETTINGS = {
    "spark.sql.streaming.stateStore.providerClass": (
        "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
    ),
    "spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled": "true",
}


@dataclass(frozen=True)
class Job:
    """Micro-batch 0 gives every key its model, with one row, and is not timed."""

    n_keys: int
    n_batches: int
    n_events: int
    quantiles: tuple[float, ...]

    def tables(self) -> Iterator[Any]:
        for number in range(self.n_batches + 1):
            yield micro_batch(self.n_keys, number, self.n_events if number else 2)


def plain(job: Job) -> Run:
    """At its best: rows that are dicts already, a key at a time, and nothing read or saved."""
    first, run, uppers = grown_model(), Run(), []
    models = [first.clone(include_attributes=True) for _ in range(job.n_keys)]
    for number, table in enumerate(job.tables()):
        for key, own in table.groupby("meter"):
            rows = own[FEATURES].to_dict("records")
            events = list(zip(own["row"].tolist(), rows, own["y"].tolist(), strict=True))
            with (run if number else Run()).timing_this_process():
                answers = _play(models[key], events, job.quantiles)
            uppers += [answer[2] for answer in answers]
    run.checksum = math.fsum(uppers)
    return run


def _play(model: Any, events: list[Any], quantiles: tuple[float, ...]) -> list[Any]:
    answers = []
    for id, x, y in events:
        if not math.isnan(y):
            model.learn_one({}, y, id=id)
        elif quantiles:
            p = model.predict_distribution(x, id=id)
            answers.append((p.forecast, p.lower, p.upper, p.quantile(quantiles)))
        else:
            p = model.open_round(x, id=id)
            answers.append((p.forecast, p.lower, p.upper))
    return answers


def on_spark(jobs: list[Job], cores: int) -> list[Run]:
    """It needs a process of its own."""
    spark = held_session(cores, SETTINGS)
    _query(spark, Job(100, 3, 200, (0.5,)), cores)  # Java compiles as it goes.
    runs = [_query(spark, job, cores) for job in jobs]
    spark.stop()
    return runs


def _query(spark: Any, job: Job, cores: int) -> Run:
    from streamcp.spark import forecast_stream

    spark.conf.set("spark.sql.shuffle.partitions", max(cores, job.n_keys // KEYS_A_PARTITION))
    run, roles = Run(), {"key": "meter", "id": "row", "target": "y", "order": "arrival"}
    with tempfile.TemporaryDirectory() as folder:
        (inbox := Path(folder, "events")).mkdir()
        events = spark.readStream.schema(SCHEMA).parquet(str(inbox))
        answers = forecast_stream(
            events, grown_model(), **roles, quantiles=job.quantiles, warm_start=True
        )
        query = answers.writeStream.start(f"{folder}/out", checkpointLocation=f"{folder}/state")
        for number, table in enumerate(job.tables()):
            table.to_parquet(draft := Path(folder, "draft"), row_group_size=100_000)
            with (run if number else Run()).timing_spark():
                draft.rename(inbox / f"{number}.parquet")
                while query.isActive and not Path(folder, f"state/commits/{number}").exists():
                    time.sleep(0.02)
        query.processAllAvailable()
        query.stop()
        run.checksum = math.fsum(
            spark.read.parquet(f"{folder}/out").select("upper").toPandas().upper
        )
    return run
