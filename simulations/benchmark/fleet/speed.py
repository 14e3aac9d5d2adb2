"""Events a second on Spark, for one core and for all, beside the same models in one process."""

import os
from collections.abc import Iterator, Sequence

from fleet.contenders import Run, apart, check_agreement
from fleet.events import N_EVENTS
from fleet.runs import Job, on_spark, plain

N_KEYS = (100, 1000, 10_000)
QUANTILES = (0.1, 0.9)
LEAST_KEYS_TIMED = 1000  # A smaller fleet gets several micro-batches.


def table(sizes: Sequence[int] = N_KEYS) -> Iterator[list[str]]:
    cores = sorted({1, len(os.sched_getaffinity(0))})
    shapes = [(n, N_EVENTS, quantiles) for n in sizes for quantiles in (QUANTILES, ())]
    jobs = [
        Job(n_keys, max(1, LEAST_KEYS_TIMED // n_keys), n_events, quantiles)
        for n_keys, n_events, quantiles in [*shapes, (min(max(sizes), 1000), 2, QUANTILES)]
    ]
    # The largest first, so that Java has done its compiling when the short ones are timed.
    jobs.sort(key=lambda job: -job.n_keys)
    alone = [apart(plain, job) for job in jobs]
    on_cores = [apart(on_spark, jobs, n) for n in cores]
    yield [
        *("Events a key", "Quantiles", "Keys", "Plain process"),
        *(f"Spark, {n} core{'s' * (n > 1)}" for n in cores),
        *("Time on 1 core over plain", "The same in processor time"),
        *("A key: plain", "A key: Spark's Python", "A key: Java"),
    ]
    results = zip(jobs, alone, *on_cores, strict=True)
    for job, *runs in sorted(
        results, key=lambda r: (-r[0].n_events, not r[0].quantiles, r[0].n_keys)
    ):
        yield _row(job, runs)


def _row(job: Job, runs: list[Run]) -> list[str]:
    check_agreement(runs)
    n_turns, (alone, one, *_) = job.n_keys * job.n_batches, runs
    parts = alone.processor, one.processor - one.java, one.java
    return [
        *(f"{job.n_events}", f"{len(job.quantiles)}", f"{job.n_keys:,}"),
        *(f"{n_turns * job.n_events / run.wall:,.0f}" for run in runs),
        *(f"{one.wall / alone.wall:.1f}", f"{one.processor / alone.processor:.1f}"),
        *(f"{1e3 * seconds / n_turns:.1f} ms" for seconds in parts),
    ]
