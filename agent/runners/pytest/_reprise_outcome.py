"""A pytest plugin that times one test and reads its outcome. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from typing import Any

import _reprise_imports
import pytest
from _reprise_channel import valid
from _reprise_clocks import Stopwatch

KEPT_CHARACTERS = 1 << 19


def abridged(text: str) -> str:
    if len(text) > 2 * KEPT_CHARACTERS:
        text = f"{text[:KEPT_CHARACTERS]}\n[...]\n{text[-KEPT_CHARACTERS:]}"
    return valid(text)


def headline(message: str) -> str:
    """One line, without what differs between runs that fail for the same reason."""
    line = re.sub(r" at 0x[0-9a-f]+", "", message.strip().partition("\n")[0])
    if _reprise_imports.arm:
        line = line.replace(_reprise_imports.arm.tree, "<tree>")
    return valid(line[:300])


def describe(report: Any) -> dict[str, str]:
    """The fields of a reply for a failed or skipped report, of a test or of a collector."""
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        return {"outcome": "SKIPPED", "summary": headline(reason.removeprefix("Skipped: "))}
    text = report.longreprtext
    errors = [line[1:] for line in text.splitlines() if line.startswith("E ")]
    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash else (errors or [text])[-1]
    sections = "".join(f"\n--- {title}\n{abridged(body)}" for title, body in report.sections)
    return {
        "outcome": "FAILED",
        "summary": headline(message),
        "text": abridged(text + sections),
    }


def printed(report: Any, temp: str) -> str:
    """What a test wrote, without the numbers that pytest gives its temporary folders."""
    text = report.capstdout + (f"\n--- stderr\n{report.capstderr}" if report.capstderr else "")
    numbered = rf"{re.escape(temp)}/pytest-of-[^/\s]+/pytest-\d+(?:(/\w+?)\d+\b)?"
    text = re.sub(numbered, r"<scratch>/tmp/pytest\1", text)
    if len(text) <= 2 * KEPT_CHARACTERS:
        return valid(text)
    from hashlib import sha256

    return f"{abridged(text)}\n[in all: {sha256(valid(text).encode()).hexdigest()}]\n"


class Outcome:
    def __init__(self, with_output: bool) -> None:
        self._with_output = with_output
        self._temp = os.environ["TMPDIR"]
        self.reset()

    def reset(self) -> None:
        self._printed = ""
        self.phases = Stopwatch()
        self._whole = Stopwatch()
        self._setups = self._items = self._reruns = self._finished = self._calls_passed = 0
        self._failed: Any = None
        self._skipped: Any = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        self._items += 1
        self._whole.start()
        yield
        self._whole.stop()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        self._setups += 1
        self.phases.start()
        yield
        self.phases.stop()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self.phases.start()
        yield
        self.phases.stop()

    pytest_runtest_teardown = pytest_runtest_call

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._with_output and report.when == "teardown":
            self._printed = printed(report, self._temp)
        if report.outcome == "rerun":
            self._reruns += 1
        elif report.failed:
            self._failed = self._failed or report
        elif hasattr(report, "context"):
            pass  # A subtest that passed or was skipped says nothing of the whole.
        elif report.skipped:
            self._skipped = report
        else:
            self._calls_passed += report.when == "call"
            self._finished += report.when == "teardown"

    def reply(self, error: BaseException | None) -> dict[str, Any]:
        """The fields of the OUTCOME reply. `error` is what ended pytest's loop, if anything."""
        retries = max(self._reruns, self._setups - self._items)
        # Waiting between tries, and a plugin's own child process, are outside the phases.
        watch = self._whole if retries or not self._setups else self.phases
        fields = {"wall_seconds": watch.wall, "cpu_seconds": watch.cpu, "retries": retries,
                  "printed": self._printed}
        if self._failed:
            return {**fields, **describe(self._failed)}
        if self._skipped and self._finished >= self._items:
            return {**fields, **describe(self._skipped)}
        if min(self._calls_passed, self._finished) >= self._items > 0:
            return {**fields, "outcome": "PASSED"}
        why = f": {type(error).__name__}: {error}" if error else ""
        return {"outcome": "FAILED", "summary": headline(f"pytest gave no result{why}")}
