"""Finds what imports left behind that a forked child would lose or share."""

from __future__ import annotations

import os
import random
import signal
import stat
import sys
import warnings
from os import waitid
from typing import Any

from _reprise_arm import names_in

# What pytest and pytest-randomly keep in the cache for later sessions.
HOUSEKEEPING = {"cache", "random_seed", "randomly_seed"}


def _open_files() -> dict[tuple[int, int], str]:
    files = {}
    for fd in os.listdir("/proc/self/fd"):
        try:
            info = os.fstat(int(fd))
        except OSError:  # The descriptor of the listing itself.
            continue
        if not stat.S_ISCHR(info.st_mode):
            files[info.st_dev, info.st_ino] = fd
    return files


def _has_threads() -> bool:
    """Libraries such as OpenBLAS stop their threads around a fork, so try one."""
    if len(os.listdir("/proc/self/task")) == 1:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        state, pid = random.getstate(), os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    random.setstate(state)
    return len(os.listdir("/proc/self/task")) > 1


def has_children() -> bool:
    try:
        waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _shares_memory() -> bool:
    with open("/proc/self/maps", "rb") as maps:
        return b" rw-s " in maps.read()


def _wrote_to_cache() -> bool:
    cache = os.environ["REPRISE_CACHE"] + "/pytest"
    return bool({*names_in(f"{cache}/v"), *names_in(f"{cache}/d")} - HOUSEKEEPING)


class Hazards:
    """Make one just before the project's code is first imported."""

    def __init__(self, tree: str) -> None:
        self._files = _open_files()
        self._pid_asked = False
        self._real_getpid = os.getpid

        def getpid() -> int:
            self._pid_asked |= sys._getframe(1).f_code.co_filename.startswith(tree)
            return self._real_getpid()

        self._watcher = os.getpid = getpid

    def stop_watching(self) -> None:
        if os.getpid is self._watcher:
            os.getpid = self._real_getpid

    def find(self) -> str:
        """Why a fork from here would not equal a fresh process; empty if it would."""
        if self._pid_asked:
            return "an import keeps the process id"
        if has_children():
            return "an import starts a process"
        if _has_threads():
            return "an import starts a thread"
        if _open_files().keys() - self._files.keys():
            return "an import leaves a file open"
        if _shares_memory():
            return "an import makes shared memory"
        if _wrote_to_cache():
            return "an import writes files"
        if signal.getitimer(signal.ITIMER_REAL)[0]:
            return "an import sets a timer"
        return ""


class Dice:
    """Seeds `random` for each step of a run, unless the project has seeded it itself."""

    def __init__(self) -> None:
        self._seed = 0
        self._kept: Any = None

    def before_fork(self) -> None:
        # Draws move a position in the table. Only seeding, the first draw or many replace it.
        state, twin = random.getstate(), random.Random(self._seed)
        undrawn = state == twin.getstate()
        twin.random()
        self._kept = None if undrawn or state[1][:-1] == twin.getstate()[1][:-1] else state

    def seed(self, seed: int, *, for_test: bool = False) -> None:
        if self._kept:
            random.setstate(self._kept)
            return
        # Imports get other numbers than the test, though a fresh run has one seed for both.
        self._seed = seed if for_test else seed + (1 << 32)
        random.seed(self._seed)
