"""Keeps from one interpreter to the next what every start finds and compiles in the same way."""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location

from _reprise_arm import names_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_ENTRIES = 5000


def _stamp(file: str) -> tuple[int, ...] | None:
    """With the folder's time, since a new package or extension there would go first."""
    try:
        info, folder = os.stat(file), os.stat(file.rpartition("/")[0])
    except OSError:
        return None
    return info.st_size, info.st_mtime_ns, info.st_ctime_ns, folder.st_mtime_ns


class Memo:
    """A dictionary in a file. What uses it puts everything back before the project's code runs."""

    def __init__(self, folder: str, name: str, conditions: Any = None) -> None:
        """All is forgotten when `conditions` change."""
        self._file = f"{folder}/{name}"
        self._conditions = sys.version, sys.flags.optimize, conditions
        self.undo: list[Callable[[], object]] = []
        self._changed = False
        try:
            with open(self._file, "rb") as file:
                conditions, kept = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            conditions, kept = None, {}
        self.kept: dict[Any, Any] = kept if conditions == self._conditions else {}

    def keep(self, key: Any, value: Any) -> None:
        self.kept[key] = value
        self._changed = len(self.kept) < MOST_ENTRIES

    def patch(self, owner: Any, name: str, replacement: Any) -> None:
        original = vars(owner).get(name)
        self.undo.append(
            lambda: setattr(owner, name, original) if original else delattr(owner, name))
        setattr(owner, name, replacement)

    def stop(self) -> None:
        while self.undo:
            self.undo.pop()()
        try:
            if self._changed:
                with open(f"{self._file}.{os.getpid()}", "wb") as file:
                    marshal.dump((self._conditions, self.kept), file)
                os.replace(file.name, self._file)
        except OSError:
            pass


def remember_modules(folder: str) -> Memo:
    """Where each module is, and its code, for as long as its file and the path are unchanged."""
    memo = Memo(folder, "modules", [(entry, names_in(entry or ".")) for entry in sys.path])
    get_code = SourceFileLoader.get_code
    current: dict[str, Any] = {}

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
            file, stamp, code = memo.kept.get(name) or ("", 0, None)
            if not file or _stamp(file) != stamp or (path and not file.startswith(tuple(path))):
                return None
            current[file] = code
            return spec_from_file_location(name, file, loader=SourceFileLoader(name, file))

    def get_known(loader: Any, name: str) -> Any:
        if loader.path not in current:
            stamp = _stamp(loader.path)
            current[loader.path] = get_code(loader, name)
            memo.keep(name, (loader.path, stamp, current[loader.path]))
        return current[loader.path]

    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder)
    memo.undo.append(lambda: sys.meta_path.remove(Finder))
    memo.patch(SourceFileLoader, "get_code", get_known)
    return memo


def remember_compiling(folder: str) -> Memo:
    """Regular expressions, and the methods of data classes and named tuples, by their text."""
    import collections
    import re

    memo = Memo(folder, "compiled")
    patterns: Any = getattr(re, "_compiler", None) or getattr(re, "sre_compile")
    compile_pattern, _sre = patterns.compile, patterns._sre

    def code(text: str, mode: str) -> Any:
        if text not in memo.kept:
            memo.keep(text, compile(text, "<string>", mode, dont_inherit=True))
        return memo.kept[text]

    def pattern(text: Any, flags: int = 0) -> Any:
        if type(text) is not str:
            return compile_pattern(text, flags)
        key = text, int(flags)
        if key not in memo.kept:
            make, _sre.compile = _sre.compile, lambda *parts: parts
            try:
                _, mode, program, *groups = compile_pattern(text, flags)
            finally:
                _sre.compile = make
            memo.keep(key, (int(mode), list(map(int, program)), *groups))
        return _sre.compile(text, *memo.kept[key])

    memo.patch(patterns, "compile", pattern)
    memo.patch(collections, "eval", lambda text, *scopes: eval(code(text, "eval"), *scopes))
    import dataclasses

    memo.patch(dataclasses, "exec", lambda text, *scopes: exec(code(text, "exec"), *scopes))
    return memo
