"""Takes work out of forked runs, where no test can tell. PYTEST_DONT_REWRITE

Each function that a child calls costs it about three page faults, far more than the call itself.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import pytest
from _pytest import main, python

# These write progress that nobody reads, and notes for a later session that never comes.
BYSTANDERS = ("terminalreporter", "lfplugin", "nfplugin")
BYSTANDING = ("pytest_collectreport", "pytest_collection_modifyitems", "pytest_collection_finish",
              "pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish",
              "pytest_sessionfinish")
AFTER_COLLECTING = ("pytest_collection", "pytest_collection_modifyitems", "pytest_deselected",
                    "pytest_collection_finish", "pytest_runtestloop")
SEARCHING = ("pytest_ignore_collect", "pytest_collect_file", "pytest_collect_directory",
             "pytest_pycollect_makemodule", "pytest_make_collect_report", "pytest_collectreport",
             "pytest_collection", "pytest_collectstart")


def dismiss_bystanders(config: Any) -> None:
    bystanders = [config.pluginmanager.get_plugin(name) for name in BYSTANDERS]
    for hook in (getattr(config.hook, name) for name in BYSTANDING):
        for method in hook.get_hookimpls():
            if _is_pytests(method) and any(method.plugin is plugin for plugin in bystanders):
                hook._remove_plugin(method.plugin)


def locate(items: list[Any]) -> None:
    """Each item keeps the answer, which would cost a child a tenth of its time."""
    for item in items:
        if type(item) is pytest.Function:
            item.location


@contextmanager
def neighbours_hidden(config: Any, file: str) -> Generator[None, None, None]:
    """From version 8, pytest makes a node for every file of each folder on the way to one."""
    scandir: Any = getattr(main, "scandir", None)
    modules = (main, python) if scandir and not is_watched(config, SEARCHING) else ()

    def on_the_way(folder: Any, *order: Any) -> list[Any]:
        return [it for it in scandir(folder, *order) if f"{file}/".startswith(f"{it.path}/")]

    for module in modules:
        setattr(module, "scandir", on_the_way)
    try:
        yield
    finally:
        for module in modules:
            setattr(module, "scandir", scandir)


def is_watched(config: Any, hooks: tuple[str, ...]) -> bool:
    """Whether a plugin or conftest file has one of these hooks, and so could tell a shortcut."""
    return not all(_is_pytests(method) or method.plugin_name == "reprise"
                   for name in hooks if hasattr(config.hook, name)
                   for method in getattr(config.hook, name).get_hookimpls())


def _is_pytests(method: Any) -> bool:
    return str(getattr(method.function, "__module__", "")).startswith("_pytest.")
