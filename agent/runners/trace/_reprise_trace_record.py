"""Writes down the calls of one process, for `reprise trace record`.

REPRISE_RECORD holds a Recording of proto/trace.proto. Each process appends to a file of its own
in the spool folder, and the first character of a line says what it is:

  {  a call
  f  the process forked here, and the child has the file of this name
  i  a watched module was imported by this Python
  r  a folder that a replay must import from
  o  calls overlapped, in this way
  d  why the calls might not replay
  !  why there can be no trace
"""

from __future__ import annotations

import json
import os
import sys
import threading
import weakref
from os import O_APPEND, O_CREAT, O_WRONLY, close, unlink, write
from os import open as open_file
from time import monotonic_ns

import _reprise_trace_fixed as fixed
from _reprise_trace_calls import Call, Steps, inside, iterate, watch_context
from _reprise_trace_encode import Encoder
from _reprise_trace_types import Unrecordable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _reprise_trace_encode import Value

# How long a thread waits for another's call to end, before calls are let overlap.
PATIENCE_SECONDS = 1.0
SEED_STRIDE = 1_000_003
LAST_STEPS = (".close", ".__exit__")


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.spool, self.root = settings["spool"], settings["root"]
        self.encoder = Encoder([self.root], settings["codecs"])
        fixed.deepen_stack()
        self.seed = settings["conditions"].get("seed")
        start = settings["conditions"].get("clock")
        self.clock = None if start is None else fixed.Clock(start)
        self.count = self.last_ref = 0
        self.watchers: dict[int, Any] = {}
        self.dropped: list[int] = []
        self.noted: set[str] = set()
        self.rooted: set[str] = set()
        self.forking = threading.local()
        self._begin_process(f"{monotonic_ns():020}-{os.getpid()}")
        os.register_at_fork(before=self._note_fork,
                            after_in_child=lambda: self._begin_process(self.forking.child))
        if self.seed is not None:
            fixed.share_seed()
            os.register_at_fork(after_in_child=self.reseed)
            self.reseed()

    def _begin_process(self, name: str) -> None:
        self.file = f"{self.spool}/{name}"
        self.turn: Any = threading.Lock()
        self.writing = threading.RLock()
        self.running = 0

    def _note_fork(self) -> None:
        self.forking.child = f"fork-{monotonic_ns()}-{os.getpid()}-{threading.get_ident()}"
        self._write(f"f{self.forking.child}\n")

    def reseed(self) -> None:
        if self.seed is not None:
            fixed.seed(self.seed)

    def _write(self, line: str) -> None:
        # The program may close any descriptor, or end without flushing.
        data = line.encode(errors="backslashreplace")
        try:
            file = open_file(self.file, O_WRONLY | O_APPEND | O_CREAT, 0o600)
            try:
                while data:
                    data = data[write(file, data):]
            finally:
                close(file)
        except OSError:
            try:
                unlink(f"{self.spool}/whole")
            except OSError:
                pass

    def note(self, kind: str, text: str) -> None:
        line = kind + text.replace("\n", " ") + "\n"
        if line not in self.noted:
            self.noted.add(line)
            self._write(line)

    def note_roots(self) -> None:
        for name in self.encoder.modules - self.rooted:
            self.rooted.add(name)
            file = getattr(sys.modules.get(name), "__file__", None)
            if file and name != "__main__" and self.is_own(file):
                depth = name.count(".") + file.endswith("/__init__.py")
                folder = os.path.realpath(os.path.dirname(file) + "/.." * depth)
                self.note("r", os.path.relpath(folder, self.root))

    def is_own(self, file: str) -> bool:
        """Whether it is the project's code, rather than a dependency's."""
        file = os.path.realpath(file)
        return file.startswith(f"{self.root}/") and "-packages/" not in file

    def can_hold(self, value: Any) -> bool:
        with self.writing:
            try:
                return bool(self.encoder.arguments([value], {}, for_call=True))
            except Exception:
                return False

    def run(self, call: Call, function: Any, args: Any, kwargs: Any) -> Any:
        token, turn = inside.set(True), self.turn
        if turn and not turn.acquire(timeout=PATIENCE_SECONDS):
            turn = self.turn = None
        try:
            self._begin(call, "threads")
            try:
                result = function(*args, **kwargs)
            except BaseException as error:
                self._end(call, "raises", error)
                raise
            return self._end(call, "result", result)
        finally:
            if turn:
                turn.release()
            inside.reset(token)

    async def run_async(self, call: Call, function: Any, args: Any, kwargs: Any) -> Any:
        inside.set(True)
        call.line["await"] = True
        try:
            self._begin(call, "async tasks")
            try:
                result = await function(*args, **kwargs)
            except BaseException as error:
                if type(error).__name__ in ("CancelledError", "Cancelled", "GeneratorExit"):
                    self.note("!", f"the async function {call.name} was cancelled")
                self._end(call, "raises", error)
                raise
            return self._end(call, "result", result)
        finally:
            inside.set(False)

    def _refuse(self, call: Call, verb: str, error: Exception) -> None:
        what = f"a value that gave {type(error).__name__}: {error}"
        if isinstance(error, RecursionError):
            what = "a value that holds itself, or is nested too deeply"
        self.note("!", f"{call.name} {verb} {error if isinstance(error, Unrecordable) else what}")

    def _begin(self, call: Call, company: str) -> None:
        with self.writing:
            if self.running:
                self.note("o", company)
            self.running += 1
            try:
                call.before = self.encoder.arguments(call.args, call.kwargs, for_call=True)
            except Exception as error:
                self._refuse(call, "was given", error)
            while self.encoder.doubts:
                self.note("d", self.encoder.doubts.pop())
            if self.clock:
                call.line["clock"] = self.clock.now
            if self.seed is not None:
                self.count += 1
                call.line["seed"] = self.seed * SEED_STRIDE + self.count
                fixed.seed(call.line["seed"])

    def _end(self, call: Call, key: str, value: Any) -> Any:
        """Gives what the caller is to get."""
        with self.writing:
            self.running -= 1
            shown = value
            if key == "result":
                value, shown = self._follow_result(call, value)
            if call.before is None:
                return value
            verb = "returned" if key == "result" else "raised"
            try:
                line: Value = {"fn": call.name, **call.before, key: self.encoder.encode(shown)}
                verb = "left in an argument"
                after = self.encoder.arguments(call.args, call.kwargs)
                if after != call.before:
                    line["after"] = after
                if call.origin and (key == "raises" or call.name.endswith(LAST_STEPS)):
                    line["origin"] = self.encoder.arguments(call.origin.args, call.origin.kwargs)
                if self.dropped:
                    line["drop"], self.dropped = self.dropped, []
                self._write(json.dumps({**line, **call.line}) + "\n")
                self.note_roots()
            except Exception as error:
                self._refuse(call, verb, error)
            return value

    def _follow_result(self, call: Call, result: Any) -> tuple[Any, Any]:
        """What the caller gets, and what the trace shows."""
        kind = type(result)
        home = None if id(result) in self.encoder.refs else kind.__module__
        if home in ("builtins", "itertools") and hasattr(kind, "__next__"):
            steps = Steps()
            proxy = iterate(self.run, result, steps, call)
            call.line["keep"] = self._follow(steps, "iterator")
            self._follow(proxy, alias_of=steps)
            return proxy, steps
        if home == "contextlib" and kind.__name__ == "_GeneratorContextManager":
            watch_context(self.run, result, call)
            call.line["keep"] = self._follow(result, "context manager")
            return result, result
        made = call.makes(result) if call.makes else None
        if made is not None and id(made) not in self.encoder.refs:
            call.line["keep"] = self._follow(made)
        return result, result if made is None else made

    def _follow(self, thing: Any, role: str = "", alias_of: Steps | None = None) -> int:
        """An alias keeps alive what it stands for."""
        self.last_ref += not alias_of
        ref, key = self.encoder.refs[id(alias_of)] if alias_of else self.last_ref, id(thing)

        def forget(_: Any) -> None:
            del self.encoder.refs[key], self.watchers[key]
            if not alias_of:
                self.dropped.append(ref)
                self.encoder.roles.pop(ref, None)
                self.encoder.states.pop(ref, None)

        if role:
            self.encoder.roles[ref] = role
        self.encoder.refs[key] = ref
        # What has no weak references is kept, since another object could get its id.
        self.watchers[key] = weakref.ref(thing, forget) if type(thing).__weakrefoffset__ else thing
        return ref
