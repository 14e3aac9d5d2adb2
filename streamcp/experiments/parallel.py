"""Many independent tasks: in this process, on local cores, or on a Dask cluster."""

import importlib.util
import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")
Progress = Callable[[int, int], object]


def run_tasks(
    tasks: Sequence[Callable[[], Result]],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    patience: float = 10,
) -> list[Result]:
    """The tasks' results, in the tasks' order.

    `progress` is told (done, in all) after each task. `patience` is how many seconds to wait for a
    scheduler, and then for its first worker.
    """
    import joblib

    if jobs == 0:
        raise ValueError("the number of jobs is at least 1, or -1 for every core")
    results = []
    with _backend(scheduler, patience):
        parallel = joblib.Parallel(n_jobs=-1 if scheduler else jobs, return_as="generator")
        for result in parallel(joblib.delayed(operator.call)(task) for task in tasks):
            results.append(result)
            if progress:
                progress(len(results), len(tasks))
    return results


@contextmanager
def _backend(scheduler: str | None, patience: float) -> Iterator[None]:
    if scheduler is None:
        try:
            yield
        except BrokenExecutor:
            raise ValueError(
                "a worker process died, perhaps out of memory: use fewer jobs"
            ) from None
        return
    import joblib

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("a scheduler needs Dask: install streamcp's `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=patience)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {scheduler}") from None
    with client, joblib.parallel_config(backend="dask"):
        _require_worker(client, scheduler, patience)
        try:
            yield
        except KilledWorker:
            raise ValueError(f"a task killed the workers at {scheduler}: see their logs") from None
        except CancelledError:
            raise ValueError(f"the Dask scheduler at {scheduler} dropped the work") from None


def _require_worker(client: "Client", scheduler: str, patience: float) -> None:
    """Ask with a task, since a cluster that adapts starts a worker only when it has one."""
    probe = client.submit(importlib.util.find_spec, "streamcp", pure=False)
    if not client.nthreads():  # Workers that are merely busy are worth the wait.
        try:
            client.wait_for_workers(1, timeout=patience)
        except TimeoutError:
            raise ValueError(
                f"the Dask scheduler at {scheduler} has no worker: start one with "
                f"`dask worker {scheduler}`, or run without a scheduler"
            ) from None
    if not client.submit(bool, probe).result():
        raise ValueError(f"a worker at {scheduler} cannot import streamcp: install it there")
