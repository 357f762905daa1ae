"""Runs many tests in one process, in an order that the slot gives. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from typing import Any

import _reprise_imports
import pytest
from _reprise_outcome import describe
from _reprise_plugin import Driver, Names, Wrapper


class SequenceDriver(Driver):
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Wrapper:
        self.found: list[list[Any]] = [[] for _ in self.request["sequence"]]
        result = yield
        if result.excinfo:
            self.answer(**self.collection_fault(result))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapper:
        self.hazards.stop_watching()
        by_file: dict[str, list[Any]] = {}
        for item in items:
            by_file.setdefault(self.relative(item.path), []).append(item)
        names = {file: Names(its) for file, its in by_file.items()}
        self.found = [names.get(test["file"], Names([])).find(test)
                      for test in self.request["sequence"]]
        yield
        self.selected = set(items)
        items[:] = [item for found in self.found for item in found if item in self.selected]
        config.pluginmanager.register(self.outcome, "reprise-outcome")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.channel.send("READY")
        following = iter(session.items[1:])
        steps = list(zip(self.request["sequence"], self.request["seeds"], self.found))
        for number, (test, seed, found) in enumerate(steps, 1):
            if not self.channel.receive():
                break
            # As in a process of its own, unless a test or an import has seeded `random`.
            self.dice.before_fork()
            self.dice.seed(seed, for_test=True)
            self.outcome.reset()
            chosen = [item for item in found if item in self.selected]
            try:
                for item in chosen:
                    run(item, next(following, None))
            except BaseException as error:  # pytest.exit, for one.
                self.answer(**self.outcome.reply(error))
                raise
            reply = self.outcome.reply(None) if chosen else self.absence(test, bool(found))
            _reprise_imports.check()
            self.channel.send("READY" if number < len(steps) else "OUTCOME", **reply)
        return True

    def absence(self, test: dict[str, Any], collected: bool) -> dict[str, str]:
        if collected:
            return {"outcome": "SKIPPED", "summary": "deselected"}
        file = os.path.join(self.tree, test["file"])
        for report in self.uncollected:
            if (file + "/").startswith(f"{report.path}/"):
                return describe(report)
        return {"outcome": "FAILED", "summary": "pytest did not collect this test"}


def run(item: Any, following: Any) -> None:
    # Before a repeat, the test's own fixtures must be torn down, and those above it kept.
    item.config.hook.pytest_runtest_protocol(
        item=item, nextitem=item.parent if following is item else following)
    item._report_sections.clear()
    if following is item and getattr(item, "cls", None):
        item.__dict__.pop("_instance", None)
        item._obj = None
