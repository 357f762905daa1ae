"""Makes one recorded call again, and compares what comes of it."""

from __future__ import annotations

import os
import sys
import traceback

import _reprise_trace_fixed as fixed
from _reprise_trace_decode import Decoder
from _reprise_trace_diff import Comparer, show_call, show_outcome
from _reprise_trace_encode import Encoder
from _reprise_trace_format import check_call
from _reprise_trace_types import Gone, Malformed, Unrecordable, locate_dotted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _reprise_trace_encode import Value

# What an object must have, to play its role.
ROLES = {"iterator": "__next__", "context manager": "__enter__"}


class Verdict(Exception):
    """Its kind, summary and details."""


class Player(Comparer):
    """Makes calls in this process."""

    def __init__(self, conditions: Value, codecs: str) -> None:
        tree = os.environ["REPRISE_TREE"]
        self.encoder = Encoder([tree, os.environ["REPRISE_ORIGINS"].splitlines()[0]], codecs)
        self.encoder.with_attributes = False
        self.decoder = Decoder(self.encoder)
        self.seed = conditions.get("seed")
        if self.seed is not None:
            fixed.share_seed()
        self.clock = fixed.Clock(conditions["clock"]) if "clock" in conditions else None
        self.functions: dict[str, Any] = {}
        self.origins: dict[int, Any] = {}  # The arguments that made each iterator.
        self.loop: Any = None
        fixed.deepen_stack()
        directory = os.path.join(tree, conditions.get("directory", ""))
        os.chdir(directory if os.path.isdir(directory) else tree)
        roots = [os.path.join(tree, root) for root in conditions.get("roots", [])]
        sys.path[:1] = [os.path.normpath(root) for root in (*roots, os.getcwd())]

    def same_class(self, old: Value, new: Value) -> bool:
        """A class that has moved is the same, if its old name still leads to it."""
        if super().same_class(old, new):
            return True
        if "module" not in old or "__main__" in (old["module"], new.get("module", "__main__")):
            return False
        try:
            kind = self.decoder.type_of(old)
            if kind is not self.decoder.type_of(new):
                return False
        except Gone:
            return False
        self.encoder.names[kind] = old["module"], old["t"]
        return True

    def attributes(self, old: Value, new: Value) -> Value | None:
        """Those that the recording had, however the object provides them now."""
        thing = self.decoder.objects.get(new["ref"])
        if self.decoder.objects.get(old["ref"]) is not thing:
            return None
        return {name: self.encoder.encode(getattr(thing, name))
                for name in old["v"] or () if hasattr(thing, name)}

    def _function(self, call: Value, args: list[Any]) -> tuple[Any, list[Any]]:
        name = call["fn"]
        if "via" not in call:
            if name not in self.functions:
                if self.seed is not None:
                    fixed.seed(self.seed)
                self.functions[name] = locate_dotted(name)
            return self.functions[name], args
        member = name.rpartition(".")[2]
        if call["via"] == "attribute":
            return getattr, [args[0], member]
        if hasattr(args[0], member):
            return getattr(args[0], member), args[1:]
        if member == "close" and call["args"][0]["t"] == "iterator":
            return lambda: None, []
        raise Gone(name)

    def _await(self, result: Any) -> Any:
        if not hasattr(result, "__await__"):
            raise Unrecordable("a result that cannot be awaited")
        if not self.loop:
            import asyncio

            self.loop = asyncio.new_event_loop()
        return self.loop.run_until_complete(result)

    def _keep(self, call: Value, result: Any, arguments: Any) -> None:
        if "result" not in call:
            return
        if (role := call["result"]["t"]) in ROLES and "module" not in call["result"]:
            if not hasattr(type(result), ROLES[role]):
                return
            self.origins[call["keep"]] = arguments
            self.encoder.roles[call["keep"]] = role
        self.decoder.objects[call["keep"]] = result
        self.encoder.refs[id(result)] = call["keep"]

    def play(self, call: Value) -> Value:
        """What came of the call this time."""
        for ref in call.get("drop", ()):
            self.origins.pop(ref, None)
            self.encoder.roles.pop(ref, None)
            identity = id(self.decoder.objects.pop(ref, None))
            if self.encoder.refs.get(identity) == ref:
                del self.encoder.refs[identity]
        arguments = args, kwargs = self.decoder.arguments(call)
        function, given = self._function(call, args)
        if "seed" in call:
            fixed.seed(call["seed"])
        if self.clock and "clock" in call:
            self.clock.now = call["clock"]
        try:
            key, value = "result", function(*given, **kwargs)
            if "await" in call:
                value = self._await(value)
        except Unrecordable:
            raise
        except BaseException as error:
            key, value = "raises", error
        if "keep" in call and key == "result":
            self._keep(call, value, arguments)
        came = {key: self.encoder.encode(value), "after": self.encoder.arguments(args, kwargs)}
        if "origin" in call:
            if (made_from := self.origins.get(call["args"][0]["ref"])) is None:
                raise Malformed('"origin" needs an iterator as the first argument')
            came["origin"] = self.encoder.arguments(*made_from)
        if key == "raises":
            came["error"] = value
        return came

    def check(self, call: Value) -> None:
        name = call["fn"]
        try:
            came = self.play(call)
            old, new = call.get("after", call), came["after"]
            result = call.get("result")
            if ("origin" not in call and result and result == came.get("result")
                    and old["args"] == new["args"] and old["kwargs"] == new["kwargs"]):
                return
            check_call(call)
            found = next(self.calls(call, came), None)
        except Malformed:
            raise
        except BaseException as error:
            check_call(call)
            raise self._failure(call, error) from None
        if found:
            trail = _trail(came["error"]) if "error" in came and "result" in call else ""
            raise Verdict("differs", f"{name} differs at {found[0]}", f"call:     {show_call(call)}"
                          f"\nrecorded: {found[1]}\nnow:      {found[2]}\n{trail}")

    @staticmethod
    def _failure(call: Value, error: BaseException) -> Verdict:
        name = call["fn"]
        shown = f"call:     {show_call(call)}\nrecorded: {show_outcome(call)}\n"
        if isinstance(error, Gone):
            return Verdict("differs", f"{error} is gone", shown)
        if isinstance(error, (Unrecordable, RecursionError)):
            what = error if isinstance(error, Unrecordable) else "a value that holds itself"
            return Verdict("differs", f"{name} now gives {what}", shown)
        missing = (error.name or "") if isinstance(error, ModuleNotFoundError) else "."
        if "." not in missing:
            return Verdict("unfit", f"{sys.executable} has no module {missing}", _trail(error))
        return Verdict("differs", f"{name} cannot be imported, or given its arguments",
                       shown + _trail(error))


def _trail(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)
              if "_reprise_" not in frame.filename and "importlib" not in frame.filename]
    return "".join(traceback.format_list(frames[-5:])
                   + traceback.format_exception_only(type(error), error))
