"""A call that is being recorded, and the results whose later use is made of calls too."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from types import GeneratorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    from _reprise_trace_encode import Value

    # Records a call of a function with these arguments and keywords.
    Run = Callable[["Call", Any, Any, Any], Any]

# Whether the code that is running has the module, or reprise, as its caller.
inside = ContextVar("inside", default=False)


def as_the_module(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    token = inside.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        inside.reset(token)


class Call:
    """What the trace will say of a call. `makes` may say which object to follow from then on."""

    def __init__(self, name: str, args: Any, kwargs: Any, via: str = "",
                 makes: Callable[[Any], Any] | None = None, origin: Call | None = None) -> None:
        self.name, self.args, self.kwargs = name, args, kwargs
        self.makes, self.origin = makes, origin
        self.line: Value = {"via": via} if via else {}
        self.before: Value | None = None


class Steps:
    """Stands for an iterator in the calls that advance it."""


def intercept(thing: Any, **methods: Any) -> None:
    """Gives this one object other methods. Syntax looks for them in its class alone."""
    kind: Any = type(thing)
    thing.__class__ = type(kind)(
        kind.__name__, (kind,), {**methods, "__slots__": (), "__module__": kind.__module__})


def _step(run: Run, call: Call, function: Any, args: Any) -> Any:
    return function(*args) if inside.get() or sys.is_finalizing() else run(call, function, args, {})


def iterate(run: Run, iterator: Any, steps: Steps, origin: Call) -> Generator[Any, Any, Any]:
    """What the caller gets in place of `iterator`."""
    def step(method: str, *args: Any) -> Any:
        call = Call(f"{origin.name}.{method}", (steps, *args), {}, "method", origin=origin)
        return _step(run, call, getattr(iterator, method), args)

    request: tuple[Any, ...] = ("__next__",)
    while True:
        try:
            item = step(*request)
        except StopIteration as stop:
            return stop.value
        try:
            sent = yield item
            request = ("__next__",) if sent is None else ("send", sent)
        except BaseException as error:
            if not isinstance(iterator, GeneratorType):
                raise
            if isinstance(error, GeneratorExit):
                step("close")
                raise
            request = ("throw", error)


def watch_context(run: Run, manager: Any, origin: Call) -> None:
    kind = type(manager)

    def watched(method: str) -> Any:
        def step(self: Any, *args: Any) -> Any:
            # A traceback cannot be made again.
            shown = (self, *args[:2], None) if args else (self,)
            call = Call(f"{origin.name}.{method}", shown, {}, "method", origin=origin)
            return _step(run, call, getattr(kind, method), (self, *args))

        return step

    intercept(manager, __enter__=watched("__enter__"), __exit__=watched("__exit__"))
