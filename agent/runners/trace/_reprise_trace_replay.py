"""Makes the calls of a trace again, and stops at the first that comes out differently.

Usage: _reprise_trace_replay.py TRACE WORK. The folder TRACE holds the trace in parts of whole
lines, and the user's codecs. In the folder WORK, `line` holds the number of the line in hand,
and `verdict` gets one of "same", "differs", "malformed" and "unfit", a summary and details, each
from a new line.

Each recorded process is a fork: of this one, which runs none of the user's code, or of the
process that it was forked from.
"""

from __future__ import annotations

import json
import mmap
import os
import sys
import traceback
from itertools import islice

import _reprise_imports
from _reprise_trace_player import Player, Verdict, check_values
from _reprise_trace_types import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

    from _reprise_trace_encode import Value

FIRST_PROCESS = [1]
OPTIONAL: dict[str, Any] = {
    "after": dict, "origin": dict, "trace": dict, "process": list, "drop": list,
    "keep": int, "seed": int, "clock": (int, float), "via": str, "await": bool}
CONDITIONS: dict[str, Any] = {
    "calls": int, "hash_seed": int, "seed": int, "clock": (int, float), "directory": str,
    "roots": list}


def parse(line: bytes) -> Value:
    try:
        call = json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        why = f"{error.msg} at column {error.colno}" if isinstance(
            error, json.JSONDecodeError) else "it is not UTF-8, or is nested too deeply"
        raise Malformed(f"it is cut short, or is not JSON ({why})") from None
    if not (type(call) is dict and type(call.get("fn")) is str and type(call.get("args")) is list
            and type(call.get("kwargs")) is dict and ("result" in call) != ("raises" in call)):
        raise Malformed('a call needs "fn", "args", "kwargs", and "result" or "raises"')
    for key in call.keys() & OPTIONAL if len(call) > 4 else ():
        if not isinstance(call[key], OPTIONAL[key]):
            raise Malformed(f'"{key}" has the wrong type')
        if key in ("process", "drop") and {type(item) for item in call[key]} != {int}:
            raise Malformed(f'"{key}" is not a list of numbers')
    return call


class Replay:
    def __init__(self, trace: str, work: str) -> None:
        self.trace, self.work = trace, work
        self.lines = self._lines()
        self.number = 0
        with open(f"{work}/line", "w+b", buffering=0) as file:
            file.write(bytes(8))
            # Shared with the forks, and there after a crash.
            self.reached = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")

    def _lines(self) -> Iterator[bytes]:
        # A part is read whole, since forks would share a place in an open file.
        for name in sorted(name for name in os.listdir(self.trace) if name.isdigit()):
            with open(f"{self.trace}/{name}", "rb") as file:
                lines = file.readlines()
            yield from lines

    def _next(self) -> Value | None:
        for line in self.lines:
            self.number += 1
            if line.strip():
                self.reached[0] = self.number
                return parse(line)
        self.reached[0] = self.number + 1
        return None

    def conclude(self, kind: str, summary: str = "", details: str = "") -> None:
        with open(f"{self.work}/verdict", "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{kind}\nline {self.reached[0]}: {summary}\n{details}")

    def _concluded(self) -> bool:
        return os.path.exists(f"{self.work}/verdict")

    def _fork(self, call: Value, process: list[int], player: Player | None,
              conditions: Value) -> Value | None:
        """Replays `process` and its children. Gives the first call after theirs."""
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            self._live(call, process, player, conditions)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not os.path.exists(f"{self.work}/done-{child}") and not self._concluded():
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            self.conclude("differs", f"the call ended the process, with {how}")
        if self._concluded():
            return None
        self._skip_to(self.reached[0])
        return self._next()

    def _live(self, call: Value | None, process: list[int], player: Player | None,
              conditions: Value) -> NoReturn:
        me = os.getpid()
        try:
            player = player or Player(conditions, f"{self.trace}/trace_codecs.py")
            while call and (its := call.get("process", FIRST_PROCESS))[:len(process)] == process:
                if len(its) > len(process):
                    call = self._fork(call, its[:len(process) + 1], player, conditions)
                else:
                    player.check(call)
                    call = self._next()
            if os.getpid() == me:
                open(f"{self.work}/done-{me}", "w").close()
        except Verdict as verdict:
            self.conclude(*verdict.args)
        except Malformed as error:
            self.conclude("malformed", str(error))
        except BaseException:
            self.conclude("unfit", "the replay failed", traceback.format_exc())
        finally:
            _reprise_imports.check()
            os._exit(0)

    def run(self) -> None:
        call = self._next()
        conditions = call.get("trace", {}) if call else {}
        if not all(isinstance(value, CONDITIONS.get(key, object))
                   for key, value in conditions.items()):
            raise Malformed('"trace" holds a value of the wrong type')
        hash_seed = str(conditions.get("hash_seed", 0) % 2**32)
        if os.environ.get("PYTHONHASHSEED") != hash_seed:
            os.execve(sys.executable, [sys.executable, *sys.argv],
                      {**os.environ, "PYTHONHASHSEED": hash_seed})
        count = sum(1 for line in self._lines() if line.strip())
        if count < conditions.get("calls", 1):
            self._check_rest()
            self.reached[0] = max(1, self.number)
            raise Malformed(f"it ends here, after {count} of its {conditions['calls']} calls"
                            if count else "it is empty")
        while call:
            call = self._fork(call, call.get("process", FIRST_PROCESS)[:1], None, conditions)
        if not self._concluded():
            return self.conclude("same")
        with open(f"{self.work}/verdict", "rb") as verdict:
            if verdict.readline() != b"malformed\n":
                # A fault further on outranks a difference.
                self._skip_to(self.reached[0] + 1)
                self._check_rest()

    def _skip_to(self, number: int) -> None:
        self.number += sum(1 for _ in islice(self.lines, max(0, number - self.number - 1)))

    def _check_rest(self) -> None:
        while call := self._next():
            check_values(call)


if __name__ == "__main__":
    replay = Replay(*sys.argv[1:3])
    try:
        replay.run()
    except Malformed as fault:
        replay.conclude("malformed", str(fault))
