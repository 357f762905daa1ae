"""Starts one interpreter for a round, imports pytest, and forks for each arm.

The arguments are one group an arm: the descriptors of its channel, stdout and stderr.
For a fresh run, which forks nothing, the one argument is the descriptor of its channel.
"""

from __future__ import annotations

import gc
import os
import runpy
import sys

import _reprise_imports
from _reprise_arm import names_in, within
from _reprise_memo import remember_compiling, remember_modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NO_PYTEST = 97
# What pytest itself loads before it runs a test.
PRELOADED = ("importlib.metadata", "faulthandler", "pdb", "encodings.ascii")


def import_pytest() -> None:
    try:
        import pytest
    except ModuleNotFoundError as error:
        if error.name != "pytest":
            raise
        print("it has no pytest", file=sys.stderr)
        sys.exit(NO_PYTEST)
    if sys.version_info < (3, 9) or pytest.__version__[:2] in ("3.", "4.", "5.", "6."):
        print(f"it is Python {sys.version.split()[0]} with pytest {pytest.__version__},",
              "and reprise needs at least Python 3.9 and pytest 7", file=sys.stderr)
        sys.exit(NO_PYTEST)
    from _pytest.config import default_plugins

    for name in (*PRELOADED, *(f"_pytest.{plugin}" for plugin in default_plugins)):
        try:
            __import__(name)
        except ImportError:
            pass


def show_frozen_objects() -> None:
    """Freezing spares forks their page faults, but would hide objects from a test for leaks."""
    get_objects, get_referrers = gc.get_objects, gc.get_referrers

    def objects(generation: int | None = None) -> list[Any]:
        gc.unfreeze()
        return get_objects(generation)

    def referrers(*targets: Any) -> list[Any]:
        gc.unfreeze()
        found = get_referrers(*targets)
        return [it for it in found if it is not targets]

    vars(gc).update(get_objects=objects, get_referrers=referrers)


def configure_ahead() -> None:
    """Registers pytest's own plugins once, for all sessions that leave none out."""
    import platform
    from contextlib import suppress
    from pathlib import Path

    from _pytest import config

    # For the header of a session. Both are slow to find out.
    platform.python_version()
    pluggy = sys.modules["pluggy"]
    with _reprise_imports.Unseen(), suppress(ImportError):
        setattr(pluggy, "__version__", pluggy.__version__)
    get_config: Any = config.get_config
    made = get_config([], None)

    def give_made(args: list[str], plugins: Any, **naming: Any) -> Any:
        setattr(config, "get_config", get_config)
        if any("no:" in word for word in args):
            return get_config(args, plugins, **naming)
        made.invocation_params = type(made.invocation_params)(
            args=args, plugins=plugins, dir=Path.cwd())
        return made

    setattr(config, "get_config", give_made)


def fork_arms(arms: list[list[int]]) -> int:
    """Returns, in one process an arm, that arm's channel."""
    mine = next((arm for arm in arms[:-1] if os.fork() == 0), arms[-1])
    channel, out, err = mine
    os.dup2(out, 1)
    os.dup2(err, 2)
    for fd in {fd for arm in arms for fd in arm} - {channel}:
        os.close(fd)
    return channel


def enter(directory: str, environment: list[str]) -> str:
    """Moves into an arm. Returns why it needs an interpreter of its own, if it does."""
    import tempfile

    os.chdir(directory)
    os.environ.clear()
    os.environ.update(entry.partition("=")[::2] for entry in environment)
    tempfile.tempdir = None
    _reprise_imports.activate()
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, directory)
    for folder in sys.path:
        if within(folder, os.environ["REPRISE_TREE"]):
            for name in names_in(folder):
                is_module = name.endswith(".py") or os.path.exists(f"{folder}/{name}/__init__.py")
                if is_module and name.removesuffix(".py") in sys.modules.keys() - {"__main__"}:
                    return f"pytest itself imports {name}"
    return ""


def ignore_settings_above_the_tree() -> None:
    """pytest searches upward for its settings, and would find those of the agent's owner."""
    from pathlib import Path

    from _pytest import config

    determine_setup, is_file = getattr(config, "determine_setup"), Path.is_file

    def is_file_in_tree(path: Path, **options: Any) -> bool:
        inside = within(str(path), os.environ["REPRISE_TREE"])
        return inside and is_file(path, **options)

    def determine_setup_in_tree(*args: Any, **options: Any) -> Any:
        setattr(Path, "is_file", is_file_in_tree)
        try:
            return determine_setup(*args, **options)
        finally:
            setattr(Path, "is_file", is_file)

    setattr(config, "determine_setup", determine_setup_in_tree)


def main() -> None:
    gc.disable()
    show_frozen_objects()
    folder = os.environ.pop("REPRISE_MEMO")
    modules = remember_modules(folder)
    memo = remember_compiling(folder)
    import_pytest()
    import _reprise_plugin
    from _reprise_channel import Channel, leave, text_of
    from _reprise_libraries import Recorder, load_for_all_arms

    modules.stop()
    del modules
    ignore_settings_above_the_tree()
    if sys.argv[1].isdigit():
        channel = Channel(int(sys.argv[1]))
        request = channel.receive() or leave()
    else:
        libraries, own = (os.environ.pop(f"REPRISE_{it}").split() for it in ("LIBRARIES", "OWN"))
        spoiled = bool(libraries) and not load_for_all_arms(libraries, own)
        configure_ahead()
        _reprise_imports.check()
        gc.freeze()
        channel = Channel(fork_arms([list(map(int, arm.split(","))) for arm in sys.argv[1:]]))
        request = channel.receive() or leave()
        hazard = enter(text_of(request["directory"]), list(map(text_of, request["environment"])))
        channel.send("READY", pid=channel.pid, hazard=hazard, spoiled=spoiled)
        request = channel.serve() or leave()

    _reprise_plugin.assignment += channel, request, memo, Recorder()
    sys.argv[1:] = map(text_of, request["arguments"])
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        leave(end.code if isinstance(end.code, int) else 1)


if __name__ == "__main__":
    main()
