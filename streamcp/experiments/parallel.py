"""Many independent tasks: in this process, on local cores, or on a Dask cluster."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")
Progress = Callable[[int, int], object]


def run_tasks(
    tasks: Sequence[Callable[[], Result]],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """The tasks' results, in the tasks' order. `progress` is told (done, in all) after each."""
    import joblib

    if jobs == 0:
        raise ValueError("the number of jobs is at least 1, or -1 for every core")
    results = []
    with _backend(scheduler):
        parallel = joblib.Parallel(n_jobs=-1 if scheduler else jobs, return_as="generator")
        for result in parallel(joblib.delayed(operator.call)(task) for task in tasks):
            results.append(result)
            if progress:
                progress(len(results), len(tasks))
    return results


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: install streamcp's `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=10)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {scheduler}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
