"""Keeps the arm's imports in a Python that a test starts without PYTHONPATH."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import _reprise_imports
from _reprise_arm import SUPPORT

ISOLATING = re.compile(r"-[bBdEIiOPqsuv]*[EI][bBdEIiOPqsuv]*[cm]?")


def _without_isolation(words: list[str]) -> list[str]:
    """Replaces -I and -E, which would also shut out the arm, by the rest of what they do."""
    for place, word in enumerate(words[1:], 1):
        if ISOLATING.fullmatch(word):
            rest = word.replace("E", "").replace("I", "sP" if sys.version_info >= (3, 11) else "s")
            return [*words[:place], *([rest] if rest != "-" else []), *words[place + 1:]]
        takes_program = word[-1:] in "cm" or not word.startswith("-")
        if takes_program and words[place - 1] not in ("-X", "-W"):
            break
    return words


def _is_script(program: str, env: dict[str, str]) -> bool:
    try:
        with open(shutil.which(program, path=env.get("PATH", os.defpath)) or "", "rb") as file:
            start = file.read(500)
    except OSError:
        return False
    return start.startswith(b"#!") and b"python" in start


def _adapt(args: Any, env: Mapping[Any, Any], ours: dict[str, str]) -> tuple[Any, Any] | None:
    """The arguments and environment to use instead, if they must change."""
    single = isinstance(args, (str, bytes, os.PathLike))
    words = [os.fsdecode(word) for word in ([args] if single else args)]
    is_python = os.path.basename(words[0]).startswith("python") and not single
    names = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
    if not (is_python or (single and "python" in words[0])
            or _is_script(words[0].partition(" ")[0] if single else words[0], names)):
        return None
    if is_python and _without_isolation(words) != words:
        args = _without_isolation(words)
        names = {name: value for name, value in names.items() if not name.startswith("PYTHON")}
    path = names.get("PYTHONPATH", "")
    if SUPPORT not in path.split(":"):
        names["PYTHONPATH"] = f"{SUPPORT}:{path}" if path else SUPPORT
    return args, {**ours, **names}


def install(always: bool = False) -> None:
    """Unless `always`, only where such a Python could find another copy of the project."""
    if not (always or (_reprise_imports.arm and _reprise_imports.arm.exposed)):
        return
    ours = {name: value for name, value in os.environ.items() if name.startswith("REPRISE_")}
    execute = getattr(subprocess.Popen, "_execute_child")

    def execute_in_arm(self: Any, args: Any, *rest: Any) -> Any:
        *before, env = rest[:6]
        if isinstance(args, (str, bytes, os.PathLike, list, tuple)) and args:
            args, env = _adapt(args, os.environ if env is None else env, ours) or (args, env)
        return execute(self, args, *before, env, *rest[6:])

    setattr(subprocess.Popen, "_execute_child", execute_in_arm)
