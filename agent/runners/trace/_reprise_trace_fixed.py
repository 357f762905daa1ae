"""What is the same in a recording and in its replay: the seed, the clock and the stack."""

from __future__ import annotations

import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def deepen_stack() -> None:
    """A function that calls itself goes through the recorder's frame each time."""
    sys.setrecursionlimit(2 * sys.getrecursionlimit())


def seed(number: int) -> None:
    import random

    random.seed(number)
    if numpy := getattr(sys.modules.get("numpy"), "random", None):
        numpy.seed(number % 2**32)


def share_seed() -> None:
    """Makes what would draw from the system's entropy draw from `random`."""
    import random
    import uuid

    plain = random.Random.seed
    setattr(random.Random, "seed", lambda self, a=None, version=2: plain(
        self, random.getrandbits(64) if a is None else a, version))
    setattr(uuid, "uuid4", lambda: uuid.UUID(int=random.getrandbits(128), version=4))


class Clock:
    """The time of day, in UTC. Only `time.sleep` moves it, so that a wait for it still ends."""

    def __init__(self, now: float) -> None:
        self.now = now
        os.environ["TZ"] = "UTC"
        time.tzset()
        sleep, strftime, local = time.sleep, time.strftime, time.localtime

        def sleep_and_move(seconds: float) -> None:
            sleep(seconds)
            self.now += seconds

        def at_now(function: Any) -> Any:
            return lambda seconds=None: function(self.now if seconds is None else seconds)

        replacements = {
            "time": lambda: self.now,
            "time_ns": lambda: round(self.now * 1e6) * 1000,
            "sleep": sleep_and_move,
            "strftime": lambda form, when=None: strftime(form, when or local(self.now)),
            **{name: at_now(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")},
        }
        for name, function in replacements.items():
            setattr(time, name, _Unbound(function))
        self._stop_datetime()

    def _stop_datetime(self) -> None:
        import datetime

        # A subclass would change the type of every date, so the classes' own tables are edited.
        moments, dates = (gc.get_referents(vars(kind))[0]
                          for kind in (datetime.datetime, datetime.date))

        def now(kind: Any, tz: Any = None) -> Any:
            return kind.fromtimestamp(self.now, tz) if tz else kind.fromtimestamp(self.now)

        moments["now"] = moments["utcnow"] = dates["today"] = classmethod(now)
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


class _Unbound:
    """Like a built-in function, it is not bound when a class holds it."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)
