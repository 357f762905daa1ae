"""Wall and CPU time, from clocks that a test's patches do not reach."""

from __future__ import annotations

from resource import RUSAGE_CHILDREN, getrusage
from time import CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, clock_gettime
from typing import Any


def clocks(read: Any = clock_gettime) -> tuple[float, float]:
    """In seconds. `read` is an argument so that freezegun does not find it."""
    children = getrusage(RUSAGE_CHILDREN)
    return read(CLOCK_MONOTONIC), read(CLOCK_PROCESS_CPUTIME_ID) + children[0] + children[1]


class Stopwatch:
    def __init__(self) -> None:
        self.wall = self.cpu = 0.0
        self.running = False

    def start(self) -> None:
        self.running = True
        self._started = clocks()

    def stop(self) -> None:
        wall, cpu = clocks()
        self.running = False
        self.wall += wall - self._started[0]
        self.cpu += cpu - self._started[1]
