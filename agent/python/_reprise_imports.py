"""Makes Python import the project's code from the arm's tree, and checks that it did."""

from __future__ import annotations

import atexit
import os
import sys
from itertools import takewhile

from _reprise_arm import VERSION_MODULES, Arm, within

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

HARMLESS_FINDERS = ("_frozen_importlib", "_distutils_hack", "_virtualenv", __name__)

arm: Arm | None = None
_original_path: list[str] = []
_newest = ""  # The last module that was checked.
# Any attribute, even `__dict__`, may wake a lazy module.
contents_of = vars(type(sys))["__dict__"].__get__


def _spec_at(name: str, stem: str) -> ModuleSpec | None:
    """Finds the module or package at `stem`, a path with no suffix."""
    from importlib.machinery import PathFinder
    from importlib.util import spec_from_file_location

    folder, base = os.path.split(stem)
    spec = PathFinder.find_spec(base, [folder])
    return spec_from_file_location(name, spec.origin) if spec and spec.origin else None


class Redirect:
    """Wraps the import hook of an editable install, and sends what it finds to the tree."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
        moved = arm.counterpart(spec.origin) if arm and spec and spec.origin else None
        if not moved:
            return spec
        folder, file = os.path.split(moved)
        module = file.partition(".")[0]
        return _spec_at(name, folder if module == "__init__" else f"{folder}/{module}")


class Generated:
    """The last finder: for what an install made, and the tree therefore lacks."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not arm:
            return None
        module = name.rpartition(".")[2]
        for folder in (folder for folder in path or sys.path if within(str(folder), arm.tree)):
            places = [f"{origin}{str(folder)[len(arm.tree):]}/{module}" for origin in arm.origins]
            places += [f"{site}/{name.replace('.', '/')}" for site in arm.sites if path]
            for spec in filter(None, (_spec_at(name, place) for place in places)):
                file = spec.origin or ""
                if (path and module in VERSION_MODULES) or (arm.built and within(file, arm.built)):
                    return spec
                if file.endswith(".so") and not arm.built:
                    arm.alarm(name, file)
        return None


class Unseen:
    """What is imported within comes from outside the tree, and is then forgotten."""

    def __enter__(self) -> None:
        self._path, self._known = sys.path[:], set(sys.modules)
        sys.path[:] = [it for it in sys.path if it and not (arm and within(it, arm.tree))]

    def __exit__(self, *error: object) -> None:
        sys.path[:] = self._path
        for name in sys.modules.keys() - self._known:
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            if parent in self._known:
                contents_of(sys.modules[parent]).pop(child, None)


def check() -> None:
    """Raises the alarm for each new module that came from the wrong place."""
    global _newest
    if not arm:
        return
    # From the newest back: in a forked child, each name that is touched costs a page.
    names = list(takewhile(lambda name: name is not _newest, reversed(sys.modules)))
    _newest = names[0] if names else _newest
    for name in names:
        try:
            file = contents_of(sys.modules[name])["__file__"]
        except (KeyError, TypeError):
            continue
        if isinstance(file, str) and arm.is_foreign(file):
            arm.alarm(name, file)


def activate() -> None:
    """Points this process at the arm that the environment describes. It may be called again."""
    global arm
    if "REPRISE_TREE" not in os.environ:
        return
    if not arm:
        _original_path[:] = sys.path
        for place, finder in enumerate(sys.meta_path):
            if hasattr(finder, "find_spec") and not finder.__module__.startswith(HARMLESS_FINDERS):
                sys.meta_path[place] = Redirect(finder)
        sys.meta_path.append(Generated)
        atexit.register(check)
    arm = Arm(_original_path, arm.tree if arm else None)
    arm.exposed |= any(isinstance(finder, Redirect) for finder in sys.meta_path)
    arm.move_mappings()
    sys.path[:] = arm.path
