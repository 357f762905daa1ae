"""Notes which outside libraries each step imports, and loads those that the slot names ahead.

libraries.h says when that is allowed. Within a test, this calls nothing that it may have mocked.
"""

from __future__ import annotations

import os
import re
import sys
import warnings
from _thread import _count as other_threads
from collections.abc import Sequence
from os import stat
from signal import ITIMER_REAL, getitimer
from types import FrameType
from typing import Any

import _reprise_imports
from _reprise_arm import within
from _reprise_clocks import Stopwatch, clocks
from _reprise_hazards import Hazards, has_children

MACHINERY = sys.modules["_frozen_importlib"]
PYTESTS = {b"PYTEST_CURRENT_TEST", b"PYTEST_VERSION"}
CLOCK = re.compile(r"(?i)time|clock|monotonic|perf_counter|deadline|elapsed|\b(utc)?now\b")
RUNNERS = ("_pytest.", "pluggy.", "unittest.case")


def _surroundings() -> object:
    """What an import may depend on, and the project may have changed before it."""
    tree = _reprise_imports.arm.tree if _reprise_imports.arm else ""
    try:
        return ([pair for pair in vars(os.environ)["_data"].items() if pair[0] not in PYTESTS],
                [entry for entry in sys.path if not within(entry, tree)],
                stat(".").st_ino, other_threads(), has_children(), getitimer(ITIMER_REAL)[0] > 0)
    except Exception:  # A test may have patched or removed anything.
        return object()


def _is_library(name: str) -> bool:
    """Neither the project's code, nor code whose assertions pytest rewrites."""
    arm = _reprise_imports.arm
    for module in (sys.modules.get(name), sys.modules.get(name.partition(".")[0])):
        try:
            spec = _reprise_imports.contents_of(module)["__spec__"]
            places = [spec.origin] if spec.origin else list(spec.submodule_search_locations)
        except (AttributeError, KeyError, TypeError):
            continue  # Something has taken the module's place.
        if not arm or type(spec.loader).__name__ == "AssertionRewritingHook" or any(
                within(place, arm.tree) for place in places):
            return False
    return True


def _may_be_timed(frame: FrameType | None) -> bool:
    """Whether a caller within the test uses a clock, so that a quicker import could help it."""
    while frame and not str(frame.f_globals.get("__name__")).startswith(RUNNERS):
        if frame.f_code.co_name != "<module>" and CLOCK.search(" ".join(frame.f_code.co_names)):
            return True
        frame = frame.f_back
    return False


class Recorder:
    """Keeps the outermost imports of libraries."""

    def __init__(self) -> None:
        self.watch = Stopwatch()  # The one whose time the imports are part of.
        self.in_test = False
        self._found: list[dict[str, Any]] = []
        self._own: list[str] = []  # The top-level name of each module that was no library.
        self._sought: set[str] = set()  # Those of all that were asked for.
        self._usual = _surroundings()
        self._load = load = getattr(MACHINERY, "_find_and_load")

        def find_and_load(name: str, import_: Any) -> Any:
            if name in sys.modules:
                return load(name, import_)
            self._sought.add(name.partition(".")[0])
            before = len(self._found), len(self._own), _surroundings() == self._usual, clocks()
            module = load(name, import_)
            self._note(name, *before)
            return module

        # Warnings and tracebacks pass over frames of this file.
        find_and_load.__code__ = find_and_load.__code__.replace(
            co_filename=load.__code__.co_filename)
        setattr(MACHINERY, "_find_and_load", find_and_load)

    def _note(self, name: str, first: int, own: int, usual: bool,
              start: tuple[float, float]) -> None:
        wall, cpu = clocks()
        if not _is_library(name):
            self._own.append(name.partition(".")[0])
            return
        bound = not usual or own != len(self._own)
        self._found[first:] = [{
            "name": name, "bound": bound or (self.in_test and _may_be_timed(sys._getframe(2))),
            "timed": self.watch.running,
            "wall_seconds": wall - start[0], "cpu_seconds": cpu - start[1]}]
        if usual:  # What a library changes, it changes anywhere.
            self._usual = _surroundings()

    def take(self) -> dict[str, Any]:
        """The fields of a reply."""
        found, self._found = self._found, []
        own, self._own = self._own, []
        return {"libraries": found, "own_modules": [*{*own}]}

    def pass_plugins(self) -> None:
        """Their imports are not the session's."""
        self._found.clear()
        self.end_step()

    def end_step(self) -> None:
        """Later imports start from the surroundings as they are now."""
        before, self._usual = self._usual, _surroundings()
        if before != self._usual:
            self._found.append({"bound": True})

    def load(self, names: Sequence[str], own: Sequence[str]) -> bool:
        """False if an import fails, or asks for code that is no library, such as that in `own`."""
        if not names:
            return True
        self._sought.clear()
        try:
            with warnings.catch_warnings(record=True):
                for name in names:
                    __import__(name)
        except BaseException:
            return False
        self.end_step()
        return not self.take()["own_modules"] and self._sought.isdisjoint(own)

    def stop(self) -> None:
        setattr(MACHINERY, "_find_and_load", self._load)


def load_for_all_arms(names: Sequence[str], own: Sequence[str]) -> bool:
    """False also if a library reads or changes something that each arm has for itself."""
    tree, scratch = os.environ["REPRISE_TREE"], os.path.dirname(os.environ["REPRISE_CACHE"])
    environment: Any = type(os.environ)
    variable, getcwd, path = environment.__getitem__, os.getcwd, sys.path[:]
    asked = []

    def noted(value: Any) -> Any:
        if tree in str(value) or scratch in str(value):
            asked.append(value)
        return value

    hazards, recorder, before = Hazards(tree), Recorder(), _surroundings()
    sys.path[:] = [entry for entry in path if not within(entry, tree)]
    environment.__getitem__ = lambda self, name: noted(variable(self, name))
    os.getcwd = lambda: str(noted(getcwd()))
    try:
        loaded = recorder.load(names, own) and _surroundings() == before
    finally:
        environment.__getitem__, os.getcwd, sys.path[:] = variable, getcwd, path
        recorder.stop()
        hazards.stop_watching()
    return loaded and not asked and not hazards.find()
