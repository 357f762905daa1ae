"""Finds and shows the first difference between two calls. As a program, between two traces."""

from __future__ import annotations

import json
import sys
from itertools import zip_longest

from _reprise_trace_decode import SCALARS, SEQUENCES, decode_simple
from _reprise_trace_types import TEXTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from _reprise_trace_encode import Value

    # A path, and the two values there as text.
    Difference = tuple[str, str, str]

MISSING = "nothing"
WIDTH = 300
BRACKETS = {"list": "[]", "tuple": "()", "set": "{}"}


def shorten(text: str) -> str:
    return text if len(text) <= WIDTH else f"{text[:WIDTH]}..."


def show(value: Value | None) -> str:
    """Much as Python would write it."""
    if value is None:
        return MISSING
    name, content, family = value["t"], value["v"], value.get("as")
    if family == "name":
        return f"{value['module']}.{name}"
    if family == "object":
        return f"<{name} #{value['ref']}>"
    if family == "registered":
        return f"{name}({show(content)})"
    if family == "exception" and "args" in content:
        return f"{name}{show(content['args'])}"
    if family:
        inner = [f"{key}={show(part)}" for key, part in content.items() if key[0] != "~"]
    elif name == "dict":
        return shorten("{%s}" % ", ".join(f"{show(k)}: {show(v)}" for k, v in content[:WIDTH]))
    elif isinstance(content, list) and not (content and isinstance(content[0], str)):
        inner = [show(part) for part in content[:WIDTH]]
    elif name in SCALARS or name == "bytes":
        simple = decode_simple(name, content, "<checkout>")
        return shorten(content if name == "int" and isinstance(content, str) else repr(simple))
    else:
        inner = [repr(content if isinstance(content, str) else "<checkout>".join(content))]
    start, end = BRACKETS[name] if name in BRACKETS and inner else (f"{name}(", ")")
    return shorten(start + ", ".join(inner) + end)


def show_with_type(value: Value) -> str:
    name = ".".join(filter(None, (value.get("module"), value["t"])))
    return show(value) if value.get("as") == "name" else f"{show(value)}, of the type {name}"


def show_call(call: Value) -> str:
    named = (f"{name}={show(value)}" for name, value in call["kwargs"].items())
    return shorten(f"{call['fn']}({', '.join([*map(show, call['args']), *named])})")


def show_outcome(call: Value) -> str:
    if "raises" in call:
        return f"raises {show(call['raises'])}"
    return f"returns {show(call['result'])}"


def _spelled(value: Value) -> Any:
    """A trace that a person wrote may spell a number or a date in another way."""
    name, content = value["t"], value["v"]
    return TEXTS[name][1](decode_simple(name, content, "")) if type(content) is str else content


class Comparer:
    """Compares by what is written. A replay knows more of classes and objects."""

    def same_class(self, old: Value, new: Value) -> bool:
        return (old["t"], old.get("module")) == (new["t"], new.get("module"))

    def attributes(self, old: Value, new: Value) -> Value | None:
        """Of the object `new`; None if it is not the one that `old` names."""
        return (new["v"] or {}) if old["ref"] == new["ref"] else None

    def calls(self, old: Value, new: Value) -> Iterator[Difference]:
        """The differences in what came of a call."""
        if ("raises" in old) != ("raises" in new):
            yield "outcome", show_outcome(old), show_outcome(new)
        for key in ("result", "raises"):
            yield from self.values(old.get(key), new.get(key), key)
        yield from self.arguments(old.get("after", old), new.get("after", old), "after the call, ")
        if "origin" in old and "origin" in new:
            yield from self.arguments(old["origin"], new["origin"], "after the iteration, ")

    def arguments(self, old: Value, new: Value, when: str) -> Iterator[Difference]:
        for place, pair in enumerate(zip_longest(old["args"], new["args"])):
            yield from self.values(*pair, f"{when}args[{place}]")
        for name in {**old["kwargs"], **new["kwargs"]}:
            yield from self.values(old["kwargs"].get(name), new["kwargs"].get(name),
                                   f"{when}kwargs[{name!r}]")

    def values(self, old: Value | None, new: Value | None, path: str) -> Iterator[Difference]:
        if old == new:
            return
        if old is None or new is None:
            yield path, show(old), show(new)
        elif old.get("as") != new.get("as") or not self.same_class(old, new):
            yield path, show_with_type(old), show_with_type(new)
        elif old.get("as") == "registered":
            yield from self.values(old["v"], new["v"], path)
        elif "as" in old:
            yield from self._fields(old, new, path)
        elif old["t"] == "dict":
            yield from self._items(old, new, path)
        elif old["t"] in ("set", "frozenset"):
            yield from self._members(old["v"], new["v"], path)
        elif old["t"] in SEQUENCES or all(
                isinstance(it["v"], list) and it["v"][:1] and isinstance(it["v"][0], dict)
                for it in (old, new)):
            for place, pair in enumerate(zip_longest(old["v"], new["v"])):
                yield from self.values(*pair, f"{path}[{place}]")
        elif old["t"] in TEXTS and _spelled(old) == _spelled(new):
            return
        elif isinstance(old["v"], str) and isinstance(new["v"], str) and old["v"] != new["v"]:
            yield self._texts(old, new, path)
        elif old["v"] != new["v"] and not (old["t"] == "float" and show(old) == show(new)):
            yield path, show(old), show(new)

    def _equal(self, old: Value, new: Value) -> bool:
        return next(self.values(old, new, ""), None) is None

    @staticmethod
    def _texts(old: Value, new: Value, path: str) -> Difference:
        pairs = enumerate(zip_longest(old["v"], new["v"]))
        start = next(place for place, (a, b) in pairs if a != b) // 80 * 80
        if not start or old["t"] not in ("str", "bytes"):
            return path, show(old), show(new)
        shown = start if old["t"] == "str" else start // 4 * 3
        return (f"{path}[{shown}:]", show({**old, "v": old["v"][start:]}),
                show({**new, "v": new["v"][start:]}))

    def _fields(self, old: Value, new: Value, path: str) -> Iterator[Difference]:
        before = old["v"] or {}
        after = self.attributes(old, new) if old["as"] == "object" else new["v"] or {}
        if after is None:
            yield path, show(old), show(new)
            return
        for name in {**before, **after}:
            if name[0] != "~":
                yield from self.values(before.get(name), after.get(name), f"{path}.{name}")

    def _items(self, old: Value, new: Value, path: str) -> Iterator[Difference]:
        for place, (before, after) in enumerate(zip_longest(old["v"], new["v"])):
            if before and after and self._equal(before[0], after[0]):
                yield from self.values(before[1], after[1], f"{path}[{show(before[0])}]")
                continue
            if before and not any(self._equal(before[0], key) for key, _ in new["v"]):
                yield f"{path}[{show(before[0])}]", show(before[1]), MISSING
            elif after and not any(self._equal(key, after[0]) for key, _ in old["v"]):
                yield f"{path}[{show(after[0])}]", MISSING, show(after[1])
            else:
                yield (f"the order of the keys of {path}, at place {place}",
                       show(before and before[0]), show(after and after[0]))
            return

    def _members(self, old: list[Value], new: list[Value], path: str) -> Iterator[Difference]:
        before, after = ({json.dumps(it): it for it in side} for side in (old, new))
        added = [member for key, member in after.items() if key not in before]
        for member in (member for key, member in before.items() if key not in after):
            twin = next((it for it in added if self._equal(member, it)), None)
            if not twin:
                yield f"a member of {path}", show(member), show(added[0] if added else None)
                return
            added.remove(twin)
        if added:
            yield f"a member of {path}", MISSING, show(added[0])


def compare_traces(first: str, second: str) -> str | None:
    """Says where two recordings first part."""
    comparer = Comparer()
    with open(first, "rb") as ones, open(second, "rb") as others:
        for number, lines in enumerate(zip_longest(ones, others), 1):
            if lines[0] == lines[1]:
                continue
            old, new = (json.loads(line or "{}") for line in lines)
            if not old or not new or old["fn"] != new["fn"]:
                found: Any = ("the call", *(show_call(it) if it else MISSING for it in (old, new)))
            else:
                found = next(comparer.arguments(old, new, ""), None) or next(
                    comparer.calls(old, new), None)
            if found:
                return (f"call {number}, of {(old or new)['fn']}, differs at {found[0]}\n"
                        f"first:  {found[1]}\nsecond: {found[2]}")
    return None


if __name__ == "__main__":
    if parting := compare_traces(*sys.argv[1:]):
        sys.stdout.buffer.write(parting.encode(errors="backslashreplace"))
