"""The pytest plugin that carries out a slot's requests. PYTEST_DONT_REWRITE

It pauses an ordinary pytest session at two points, before collection and after it, and
forks there. Each child goes on through pytest's own code as if it had been started for
its one file or test.
"""

from __future__ import annotations

import atexit
import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import _reprise_imports
import _reprise_subprocess
import pytest
from _pytest.doctest import DoctestModule
from _reprise_channel import Channel, Request, leave, valid
from _reprise_hazards import Dice, Hazards
from _reprise_libraries import Recorder
from _reprise_outcome import Outcome, describe, headline
from _reprise_shortcuts import (AFTER_COLLECTING, dismiss_bystanders, is_watched, locate,
                                neighbours_hidden)

Wrapper = Generator[None, Any, None]

assignment: list[Any] = []  # From the server: the arguments of a Driver.


def pytest_addoption(pluginmanager: Any) -> None:
    # The slot sends this signal to a run that timed out, to learn where it hangs.
    faulthandler.register(signal.SIGRTMAX, os.dup(2))
    _reprise_subprocess.install()
    driver = Driver
    if assignment[1]["action"] == "SEQUENCE":
        from _reprise_sequence import SequenceDriver as driver
    pluginmanager.register(driver(*assignment), "reprise")


def name_of(node: Any) -> str:
    """What follows the file in a test's id."""
    name, tree = node.nodeid.partition("::")[2], os.environ["REPRISE_TREE"]
    for spelling in (tree, tree.encode("unicode_escape").decode()):
        name = name.replace(spelling, "<tree>")
    return valid(name)


class Names:
    """The items of one file, by the names that they had before any plugin chose among them."""

    def __init__(self, items: list[Any]) -> None:
        self.of = {item: name_of(item) for item in items}
        self._by_name: dict[str, list[Any]] = {}
        self._by_function: dict[str, list[Any]] = {}
        for item, name in self.of.items():
            self._by_name.setdefault(name, []).append(item)
            self._by_function.setdefault(name.partition("[")[0], []).append(item)

    def find(self, test: dict[str, Any]) -> list[Any]:
        name = test["name"].partition("::")[2]
        if name in self._by_name:
            return self._by_name[name]
        cases = self._by_function.get(name.partition("[")[0], [])
        return [cases[test.get("case_index", 0)]] if len(cases) == test.get("case_count") else []


class Driver:
    def __init__(self, channel: Channel, request: Request, memo: Any, recorder: Recorder) -> None:
        self.channel, self.request, self.memo, self.recorder = channel, request, memo, recorder
        self.foreground = request.get("foreground", False)
        self.session_depth = channel.depth
        self.tree = os.environ["REPRISE_TREE"]
        self.way_to_root = os.path.relpath(self.tree) + "/"
        self.imports = recorder.watch
        self.outcome = Outcome(request.get("with_output", False))
        self.dice = Dice()
        self.dice.seed(request.get("seed", 0))
        self.shortcuts = ExitStack()
        self.uncollected: list[Any] = []
        self.files: list[str] = []
        self.test_files: list[str] = []
        self.answered = False
        self.hazard = ""
        self.names: Names | None = None  # Set while the choice of a test is put off.

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Wrapper:
        if hasattr(early_config.known_args_namespace, "no_cov"):
            early_config.known_args_namespace.no_cov = True
            args.append("--no-cov")
        # Not with -o, which is an error where the cache plugin is off.
        early_config._inicache["cache_dir"] = os.environ["REPRISE_CACHE"] + "/pytest"
        self.memo.stop()
        self.recorder.pass_plugins()
        if self.request["action"] != "SESSION":
            self.recorder.stop()
        self.hazards = Hazards(self.tree)
        gc.freeze()
        gc.enable()
        self.imports.start()
        result = yield
        self.imports.stop()
        if result.excinfo:  # pytest goes on to print the traceback.
            error = result.excinfo[1]
            skipped = isinstance(error, pytest.skip.Exception)
            self.answer(outcome="SKIPPED" if skipped else "FAILED", summary=headline(str(error)))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        if not self.foreground:
            config.option.no_summary = True  # Nobody reads it, and plugins import much for it.
        config.option.maxfail = 0  # Or one class that cannot be collected loses the others.
        if hasattr(config.option, "numprocesses"):  # xdist's -n0
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        if getattr(config.option, "randomly_seed", None) == "default":
            config.option.randomly_seed = self.request.get("seed", 0)
        if "pytest_rerunfailures" in sys.modules:  # Or it starts a thread for xdist's workers.
            setattr(sys.modules["pytest_rerunfailures"], "HAS_PYTEST_HANDLECRASHITEM", False)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Wrapper:
        if self.request["action"] == "SESSION":
            if not self.foreground:
                dismiss_bystanders(session.config)
            if not self.fork_for_requests():
                self.answered = True
                session.perform_collect = list  # pytest then ends the session as it should.
                yield
                return
            file = os.path.normpath(f"{self.tree}/{self.request['file']}")
            session.config.args = [os.path.relpath(file, session.config.invocation_params.dir)]
            self.shortcuts.enter_context(neighbours_hidden(session.config, file))
        self.imports.start()
        result = yield
        if self.request["action"] == "FIND":
            unsearched = [self.relative(report.path) for report in self.uncollected]
            self.answer(files=self.files, test_files=self.test_files, unsearched=unsearched,
                        **self.collection_fault(result))
        elif not self.answered and (result.excinfo or not (session.items or self.names)):
            self.answer(**self.collection_fault(result))
        else:
            return
        self.finish()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        # In pytest 7 a package is a kind of file.
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file:
            self.shortcuts.close()
        if is_file and self.request["action"] == "FIND":
            self.files.append(self.relative(collector.path))
            if not isinstance(collector, DoctestModule):
                self.test_files.append(self.files[-1])
            collector.collect = list
        report = (yield).get_result()
        if not report.passed:
            report.path = collector.path
            self.uncollected.append(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapper:
        self.imports.stop()
        self.hazards.stop_watching()
        self.shortcuts.close()
        # For an __init__.py, pytest 7 collects the whole package.
        file = os.path.normpath(f"{self.tree}/{self.request.get('file', '')}")
        items[:] = [item for item in items if str(item.path) == file]
        if self.request.get("doctests_only"):
            items[:] = [item for item in items if isinstance(item.parent, DoctestModule)]
        if self.request["action"] == "FIND" or not items:
            yield
            return
        names = Names(items)
        if self.request["action"] == "LIST":
            yield
            self.answer(items=self.listing(names, set(items)))
            self.finish()
            return
        config.pluginmanager.register(self.outcome, "reprise-outcome")
        if self.request["action"] == "COLLECT":
            if is_watched(config, ("pytest_itemcollected",)):
                self.hazard = "a hook would see the file's other tests"
            locate([item for test in self.request.get("sequence", []) for item in names.find(test)])
            if not is_watched(config, AFTER_COLLECTING):
                self.names = names
                yield
                return
            if not self.fork_for_requests():
                self.finish()
        else:
            self.dice.before_fork()
            self.dice.seed(self.request.get("seed", 0), for_test=True)
        items[:] = found = self.choose(config, names)
        yield
        self.end_if_none(items, found)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        session.testsfailed = 0  # Another class of the file may have failed to collect.
        if self.names:
            selected = set(session.items)
            if not self.fork_for_requests():
                self.finish()
            found = self.choose(session.config, self.names)
            session.items = [item for item in found if item in selected]
            session.testscollected = len(session.items)
            self.end_if_none(session.items, found)
        result = yield
        if not self.answered:
            self.answer(**self.recorder.take(),
                        **self.outcome.reply(result.excinfo and result.excinfo[1]))
        self.finish()

    def choose(self, config: Any, names: Names) -> list[Any]:
        test = self.request["test"]
        config.args = [self.way_to_root + test["name"]]
        self.recorder.watch, self.recorder.in_test = self.outcome.phases, True
        return names.find(test)

    def end_if_none(self, items: list[Any], found: list[Any]) -> None:
        if not items:
            self.answer(outcome="SKIPPED" if found else "FAILED",
                        summary="deselected" if found else "pytest did not collect this test")
            self.finish()

    def fork_for_requests(self) -> bool:
        """True in a child that has a new request; False here, once there are no more."""
        of_tests = self.request["action"] == "COLLECT"
        hazard = "a part of its file cannot be collected" if self.uncollected else self.hazard
        self.recorder.end_step()
        imported = self.recorder.take()
        spoiled = not self.recorder.load(self.request.get("libraries", []),
                                         self.request.get("own_modules", []))
        _reprise_imports.check()
        self.channel.send("READY", pid=self.channel.pid, hazard=hazard or self.hazards.find(),
                          spoiled=spoiled, **imported)
        self.dice.before_fork()
        directory = os.getcwd()
        request = self.channel.serve()
        if not request:
            return False
        self.request = request
        if not request.get("last"):
            atexit._clear()
        os.setpgid(0, 0)
        os.chdir(directory)  # Cleaning up after the last run may have replaced it.
        self.dice.seed(request.get("seed", 0), for_test=of_tests)
        return True

    def answer(self, **fields: Any) -> None:
        _reprise_imports.check()
        self.answered = True
        self.channel.send("OUTCOME", import_wall_seconds=self.imports.wall,
                          import_cpu_seconds=self.imports.cpu, **fields)

    def finish(self) -> None:
        """Ends a forked child. The process that started the session lets pytest end it."""
        if self.channel.depth != self.session_depth:
            leave()

    def relative(self, path: Any) -> str:
        return valid(os.path.relpath(path, self.tree))

    def listing(self, names: Names, selected: set[Any]) -> list[dict[str, Any]]:
        items = [{"name": name, "deselected": it not in selected} for it, name in names.of.items()]
        return items + [{"name": name_of(it), "uncollected": True} for it in self.uncollected]

    def collection_fault(self, result: Any) -> dict[str, Any]:
        """The fields of a reply for a collection that gave no tests."""
        if self.uncollected:
            return describe(self.uncollected[0])
        if result.excinfo:
            error = result.excinfo[1]
            return {"outcome": "FAILED", "summary": headline(f"{type(error).__name__}: {error}")}
        return {}
