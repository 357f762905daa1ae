"""Wall time, CPU time and memory, from sources that a test's patches do not reach."""

from __future__ import annotations

from os import wait4
from sys import modules
from time import CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, clock_gettime
from typing import Any

from _reprise_imports import Unseen

with Unseen():  # pytest leaves the name free for a project's module.
    import resource
    from resource import RUSAGE_CHILDREN, getrusage


def reap(pid: int) -> tuple[int, int]:
    """A child's wait status and peak memory in bytes."""
    # wait4 imports the module by its name.
    own, modules["resource"] = modules.get("resource"), resource
    _, status, usage = wait4(pid, 0)
    if own:
        modules["resource"] = own
    else:
        del modules["resource"]
    return status, usage.ru_maxrss * 1024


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
