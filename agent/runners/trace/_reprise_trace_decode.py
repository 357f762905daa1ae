"""Turns the values of a trace into Python values."""

from __future__ import annotations

import json
from contextlib import suppress

from _reprise_trace_types import PARTS, PATHS, TEXTS, Malformed, locate, stand_in, standard_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _reprise_trace_encode import Encoder, Value

SCALARS = {"NoneType": type(None), "bool": bool, "int": int, "float": float, "str": str}
SEQUENCES = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
SET_EFFORT = 5_000


def decode_simple(name: str, content: Any, root: str) -> Any:
    """For a value that holds no others."""
    kind = type(content)
    try:
        if kind is SCALARS.get(name):
            return content
        if name == "float" and (kind is int or content in ("nan", "inf", "-inf", "-0.0")):
            return float(content)
        if name == "int" and kind is str and "0x" in content:
            return int(content, 16)
        if kind is list and (name == "str" or name in PATHS):
            return standard_type(name)(root.join(content))
        if kind is str and name in PATHS:
            return standard_type(name)(content)
        if kind is str and name in TEXTS:
            return TEXTS[name][2](standard_type(name), content)
    except (ArithmeticError, TypeError, ValueError):
        pass
    if name in (*SCALARS, *SEQUENCES, *TEXTS, *PARTS, *PATHS, "dict"):
        raise Malformed(f"{json.dumps(content)[:60]} is no value of the type {name}")
    raise Malformed(f"the type {name} is unknown")


def _arranged(kind: Any, members: list[Any]) -> Any:
    """A set that gives its members in this order, if some order of adding them leads to that."""
    adding = list(members)
    for attempt in range(4 + SET_EFFORT // (1 + len(members))):
        # One grows its table step by step, and the other sizes it at once.
        for made in (kind(adding), kind(dict.fromkeys(adding))):
            if list(made) == members:
                return made
        adding.sort(key=lambda it: hash((hash(it), attempt)))
    return made


def _exception(kind: Any, args: Any) -> Any:
    base = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    made = base.__new__(kind, *args)
    with suppress(TypeError):
        base.__init__(made, *args)
    return made


class Decoder:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.objects: dict[int, Any] = {}  # That are followed, by ref.
        self.stand_ins: dict[tuple[str, str], Any] = {}
        self._shared: dict[int, Any] = {}

    def arguments(self, call: Value) -> tuple[list[Any], dict[str, Any]]:
        self._shared = {}
        return ([self.decode(value) for value in call["args"]],
                {name: self.decode(value) for name, value in call["kwargs"].items()})

    def decode(self, value: Value) -> Any:
        name, content = value["t"], value["v"]
        if len(value) > 2:
            if "same" in value:
                rest = {key: part for key, part in value.items() if key != "same"}
                return self._shared.setdefault(value["same"], self.decode(rest))
            if "as" in value:
                return self._named(value)
            if "order" in value and name in SEQUENCES:
                members = [self.decode(content[place]) for place in value["order"]]
                return _arranged(SEQUENCES[name], members)
        if type(content) is list:
            if name in SEQUENCES:
                return SEQUENCES[name]([self.decode(item) for item in content])
            if name == "dict":
                return {self.decode(key): self.decode(item) for key, item in content}
            if name in PARTS:
                return PARTS[name][2](standard_type(name), [self.decode(it) for it in content])
        return decode_simple(name, content, self.encoder.roots[0])

    def type_of(self, value: Value) -> Any:
        key = value["module"], value["t"]
        if "shape" in value and key not in self.stand_ins:
            try:
                self.stand_ins[key] = stand_in(value["t"], value["as"], self.decode(value["shape"]))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise Malformed(f'the "shape" of {value["t"]} makes no class: {error}') from None
            self.encoder.names[self.stand_ins[key]] = key
        return self.stand_ins.get(key) or locate(*key)

    def _named(self, value: Value) -> Any:
        family = value["as"]
        if family == "object":
            if value["ref"] not in self.objects:
                raise Malformed(f"no earlier call has made the {value['t']} that it uses")
            return self.objects[value["ref"]]
        kind = self.type_of(value)
        if family == "name":
            return kind
        if family == "registered":
            if kind not in self.encoder.codecs():
                raise Malformed(f"trace_codecs.py has no codec for {value['t']}")
            return self.encoder.codecs()[kind][1](self.decode(value["v"]))
        parts = {name.lstrip("~"): self.decode(part) for name, part in value["v"].items()}
        if family == "enum":
            return kind(parts["value"])
        # The constructor has run once already, and may not leave its own results as they are.
        if family == "namedtuple":
            return tuple.__new__(kind, parts.values())
        made = _exception(kind, parts["args"]) if family == "exception" else object.__new__(kind)
        for name, part in parts.items():
            if name != "__str__":
                object.__setattr__(made, name, part)
        return made
