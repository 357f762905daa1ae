"""Where one arm's code is, and which other places must not stand in for it.

Every Python process of a run loads this, so it imports only what start-up already has.
The slot describes the arm in the environment:

  REPRISE_TREE     the arm's worktree
  REPRISE_ORIGINS  other checkouts of the project, which an install may point at
  REPRISE_ROOTS    lines of: folder, distribution, "1" if it counts only where installed
  REPRISE_BUILT    the folder in which `build` ran for this tree, if any
  REPRISE_CACHE    the run's cache folder; a file `reprise-alarm` there voids the sweep
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

SUPPORT = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__)
SITE_FOLDERS = ("site-packages", "dist-packages")
VERSION_MODULES = ("_version", "version", "__version__", "_scm_version")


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
    def __init__(self, path: Sequence[str], former_tree: str | None) -> None:
        self.tree = os.environ["REPRISE_TREE"]
        self.built = os.environ.get("REPRISE_BUILT", "")
        self.alarm_file = os.environ["REPRISE_CACHE"] + "/reprise-alarm"
        self.origins = [*os.environ["REPRISE_ORIGINS"].splitlines(), *filter(None, [former_tree])]
        self._real: dict[str, str] = {}
        self.sites = [entry for entry in path if entry.endswith(SITE_FOLDERS)]
        # Folders that hold dependencies, even where they lie inside a checkout.
        self.environments = [sys.prefix, sys.base_prefix, SUPPORT, *self.sites]
        self.environments += [entry for entry in path if self._holds_dependencies(entry)]
        self.environments += [os.path.realpath(folder) for folder in self.environments]
        self.path = [(self.counterpart(f"{entry}/.") or f"{entry}/.")[:-2] for entry in path]
        moved = self.path != list(path)
        self.copies: set[str] = set()  # What an install of the project put elsewhere.
        self._add_roots()
        # Whether a Python that ignores PYTHONPATH could find the project.
        self.exposed = moved or bool(self.copies)

    def _holds_dependencies(self, entry: str) -> bool:
        return any(within(entry, origin) and entry != origin for origin in self.origins) and any(
            name.endswith(".dist-info") for name in names_in(entry)
        )

    def _add_roots(self) -> None:
        """A root goes ahead of each copy of its code, and where there is none, last."""
        others = [entry for entry in self.path if entry in self.sites or not any(
            within(entry, folder) for folder in (self.tree, SUPPORT, STANDARD_LIBRARY))]
        installed = {name: entry for entry in reversed(others) for name in names_in(entry)}
        records = {
            normalized(name.partition("-")[0]): f"{entry}/{name}"
            for name, entry in installed.items()
            if name.endswith((".dist-info", ".egg-info"))
        }
        for line in os.environ["REPRISE_ROOTS"].splitlines():
            folder, distribution, if_installed = line.split("\t")
            root = os.path.normpath(f"{self.tree}/{folder}")
            record = records.get(normalized(distribution))
            if if_installed and distribution and not record:
                continue
            copies = {
                f"{installed[name]}/{name}"
                for name in installed.keys() & names_in(root)
                if os.path.exists(f"{root}/{name}/__init__.py") or name.endswith(".py")
            }
            holders = {os.path.dirname(copy) for copy in [*copies, *filter(None, [record])]}
            self.copies |= copies | (self._recorded(record) if record else set())
            if holders or not if_installed:
                self.path.insert(min(map(self.path.index, holders), default=len(self.path)), root)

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
                if name.endswith((".py", ".so")) and "editable" not in name
            }
        return found

    def counterpart(self, path: str) -> str | None:
        """The place in the tree that stands for `path`, if that lies in another checkout."""
        folder, name = os.path.split(path)
        if within(path, self.tree) or not folder.startswith("/"):
            return None
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        real = f"{self._real[folder]}/{name}"
        for origin in self.origins:
            if within(real, origin) and not within(real, self.tree):
                inner = (folder for folder in self.environments if not within(origin, folder))
                if not any(within(real, folder) for folder in inner):
                    return self.tree + real[len(origin):]
        return None

    def is_foreign(self, file: str) -> bool:
        """Whether `file` is the project's code, but not this arm's."""
        if os.path.basename(file)[:-3] in VERSION_MODULES:
            return False
        if self.built and within(file, self.built):
            return False
        return file in self.copies or self.counterpart(file) is not None

    def move_mappings(self) -> None:
        """For the import hooks of setuptools, which also serve namespace packages."""
        def moved(path: str) -> str:
            return self.counterpart(path) or path

        for name in [name for name in sys.modules if name.startswith("__editable__")]:
            mapping = getattr(sys.modules[name], "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(sys.modules[name], "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)

    def alarm(self, module: str, file: str) -> None:
        message = f"{module} was imported from {file}"
        if file.endswith(".so"):
            message = f"{module} is compiled, and {file} was not built from this tree"
        with open(self.alarm_file, "a", errors="backslashreplace") as alarms:
            alarms.write(message + "\n")
