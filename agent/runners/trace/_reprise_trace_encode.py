"""Turns Python values into the values of a trace. docs/traces.md has the format."""

from __future__ import annotations

import json
import os
import re
import sys
from enum import Enum
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType

from _reprise_trace_types import (
    PARTS, PATHS, TEXTS, Unrecordable, is_importable, is_standard, shape_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Value = dict[str, Any]

FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodDescriptorType)
# Python refuses to read or write longer numbers in decimal.
HUGE = 10**600
SMALL_SET = 8
INFINITY = float("inf")
# JSON would join the two into one character.
SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def family_of(kind: Any) -> str | None:
    """For a class whose instances are recorded by their content."""
    if issubclass(kind, Enum):
        return "enum"
    if issubclass(kind, BaseException):
        return "exception"
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return "namedtuple"
    return "dataclass" if hasattr(kind, "__dataclass_fields__") else None


def attributes_of(thing: Any) -> dict[str, Any]:
    slots = (name for base in type(thing).__mro__ for name, member in vars(base).items()
             if type(member).__name__ == "member_descriptor" and "__slots__" in vars(base))
    found = {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
    return {**found, **getattr(thing, "__dict__", {})}


class Encoder:
    """`roots` are the places of the checkout, and `codecs_file` holds the user's own codecs."""

    def __init__(self, roots: list[str], codecs_file: str) -> None:
        self.roots = roots
        self.root_pattern = re.compile(
            r"(?<![\w.-])(?:%s)(?![\w.-])" % "|".join(map(re.escape, roots)))
        self.codecs_file = codecs_file
        self._codecs: dict[type, Any] | None = None
        # The module and name by which a class is known, where that is not its own.
        self.names: dict[type, tuple[str, str]] = {}
        self.modules: set[str] = set()  # That values have named.
        self.refs: dict[int, int] = {}  # Of the objects that are followed, by id.
        # By ref, "iterator" or "context manager" for those whose types a refactor may change.
        self.roles: dict[int, str] = {}
        self.states: dict[int, Any] = {}  # By ref, the public attributes as last seen.
        self.doubts: set[str] = set()  # Why a replay might not have the same arguments.
        self.with_attributes = True
        self._for_call = False
        self._seen: dict[int, tuple[Any, Value]] | None = None
        self._shared = 0
        self._open: set[int] = set()
        self._encoders: dict[type, Callable[[Any], Value]] = {
            type(None): lambda value: {"t": "NoneType", "v": None},
            bool: lambda value: {"t": "bool", "v": value},
            int: lambda value: {"t": "int", "v": value if -HUGE < value < HUGE else hex(value)},
            float: self._float,
            str: self._text,
            tuple: lambda value: {"t": "tuple", "v": [self.encode(item) for item in value]},
        }

    def codecs(self) -> dict[type, Any]:
        if self._codecs is None:
            import runpy

            self._codecs = {}
            try:
                if os.path.exists(self.codecs_file):
                    self._codecs = dict(runpy.run_path(self.codecs_file)["CODECS"])
            except Exception as error:
                self._codecs = None
                raise Unrecordable(f"a value that needs the CODECS of trace_codecs.py, which gave "
                                   f"{type(error).__name__}: {error}") from error
        return self._codecs

    def arguments(self, args: Any, kwargs: Any, for_call: bool = False) -> Value:
        """With `for_call`, it refuses what could not be made again."""
        self._seen, self._shared, self._for_call = {}, 0, for_call
        try:
            return {"args": [self.encode(value) for value in args],
                    "kwargs": {name: self.encode(value) for name, value in kwargs.items()}}
        finally:
            self._seen, self._for_call = None, False

    def encode(self, value: Any) -> Value:
        if encoder := self._encoders.get(type(value)):
            return encoder(value)
        if self._seen is None:
            return self._other(value)
        # A change made through one name for a thing shows through the other.
        if known := self._seen.get(id(value)):
            if "same" not in known[1] and known[1].get("as") not in ("name", "object") and (
                    getattr(type(value), "__hash__") in (None, object.__hash__)):
                self._shared += 1
                known[1]["same"] = self._shared
            return known[1]
        encoded = self._other(value)
        self._seen[id(value)] = value, encoded
        return encoded

    @staticmethod
    def _float(value: float) -> Value:
        # As JSON numbers, these would be invalid, or equal to another.
        plain = -INFINITY < value < INFINITY and (value or str(value) == "0.0")
        return {"t": "float", "v": value if plain else str(value)}

    def _text(self, value: str, name: str = "str") -> Value:
        if not value.isascii() and SURROGATE_PAIR.search(value):
            raise Unrecordable("a str with a pair of surrogates")
        parts = self.root_pattern.split(value) if "/" in value else ()
        return {"t": name, "v": parts if len(parts) > 1 else value}

    def _other(self, value: Any) -> Value:
        kind = type(value)
        name = kind.__name__
        if kind is list:
            return {"t": name, "v": [self.encode(item) for item in value]}
        if kind is dict:
            return {"t": name, "v": [[self.encode(k), self.encode(v)] for k, v in value.items()]}
        if kind is set or kind is frozenset:
            return self._set(value)
        if is_standard(kind):
            if name in PATHS:
                return self._text(str(value), name)
            if name in TEXTS and (text := TEXTS[name][1](value)) is not None:
                return {"t": name, "v": text}
            return {"t": name, "v": [self.encode(part) for part in PARTS[name][1](value)]}
        if kind in self.codecs():
            return self._named(kind, "registered", self.encode(self.codecs()[kind][0](value)))
        if id(value) in self.refs:
            return self._followed(value)
        if isinstance(value, type) or kind in FUNCTIONS:
            return self._by_name(value)
        family = family_of(kind)
        if not family:
            title = ".".join(self.name_of(kind)).replace("builtins.", "")
            raise Unrecordable(f"a value of the unknown type {title}" + (
                ", and no recorded call made that one" if self._for_call and kind in self.names
                else ""))
        return self._named(kind, family, self._content(value, family))

    def _set(self, value: Any) -> Value:
        members = list(value)
        parts = [self.encode(member) for member in members]
        places = sorted(range(len(parts)), key=lambda place: json.dumps(parts[place]))
        encoded: Value = {"t": type(value).__name__, "v": [parts[place] for place in places]}
        # The code may depend on the order of an argument, and that depends on how it was built.
        if self._seen is not None and list(set(members[place] for place in places)) != members:
            encoded["order"] = sorted(range(len(places)), key=places.__getitem__)
            if len(members) > SMALL_SET:
                self.doubts.add("the order of a large set cannot always be made again")
        return encoded

    def _content(self, value: Any, family: str) -> Any:
        if family == "enum":
            return {"name": self.encode(value.name), "value": self.encode(value.value)}
        if family == "namedtuple":
            return {name: self.encode(item) for name, item in zip(value._fields, value)}
        parts = attributes_of(value)
        if family == "dataclass":
            fields = sys.modules["dataclasses"].fields(value)
            content = {field.name: self.encode(getattr(value, field.name))
                       for field in fields if hasattr(value, field.name)}
            # What is no field, and private, serves only to make the value again.
            return {**content, **{("~" if name[0] == "_" else "") + name: self.encode(part)
                                  for name, part in parts.items()
                                  if name not in content and name != "__orig_class__"}}
        parts = {("~" if name[0] == "_" else "") + name: part for name, part in parts.items()
                 if name[0] != "_" or (self._seen is not None and name[:2] != "__")}
        for name in ("filename", "filename2") if isinstance(value, OSError) else ():
            if getattr(value, name) is not None:
                parts[name] = getattr(value, name)
        if getattr(type(value), "__str__") is not BaseException.__str__:
            parts["__str__"] = str(value)
        return {name: self.encode(part) for name, part in {"args": value.args, **parts}.items()}

    def name_of(self, thing: Any) -> tuple[str, str]:
        module = getattr(thing, "__objclass__", thing).__module__ or "builtins"
        module, name = self.names.get(thing) or (module, thing.__qualname__)
        self.modules.add(module)
        return "__main__" if module == "__mp_main__" else module, name

    def _by_name(self, thing: Any) -> Value:
        module, name = self.name_of(thing)
        if not is_importable(thing, module, name):
            raise Unrecordable(f"the {type(thing).__name__} {module}.{name}, "
                               "which cannot be imported by name")
        return {"t": name, "module": module, "as": "name", "v": None}

    def _named(self, kind: type, family: str, content: Any) -> Value:
        module, name = self.name_of(kind)
        encoded = {"t": name, "module": module, "as": family, "v": content}
        if self._seen is not None and not is_importable(kind, module, name):
            if shape := shape_of(kind, family):
                encoded["shape"] = self.encode(shape)
            elif self._for_call:
                raise Unrecordable(f"a value of the type {module}.{name}, "
                                   "which cannot be imported by name")
        return encoded

    def _followed(self, thing: Any) -> Value:
        ref = self.refs[id(thing)]
        if ref in self.roles:
            return {"t": self.roles[ref], "as": "object", "ref": ref, "v": None}
        module, name = self.name_of(type(thing))
        encoded = {"t": name, "module": module, "as": "object", "ref": ref, "v": None}
        if self.with_attributes and ref not in self._open:
            self._open.add(ref)
            try:
                encoded["v"] = {name: self.encode(part)
                                for name, part in attributes_of(thing).items() if name[0] != "_"}
            finally:
                self._open.remove(ref)
            if self._for_call and self.states.get(ref, encoded["v"]) != encoded["v"]:
                self.doubts.add(f"a {module}.{name} changed between its calls")
            self.states[ref] = encoded["v"]
        return encoded
