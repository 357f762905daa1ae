"""Reads the lines of a trace, and tells whether they are in its format. It runs no user's code."""

from __future__ import annotations

import json
import re

from _reprise_trace_decode import SEQUENCES, Decoder, decode_simple
from _reprise_trace_encode import Encoder
from _reprise_trace_types import PARTS, Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _reprise_trace_encode import Value

    Rules = dict[str, Callable[[Any], Any]]

DEEPEST_FORK = 100
YEAR_10000 = 253_402_300_800


def _a(kind: type) -> Callable[[Any], bool]:
    return lambda it: type(it) is kind


def _list_of(rule: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda it: type(it) is list and all(map(rule, it))


_numbers = _list_of(_a(int))


def _is_name(it: Any) -> bool:
    return type(it) is str and bool(re.fullmatch(r"[^\s\0./]+(\.[^\s\0./]+)*", it))


def _is_path(it: Any) -> bool:
    return type(it) is str and not re.search("[\0\ud800-\udfff]", it)


def _is_time(it: Any) -> bool:
    return type(it) in (int, float) and 0 <= it < YEAR_10000


def _holds_arguments(it: Any) -> bool:
    return type(it) is dict and type(it.get("args")) is list and type(it.get("kwargs")) is dict


CALL: Rules = {
    "after": _holds_arguments, "origin": _holds_arguments, "trace": _a(dict), "drop": _numbers,
    "process": lambda it: _numbers(it) and 0 < len(it) <= DEEPEST_FORK,
    "keep": _a(int), "seed": _a(int), "clock": _is_time, "await": lambda it: it is True,
    "via": lambda it: it in ("method", "attribute")}
CONDITIONS: Rules = {
    "calls": _a(int), "hash_seed": _a(int), "seed": _a(int), "clock": _is_time,
    "directory": _is_path, "roots": _list_of(_is_path)}
VALUE: Rules = {
    "module": _is_name, "ref": _a(int), "same": _a(int), "order": _numbers,
    "as": lambda it: it in (
        "name", "object", "registered", "enum", "dataclass", "namedtuple", "exception")}
# What the content of a family must have.
FIELDS = {"enum": "value", "exception": "args"}


def _check_keys(thing: Value, rules: Rules) -> None:
    for key, part in thing.items():
        if key in rules and not rules[key](part):
            raise Malformed(f'"{key}" cannot be {json.dumps(part)[:60]}')


def parse(line: bytes) -> Value:
    """Checks what it takes to attempt the call. `check_call` does the rest."""
    try:
        call: Value = json.loads(line.decode())
    except json.JSONDecodeError as error:
        raise Malformed(f"it is cut short, or is not JSON ({error.msg} at column {error.colno})")
    except UnicodeDecodeError:
        raise Malformed("it is not UTF-8")
    except (ValueError, RecursionError):
        raise Malformed("it is nested too deeply, or has a number of too many digits")
    if not (_holds_arguments(call) and type(call.get("fn")) is str
            and ("result" in call) != ("raises" in call)):
        raise Malformed('a call needs "fn", "args", "kwargs", and "result" or "raises"')
    if len(call) > 4:
        _check_keys(call, CALL)
        _check_keys(call.get("trace", {}), CONDITIONS)
    return call


def check_call(call: Value) -> None:
    if not (_is_name(call["fn"]) and "." in call["fn"]):
        raise Malformed(f"{json.dumps(call['fn'])[:60]} is not a name such as module.function")
    try:
        _check(call.get("result", call.get("raises")))
        for part in (call, *(call[key] for key in ("after", "origin") if key in call)):
            for value in (*part["args"], *part["kwargs"].values()):
                _check(value)
    except RecursionError:
        raise Malformed("it is nested too deeply") from None
    after = call.get("after", call)
    if len(after["args"]) != len(call["args"]) or after["kwargs"].keys() != call["kwargs"].keys():
        raise Malformed('"after" does not hold the arguments of the call')
    if "via" in call and not call["args"]:
        raise Malformed('"via" needs a first argument')
    if "origin" in call and not (call["args"] and "ref" in call["args"][0]):
        raise Malformed('"origin" needs an iterator as the first argument')


def _check(value: Any) -> bool:
    """Gives whether the value is free of the user's types."""
    if not (type(value) is dict and type(value.get("t")) is str and "v" in value):
        raise Malformed(f'{json.dumps(value)[:60]} is not a value with "t" and "v"')
    name, content = value["t"], value["v"]
    if len(value) > 2:
        _check_keys(value, VALUE)
        if "as" in value:
            _check_named(value)
            return False
    if type(content) is not list or not (name in SEQUENCES or name in PARTS or name == "dict"):
        decode_simple(name, content, "/")
        return True
    if "order" in value and sorted(value["order"]) != list(range(len(content))):
        raise Malformed('"order" does not name each member once')
    if name == "dict":
        if not all(type(pair) is list and len(pair) == 2 for pair in content):
            raise Malformed("a dict does not hold pairs")
        content = [part for pair in content for part in pair]
    plain = all([_check(part) for part in content])
    if plain and name not in ("list", "tuple"):
        try:
            Decoder(_PLAIN).decode(value)
        except RecursionError:
            raise
        except Exception as error:
            raise Malformed(f"its parts make no {name}: {error}") from None
    return plain


def _check_named(value: Value) -> None:
    name, content, family = value["t"], value["v"], value["as"]
    if (needed := "ref" if family == "object" else "module") not in value:
        raise Malformed(f'a {name} lacks its "{needed}"')
    if "shape" in value:
        _check(value["shape"])
    if family == "registered":
        _check(content)
    elif type(content) is dict and "" not in content and (
            family not in FIELDS or FIELDS[family] in content):
        for part in content.values():
            _check(part)
    elif content is not None or family not in ("name", "object"):
        raise Malformed(f"a {name} does not hold its fields")


_PLAIN = Encoder(["/"], "")
