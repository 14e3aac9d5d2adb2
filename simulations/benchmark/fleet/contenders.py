"""Each contender in a process of its own, and its time. Holding one to a core needs Linux."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any

import psutil


@dataclass
class Run:
    """Seconds on the clock, of the processors and, of those, in Java.

    The answers are compared by `checksum`.
    """

    wall: float = 0.0
    processor: float = 0.0
    java: float = 0.0
    checksum: float = 0.0

    @contextmanager
    def timing_this_process(self) -> Iterator[None]:
        wall, processor = time.perf_counter(), time.process_time()
        yield
        self.wall += time.perf_counter() - wall
        self.processor += time.process_time() - processor

    @contextmanager
    def timing_spark(self) -> Iterator[None]:
        (processor, java), wall = _spark_seconds(), time.perf_counter()
        yield
        self.wall += time.perf_counter() - wall
        processor_after, java_after = _spark_seconds()
        self.processor += processor_after - processor
        self.java += java_after - java


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def held_session(cores: int, settings: dict[str, str]) -> Any:
    """This process, Java and Spark's workers are held to that many cores from now on."""
    from streamcp.spark import local_session

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
    return local_session(cores, settings | {"spark.log.level": "ERROR"})


def check_agreement(runs: list[Run]) -> None:
    if len({run.checksum for run in runs}) > 1:
        raise RuntimeError(f"the contenders' answers differ: {runs}")


def _spark_seconds() -> tuple[float, float]:
    """Of Java and Spark's workers, and of Java alone, with their children that have ended."""
    total = java = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Hadoop runs a command for each file that it writes.
            seconds, is_java = sum(child.cpu_times()[:4]), child.name() == "java"
            total, java = total + seconds, java + seconds * is_java
    return total, java
