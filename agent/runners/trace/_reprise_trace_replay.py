"""Makes the calls of a trace again, and stops at the first that comes out differently.

Usage: _reprise_trace_replay.py TRACE WORK SECONDS. The folder TRACE holds the trace in parts of
whole lines, and the user's codecs. In the folder WORK, `verdict` gets one of "same", "differs",
"malformed" and "unfit", a summary and details, each from a new line. A call may take SECONDS.

Each recorded process is a fork: of this one, which runs none of the user's code, or of the
process that it was forked from.
"""

from __future__ import annotations

import mmap
import os
import signal
import sys
import traceback
from itertools import islice

import _reprise_imports
from _reprise_trace_format import check_call, parse
from _reprise_trace_player import Player, Verdict
from _reprise_trace_types import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

    from _reprise_trace_encode import Value

FIRST_PROCESS = [1]
# Time is counted in ticks, so that none passes while the slot is frozen.
TICKS = 10


class Replay:
    def __init__(self, trace: str, work: str, seconds: float) -> None:
        self.trace, self.work, self.seconds = trace, work, seconds
        self.lines = self._lines()
        self.number = 0
        # The number of the line in hand, shared with the forks.
        self.reached = memoryview(mmap.mmap(-1, 8)).cast("Q")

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
        summary = " ".join(summary.splitlines())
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
        status = os.waitstatus_to_exitcode(
            os.waitpid(child, 0)[1] if player else self._watch(child))
        if not os.path.exists(f"{self.work}/done-{child}") and not self._concluded():
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            self.conclude("differs", f"the call ended the process, with {how}")
        if self._concluded():
            return None
        os.unlink(f"{self.work}/done-{child}")
        self._skip_to(self.reached[0])
        return self._next()

    def _watch(self, child: int) -> int:
        """Waits for it, and ends it if it stays too long at one line."""
        line, ticks = self.reached[0], 0

        def tick(*_: object) -> None:
            nonlocal line, ticks
            line, ticks = self.reached[0], ticks + 1 if self.reached[0] == line else 0
            if ticks == TICKS:
                self.conclude("differs", f"the call timed out after {self.seconds:g} s")
                os.kill(child, signal.SIGKILL)

        usual = signal.signal(signal.SIGALRM, tick)
        signal.setitimer(signal.ITIMER_REAL, *[max(0.001, self.seconds / TICKS)] * 2)
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
        return os.waitpid(child, 0)[1]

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
        hash_seed = str(conditions.get("hash_seed", 0) % 2**32)
        if os.environ.get("PYTHONHASHSEED") != hash_seed:
            os.execve(sys.executable, [sys.executable, *sys.argv],
                      {**os.environ, "PYTHONHASHSEED": hash_seed})
        count = sum(1 for line in self._lines() if line.strip())
        if count < max(1, conditions.get("calls", 1)):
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
            check_call(call)


if __name__ == "__main__":
    replay = Replay(sys.argv[1], sys.argv[2], float(sys.argv[3]))
    try:
        replay.run()
    except Malformed as fault:
        replay.conclude("malformed", str(fault))
