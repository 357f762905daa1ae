"""Puts the recorder around the public functions and classes of modules, as they are imported."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from fnmatch import fnmatchcase
from functools import partial, wraps
from types import FunctionType, ModuleType

import _reprise_subprocess
from _reprise_trace_calls import Call, as_the_module, inside, intercept
from _reprise_trace_encode import family_of
from _reprise_trace_record import Recorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # From the arguments to the call that the trace shows.
    Describe = Callable[[Any, Any], Call]

CO_COROUTINE = 0x80
HEAP_TYPE = 1 << 9
TESTS = re.compile(r"\.(tests?|conftest|test_\w*|\w*_tests?)(\.|$)")
CALLABLES = ("function", "builtin_function_or_method", "method", "partial", "_lru_cache_wrapper")
OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
# Tools call these on anything. Only __eq__ of two followed objects is recorded.
UNASKED = ("__eq__", "__hash__", "__repr__")
# Those that stand for syntax.
PROTOCOLS = {f"__{name}__" for name in [
    *"call getitem setitem delitem contains len iter next reversed bool str int float".split(),
    *"enter exit aenter aexit aiter anext lt le gt ge neg pos abs invert".split(),
    *(prefix + name for name in OPERATORS for prefix in ("", "r", "i"))]}


class Boundary:
    """An import hook."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.recorder = Recorder(settings)
        self.modules, self.skipped = settings["modules"], settings.get("skipped", [])
        self.names = self.recorder.encoder.names
        self.wrappers: set[Any] = set()
        self.loaded: set[str] = set()

    def watches(self, module: Any) -> bool:
        return self.below(module) is not None

    def below(self, module: Any) -> str | None:
        """What follows the name of the nearest watched module. A package's tests are callers."""
        rests = [module[len(name):] for name in self.modules if f"{module}.".startswith(f"{name}.")]
        rest: str = min(rests, key=len) if rests else ""
        return rest if rests and not TESTS.search(rest) else None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not self.watches(name):
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                if spec := finder.find_spec(name, path, target):
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = Loader(spec.loader, self)  # type: ignore[assignment]
                    return spec
        return None

    def load(self, loader: Any, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = loader
        if not inside.get():
            self.recorder.reseed()
            if name in self.loaded:
                self.recorder.note("d", f"{name} was imported again")
        self.loaded.add(name)
        as_the_module(loader.exec_module, module)
        if "._" not in (self.below(name) or ""):
            as_the_module(self.wrap_module, name, sys.modules.get(name, module))

    def wrap_module(self, title: str, module: Any) -> None:
        self.recorder.note("i", sys.executable)
        self.recorder.encoder.modules.add(title)
        exported = vars(module).get("__all__", ())
        for name, thing in list(vars(module).items()):
            if name.startswith("_") and name not in exported:
                continue
            if type(thing).__name__ in CALLABLES and self.is_ours(getattr(thing, "func", thing)):
                wrapper = self.wrap(thing, self.describe_function(f"{title}.{name}"))
                # So that pickle finds it.
                wrapper.__module__, wrapper.__qualname__ = title, name
                setattr(module, name, wrapper)
            elif issubclass(type(thing), type) and self.is_ours(thing) and (
                    name in exported or self.watches(thing.__module__)):
                self.wrap_class(thing, title, name)
            elif self.is_decorated(thing):
                self.wrap_decorated(thing, f"{title}.{name}")
        if isinstance(module, ModuleType) and type(module).__setattr__ not in self.wrappers:
            self.wrap_variables(module, title)

    def is_decorated(self, thing: Any) -> bool:
        """Whether it is an object that a decorator has put in a function's place."""
        kind = type(thing)
        if not (callable(thing) and kind.__dictoffset__ and kind.__flags__ & HEAP_TYPE) or (
                issubclass(kind, type) or kind in self.wrappers):
            return False
        return any(type(part) is FunctionType and self.is_ours(part)
                   and (name == "__wrapped__" or self.is_ours(kind))
                   for name, part in object.__getattribute__(thing, "__dict__").items())

    def wrap_decorated(self, thing: Any, name: str) -> None:
        wrapper = self.wrap(partial(type(thing).__call__, thing), self.describe_function(name))
        intercept(thing, __call__=staticmethod(wrapper))
        self.wrappers.add(type(thing))

    def wrap_variables(self, module: Any, title: str) -> None:
        """Records what the caller assigns. A mock cannot be, and the calls may not need it."""
        plain = partial(type(module).__setattr__, module)
        recorded = self.wrap(plain, self.describe_function(f"{title}.__setattr__"))

        def assign(_: Any, name: str, value: Any) -> Any:
            if inside.get() or name.startswith("__") or (
                    value is sys.modules.get(f"{title}.{name}", module)):
                return plain(name, value)
            if not callable(value) and as_the_module(self.recorder.can_hold, value):
                return recorded(name, value)
            self.recorder.note("d", f"the caller replaced {title}.{name}")
            return plain(name, value)

        self.wrappers.add(assign)
        intercept(module, __setattr__=assign)

    def is_ours(self, thing: Any) -> bool:
        """And not yet wrapped."""
        home = getattr(thing, "__module__", None) or ""
        file = getattr(sys.modules.get(home), "__file__", None)
        return not (type(thing) is FunctionType and thing in self.wrappers) and (
            self.watches(home) or bool(file and self.recorder.is_own(file)))

    def describe_function(self, name: str) -> Describe:
        return lambda args, kwargs: Call(name, args, kwargs, makes=self.made_by_function)

    def is_skipped(self, name: str) -> bool:
        return any(fnmatchcase(f".{name}.", f"*.{pattern}.*") for pattern in self.skipped)

    def wrap(self, function: Any, describe: Describe) -> Any:
        recorder = self.recorder

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if inside.get() or sys.is_finalizing():
                return function(*args, **kwargs)
            call = describe(args, kwargs)
            if self.skipped and self.is_skipped(call.name):
                return as_the_module(function, *args, **kwargs)
            return recorder.run(call, function, args, kwargs)

        async def awaiter(*args: Any, **kwargs: Any) -> Any:
            if inside.get() or self.is_skipped((call := describe(args, kwargs)).name):
                return await function(*args, **kwargs)
            return await recorder.run_async(call, function, args, kwargs)

        is_async = type(function) is FunctionType and function.__code__.co_flags & CO_COROUTINE
        made = wraps(function)(awaiter if is_async else wrapper)
        for name in ("cache_clear", "cache_info"):
            if hasattr(function, name):
                setattr(made, name, getattr(function, name))
        self.wrappers.add(made)
        return made

    def title(self, kind: type) -> str:
        return ".".join(self.recorder.encoder.name_of(kind))

    def follows(self, kind: type) -> bool:
        """Whether its instances are followed from call to call, rather than written out."""
        if kind not in self.names or family_of(kind):
            return False
        # The state of a built-in base would change unseen.
        return all(base is object or base.__flags__ & HEAP_TYPE for base in kind.__mro__)

    def made_by_class(self, result: Any) -> Any:
        return result if self.follows(type(result)) else None

    def made_by_function(self, result: Any) -> Any:
        """Without methods, no later call would show what it holds."""
        has_methods = self.follows(type(result)) and any(
            name[0] != "_" and isinstance(member, (FunctionType, property))
            for base in type(result).__mro__ for name, member in vars(base).items())
        return result if has_methods else None

    def describe_method(self, name: str, via: str) -> Describe:
        def describe(args: Any, kwargs: Any) -> Call:
            if not args:
                args, kwargs = (kwargs["self"],), {k: v for k, v in kwargs.items() if k != "self"}
            if name in ("__exit__", "__aexit__"):
                args = (*args[:3], None)  # A traceback cannot be made again.
            title = f"{self.title(type(args[0]))}.{name}"
            return Call(title, args, kwargs, via, self.made_by_class)

        return describe

    def wrap_member(self, kind: type, name: str, member: Any) -> Any:
        if isinstance(member, property) and member.fget and member.fget not in self.wrappers:
            return member.getter(self.wrap(member.fget, self.describe_method(name, "attribute")))
        function = getattr(member, "__func__", member)
        if type(function).__name__ not in ("function", "_lru_cache_wrapper") or (
                function in self.wrappers):
            return member
        if isinstance(member, staticmethod):
            return staticmethod(self.wrap(function, lambda args, kwargs: Call(
                f"{self.title(kind)}.{name}", args, kwargs, makes=self.made_by_class)))
        if isinstance(member, classmethod):
            return classmethod(self.wrap(function, lambda args, kwargs: Call(
                f"{self.title(args[0])}.{name}", args[1:], kwargs, makes=self.made_by_class)))
        generated = getattr(getattr(function, "__code__", None), "co_filename", "") == "<string>"
        if generated:
            return member
        wrapper = self.wrap(function, self.describe_method(name, "method"))
        if name not in UNASKED:
            return wrapper
        refs = self.recorder.encoder.refs

        @wraps(function)
        def unasked(*args: Any) -> Any:
            known = name == "__eq__" and all(id(it) in refs for it in args)
            return wrapper(*args) if known else as_the_module(function, *args)

        self.wrappers.add(unasked)
        return unasked

    def wrap_class(self, kind: Any, module: str, title: str) -> None:
        if kind in self.names:
            return
        self.names[kind] = module, title
        if family_of(kind) == "exception" or getattr(kind, "_is_protocol", False):
            return
        try:
            for base in filter(self.is_ours, kind.__mro__):
                for name, member in list(vars(base).items()):
                    if name in PROTOCOLS or name in UNASKED or not name.startswith("_"):
                        if (wrapped := self.wrap_member(kind, name, member)) is not member:
                            setattr(base, name, wrapped)
            if self.follows(kind):
                self.wrap_life(kind)
        except (TypeError, AttributeError):
            if not self.is_skipped(f"{module}.{title}"):
                self.recorder.note("!", f"the class {module}.{title} cannot be watched, as it is "
                                        "compiled or read-only")

    def wrap_life(self, kind: Any) -> None:
        """Records the making of an instance, and what is assigned to it."""
        own_init, own_set = vars(kind).get("__init__"), vars(kind).get("__setattr__")

        def inherited_init(self: Any, *args: Any, **kwargs: Any) -> None:
            init = super(kind, self).__init__
            takes_none = getattr(init, "__objclass__", None) is object
            if not (takes_none and getattr(type(self), "__new__") is not object.__new__):
                init(*args, **kwargs)

        def assign(self: Any, name: str, value: Any) -> None:
            own_set(self, name, value) if own_set else super(kind, self).__setattr__(name, value)

        def describe(args: Any, kwargs: Any) -> Call:
            known = self.follows(type(args[0]))
            # Of a subclass that the caller defined, the instance itself is then refused.
            return Call(self.title(type(args[0])), args[known:], kwargs, makes=lambda _: args[0])

        kind.__init__ = self.wrap(own_init or inherited_init, describe)
        recorded = self.wrap(assign, self.describe_method("__setattr__", "method"))
        # `typing` marks what Kind[int]() has made.
        kind.__setattr__ = lambda it, name, value: (
            assign if name == "__orig_class__" else recorded)(it, name, value)


class Loader:
    def __init__(self, loader: Any, boundary: Boundary) -> None:
        self.loader, self.boundary = loader, boundary

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        self.boundary.load(self.loader, module)


def install() -> None:
    sys.meta_path.insert(0, Boundary(json.loads(os.environ["REPRISE_RECORD"])))
    _reprise_subprocess.install(always=True)
    start = threading.Thread.start

    def start_as_its_starter(thread: Any) -> None:
        """A thread that the module starts is the module's."""
        if inside.get():
            run = thread.run
            thread.run = lambda: as_the_module(run)
        start(thread)

    setattr(threading.Thread, "start", start_as_its_starter)
