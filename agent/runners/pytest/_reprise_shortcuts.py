"""Takes work out of forked runs, where no test can tell. PYTEST_DONT_REWRITE

Each function that a child calls costs it about three page faults, far more than the call itself.
"""

from __future__ import annotations

from typing import Any

import pytest

# These write progress that nobody reads, and notes for a later session that never comes.
BYSTANDERS = ("terminalreporter", "lfplugin", "nfplugin")
BYSTANDING = ("pytest_collectreport", "pytest_collection_modifyitems", "pytest_collection_finish",
              "pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish",
              "pytest_sessionfinish")
AFTER_COLLECTING = ("pytest_collection", "pytest_collection_modifyitems", "pytest_deselected",
                    "pytest_collection_finish", "pytest_runtestloop")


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


def sees_collected_tests(config: Any) -> bool:
    """Whether a plugin or conftest file could tell that the file's other tests are still there."""
    return not all(_is_pytests(method) or method.plugin_name == "reprise"
                   for name in AFTER_COLLECTING
                   for method in getattr(config.hook, name).get_hookimpls())


def _is_pytests(method: Any) -> bool:
    return str(getattr(method.function, "__module__", "")).startswith("_pytest.")
