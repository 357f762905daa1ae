"""Keeps from one interpreter to the next what start-up compiles from text.

Importing pytest builds some two hundred methods of data classes and sixty regular expressions.
Each is kept under its text, so none can be stale.
"""

from __future__ import annotations

import collections
import marshal
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATTERNS: Any = getattr(re, "_compiler", None) or getattr(re, "sre_compile")
_sre = PATTERNS._sre


class Memo:
    """In force until `stop`, which comes before any of the project's code."""

    def __init__(self, folder: str) -> None:
        self._file = f"{folder}/{sys.implementation.name}-{sys.hexversion}-{sys.flags.optimize}"
        try:
            with open(self._file, "rb") as file:
                self._kept: dict[Any, Any] = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            self._kept = {}
        self._known = len(self._kept)
        self._compile_pattern, PATTERNS.compile = PATTERNS.compile, self._pattern
        setattr(collections, "eval", lambda text, *scopes: eval(self._code(text, "eval"), *scopes))
        import dataclasses

        setattr(dataclasses, "exec", lambda text, *scopes: exec(self._code(text, "exec"), *scopes))

    def _code(self, text: str, mode: str) -> Any:
        if text not in self._kept:
            self._kept[text] = compile(text, "<string>", mode, dont_inherit=True)
        return self._kept[text]

    def _pattern(self, text: Any, flags: int = 0) -> Any:
        if type(text) is not str:
            return self._compile_pattern(text, flags)
        key = text, int(flags)
        if key not in self._kept:
            make, _sre.compile = _sre.compile, lambda *parts: parts
            try:
                _, mode, program, *groups = self._compile_pattern(text, flags)
            finally:
                _sre.compile = make
            self._kept[key] = (int(mode), list(map(int, program)), *groups)
        return _sre.compile(text, *self._kept[key])

    def stop(self) -> None:
        PATTERNS.compile = self._compile_pattern
        del collections.__dict__["eval"], sys.modules["dataclasses"].__dict__["exec"]
        if len(self._kept) > self._known and self._known < 5000:
            try:
                with open(f"{self._file}.new", "wb") as file:
                    marshal.dump(self._kept, file)
                os.replace(f"{self._file}.new", self._file)
            except OSError:
                pass
