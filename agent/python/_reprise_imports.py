"""Makes Python import the project's code from the arm's tree, and checks that it did.

Every Python process of a run loads this, so it imports only what start-up already has.
The slot describes the arm in the environment:

  REPRISE_TREE     the arm's worktree
  REPRISE_ORIGINS  other checkouts of the project, which an install may point at
  REPRISE_ROOTS    lines of: folder, distribution, "1" if it counts only where installed
  REPRISE_BUILT    the folder in which `build` ran for this tree, if any
  REPRISE_CACHE    the run's cache folder; a file `reprise-alarm` there voids the sweep
"""

from __future__ import annotations

import atexit
import os
import sys
from itertools import takewhile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

SITE_FOLDERS = ("site-packages", "dist-packages")
VERSION_MODULES = ("_version", "version", "__version__", "_scm_version")
HARMLESS_FINDERS = ("_frozen_importlib", "_distutils_hack", "_virtualenv", __name__)


def within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def normalized(distribution: str) -> str:
    return distribution.lower().replace("-", "_").replace(".", "_")


class Arm:
    """Where one arm's code is, and which other places must not stand in for it."""

    def __init__(self, path: Sequence[str], former_tree: str | None) -> None:
        self.tree = os.environ["REPRISE_TREE"]
        self.built = os.environ.get("REPRISE_BUILT", "")
        self.alarm_file = os.environ["REPRISE_CACHE"] + "/reprise-alarm"
        self.origins = [*os.environ["REPRISE_ORIGINS"].splitlines(), *filter(None, [former_tree])]
        self.sites = [entry for entry in path if entry.endswith(SITE_FOLDERS)]
        # Folders that hold dependencies, even where they lie inside a checkout.
        self.environments = [sys.prefix, sys.base_prefix, os.path.dirname(__file__), *self.sites]
        self.environments += [entry for entry in path if self._holds_dependencies(entry)]
        self.copies: set[str] = set()  # What an install of the project put in a site folder.
        self.roots = self._find_roots()
        self.path = [self.counterpart(entry) or entry for entry in path]
        # Whether a Python that ignores PYTHONPATH could find the project.
        self.exposed = bool(self.copies) or self.path != list(path)
        first_site = self.path.index(self.sites[0]) if self.sites else len(self.path)
        ahead = self.path[:first_site]
        self.path[first_site:first_site] = [root for root in self.roots if root not in ahead]

    def _holds_dependencies(self, entry: str) -> bool:
        return any(within(entry, origin) and entry != origin for origin in self.origins) and any(
            name.endswith(".dist-info") for name in names_in(entry)
        )

    def _find_roots(self) -> list[str]:
        lines = [line.split("\t") for line in os.environ["REPRISE_ROOTS"].splitlines()]
        installed = {name: site for site in reversed(self.sites) for name in names_in(site)}
        records = {
            normalized(name.partition("-")[0]): f"{site}/{name}"
            for name, site in installed.items()
            if name.endswith((".dist-info", ".egg-info"))
        }
        roots = []
        for folder, distribution, if_installed in lines:
            root = os.path.normpath(f"{self.tree}/{folder}")
            record = records.get(normalized(distribution))
            copies = self._recorded(record) if record else set()
            if not record and not (if_installed and distribution):
                copies = {
                    f"{installed[name]}/{name}"
                    for name in installed.keys() & names_in(root)
                    if os.path.exists(f"{root}/{name}/__init__.py") or name.endswith(".py")
                }
            self.copies |= copies
            if record or copies or not if_installed:
                roots.append(root)
        return roots

    @staticmethod
    def _recorded(record: str) -> set[str]:
        """The modules that an install put beside its `record`, and the record itself."""
        site, found = os.path.dirname(record), {record}
        if os.path.exists(f"{record}/RECORD"):
            with open(f"{record}/RECORD", errors="replace") as lines:
                names = [line.partition(",")[0] for line in lines]
            found |= {
                f"{site}/{name}"
                for name in names
                if name.endswith(".py") and "editable" not in name and not name.startswith("..")
            }
        return found

    def counterpart(self, path: str) -> str | None:
        """The place in the tree that stands for `path`, if that lies in another checkout."""
        if within(path, self.tree):
            return None
        for origin in self.origins:
            if within(path, origin):
                inner = (folder for folder in self.environments if not within(origin, folder))
                if not any(within(path, folder) for folder in inner):
                    return self.tree + path[len(origin):]
        return None

    def is_foreign(self, file: str) -> bool:
        """Whether `file` is the project's code, but not this arm's."""
        if os.path.basename(file)[:-3] in VERSION_MODULES:
            return False
        if self.built and within(file, self.built):
            return False
        return file in self.copies or self.counterpart(file) is not None

    def alarm(self, message: str) -> None:
        with open(self.alarm_file, "a", errors="backslashreplace") as file:
            file.write(message + "\n")


arm: Arm | None = None
_original_path: list[str] = []
_newest = ""  # The last module that was checked.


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
        if not arm or not path:
            return None
        module = name.rpartition(".")[2]
        for folder in (folder for folder in path if within(folder, arm.tree)):
            places = [f"{origin}{folder[len(arm.tree):]}/{module}" for origin in arm.origins]
            places += [f"{site}/{name.replace('.', '/')}" for site in arm.sites]
            for spec in filter(None, (_spec_at(name, place) for place in places)):
                file = spec.origin or ""
                if module in VERSION_MODULES or (arm.built and within(file, arm.built)):
                    return spec
                if file.endswith(".so") and not arm.built:
                    arm.alarm(f"{name} is compiled, and {file} was not built from this tree")
        return None


def check() -> None:
    """Raises the alarm for each new module that came from the wrong place."""
    global _newest
    if not arm:
        return
    # From the newest back: in a forked child, each name that is touched costs a page.
    names = list(takewhile(lambda name: name is not _newest, reversed(sys.modules)))
    _newest = names[0] if names else _newest
    for name in names:
        try:  # Plain attribute access would wake a lazy module.
            file = object.__getattribute__(sys.modules[name], "__dict__")["__file__"]
        except (AttributeError, KeyError):
            continue
        if isinstance(file, str) and arm.is_foreign(file):
            arm.alarm(f"{name} was imported from {file}")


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
    sys.path[:] = arm.path
