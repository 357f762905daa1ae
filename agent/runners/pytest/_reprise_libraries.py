"""Notes which outside libraries each step imports, and loads those that the slot names ahead.

libraries.h says when that is allowed.
"""

from __future__ import annotations

import os
import sys
import warnings
from _thread import _count as other_threads
from collections.abc import Sequence
from os import stat
from typing import Any

import _reprise_imports
from _reprise_arm import within
from _reprise_clocks import Stopwatch, clocks
from _reprise_hazards import Hazards, has_children

MACHINERY = sys.modules["_frozen_importlib"]
PYTESTS = {b"PYTEST_CURRENT_TEST", b"PYTEST_VERSION"}


def _surroundings() -> object:
    """What an import may depend on, and the project may have changed before it."""
    tree = _reprise_imports.arm.tree if _reprise_imports.arm else ""
    try:
        return ([pair for pair in vars(os.environ)["_data"].items() if pair[0] not in PYTESTS],
                [entry for entry in sys.path if not within(entry, tree)],
                stat(".").st_ino, other_threads(), has_children())
    except Exception:  # A test may have patched or removed anything.
        return object()


def _is_library(name: str) -> bool:
    """Neither the project's code, nor code whose assertions pytest rewrites."""
    arm = _reprise_imports.arm
    for module in (sys.modules.get(name), sys.modules.get(name.partition(".")[0])):
        try:  # Plain attribute access would wake a lazy module.
            spec = object.__getattribute__(module, "__dict__")["__spec__"]
            places = [spec.origin] if spec.origin else list(spec.submodule_search_locations)
        except (AttributeError, KeyError, TypeError):
            continue  # Something has taken the module's place.
        if not arm or type(spec.loader).__name__ == "AssertionRewritingHook" or any(
                within(place, arm.tree) or arm.is_foreign(place) for place in places):
            return False
    return True


class Recorder:
    """Keeps the outermost imports of libraries."""

    def __init__(self) -> None:
        self.watch = Stopwatch()  # The one whose time the imports are part of.
        self._found: list[dict[str, Any]] = []
        self._others = 0  # How many modules were no libraries.
        self._usual = _surroundings()
        self._load = load = getattr(MACHINERY, "_find_and_load")

        def find_and_load(name: str, import_: Any) -> Any:
            if name in sys.modules:
                return load(name, import_)
            before = len(self._found), self._others, _surroundings() == self._usual, clocks()
            module = load(name, import_)
            self._note(name, *before)
            return module

        # Warnings and tracebacks pass over frames of this file.
        find_and_load.__code__ = find_and_load.__code__.replace(
            co_filename=load.__code__.co_filename)
        setattr(MACHINERY, "_find_and_load", find_and_load)

    def _note(self, name: str, first: int, others: int, usual: bool,
              start: tuple[float, float]) -> None:
        wall, cpu = clocks()
        if not _is_library(name):
            self._others += 1
            return
        self._found[first:] = [{
            "name": name, "bound": not usual or others != self._others, "timed": self.watch.running,
            "wall_seconds": wall - start[0], "cpu_seconds": cpu - start[1]}]
        if usual:  # What a library changes, it changes anywhere.
            self._usual = _surroundings()

    def take(self) -> list[dict[str, Any]]:
        found, self._found = self._found, []
        return found

    def end_step(self) -> list[dict[str, Any]]:
        """What a step imported. Later steps start from the surroundings that it leaves."""
        before, self._usual = self._usual, _surroundings()
        return self.take() + ([] if before == self._usual else [{"bound": True}])

    def load(self, names: Sequence[str]) -> bool:
        """False if the imports did not go as plainly as when they were noted."""
        if not names:
            return True
        others = self._others
        try:
            with warnings.catch_warnings(record=True):
                for name in names:
                    __import__(name)
        except BaseException:
            return False
        self.end_step()
        return others == self._others

    def stop(self) -> None:
        setattr(MACHINERY, "_find_and_load", self._load)


def load_for_all_arms(names: Sequence[str]) -> bool:
    """False also if a library asked for something that is different in each arm."""
    tree, scratch = os.environ["REPRISE_TREE"], os.path.dirname(os.environ["REPRISE_CACHE"])
    environment: Any = type(os.environ)
    variable, getcwd, path = environment.__getitem__, os.getcwd, sys.path[:]
    asked = []

    def noted(value: Any) -> Any:
        if tree in str(value) or scratch in str(value):
            asked.append(value)
        return value

    hazards = Hazards(tree)
    recorder = Recorder()
    sys.path[:] = [entry for entry in path if not within(entry, tree)]
    environment.__getitem__ = lambda self, name: noted(variable(self, name))
    os.getcwd = lambda: str(noted(getcwd()))
    try:
        loaded = recorder.load(names)
    finally:
        environment.__getitem__, os.getcwd, sys.path[:] = variable, getcwd, path
        recorder.stop()
        hazards.stop_watching()
    return loaded and not asked and not hazards.find()
