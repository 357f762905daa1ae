"""The standard library's types that a trace can hold, and the finding of others by name.

The tables import nothing until a value needs it, so that the user's modules may have any name.
"""

from __future__ import annotations

import sys
from binascii import a2b_base64, b2a_base64
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Entry = tuple[str, Callable[[Any], Any], Callable[[Any, Any], Any]]


class Unrecordable(Exception):
    """A value that a trace cannot hold. The argument names it."""


class Malformed(Exception):
    """Part of a trace is not in its format."""


class Gone(Exception):
    """The trace names something that the code no longer has."""


def _make(kind: Any, text: str) -> Any:
    return kind(text)


def _spread(kind: Any, parts: list[Any]) -> Any:
    return kind(*parts)


def _base64(value: bytes) -> str:
    return b2a_base64(value, newline=False).decode()


def _from_base64(kind: Any, text: str) -> Any:
    value = a2b_base64(text)
    if _base64(value) != text:
        raise ValueError(text)
    return kind(value)


def _iso(value: Any) -> str | None:
    """None where the text would lose the zone's name or the fold."""
    zone = value.tzinfo
    plain = zone is None or (type(zone).__name__ == "timezone" and len(zone.__getinitargs__()) == 1)
    return value.isoformat() if plain and not value.fold else None


def _from_iso(kind: Any, text: str) -> Any:
    return kind.fromisoformat(text)


PATHS = ("PosixPath", "PurePosixPath", "PureWindowsPath")

# By the type's name: its module, its text, and the way back.
TEXTS: dict[str, Entry] = {
    "bytes": ("builtins", _base64, _from_base64),
    "bytearray": ("builtins", _base64, _from_base64),
    "complex": ("builtins", str, _make),
    "Decimal": ("decimal", str, _make),
    "Fraction": ("fractions", str, _make),
    "UUID": ("uuid", str, _make),
    "date": ("datetime", str, _from_iso),
    "datetime": ("datetime", _iso, _from_iso),
    "time": ("datetime", _iso, _from_iso),
}

_MOMENT: Entry = (
    "datetime",
    lambda it: [it.replace(tzinfo=None).isoformat(), it.tzinfo, it.fold],
    lambda kind, parts: kind.fromisoformat(parts[0]).replace(tzinfo=parts[1], fold=parts[2]),
)

# The same for those that are a list of other values.
PARTS: dict[str, Entry] = {
    "datetime": _MOMENT,
    "time": _MOMENT,
    "timedelta": ("datetime", lambda it: [it.days, it.seconds, it.microseconds], _spread),
    "timezone": ("datetime", lambda it: it.__getinitargs__(), _spread),
    "ZoneInfo": ("zoneinfo", lambda it: [it.key], _spread),
    "range": ("builtins", lambda it: [it.start, it.stop, it.step], _spread),
    "slice": ("builtins", lambda it: [it.start, it.stop, it.step], _spread),
    "ellipsis": ("builtins", lambda it: [], lambda kind, parts: ...),
    "NotImplementedType": ("builtins", lambda it: [], lambda kind, parts: NotImplemented),
    "Pattern": ("re", lambda it: [it.pattern, it.flags],
                lambda kind, parts: import_module("re").compile(*parts)),
    "deque": ("collections", lambda it: [list(it), it.maxlen], _spread),
    "defaultdict": ("collections", lambda it: [it.default_factory, dict(it)], _spread),
    "Counter": ("collections", lambda it: [dict(it)], _spread),
    "OrderedDict": ("collections", lambda it: [dict(it)], _spread),
    "mappingproxy": ("builtins", lambda it: [dict(it)],
                     lambda kind, parts: type(vars(object))(*parts)),
    "SimpleNamespace": ("types", lambda it: [vars(it)], lambda kind, parts: kind(**parts[0])),
}


def standard_module(name: str) -> str | None:
    entry = TEXTS.get(name) or PARTS.get(name)
    return entry[0] if entry else "pathlib" if name in PATHS else None


def standard_type(name: str) -> Any:
    return getattr(import_module(standard_module(name) or "builtins"), name, None)


def is_standard(kind: type) -> bool:
    return standard_module(kind.__name__) == kind.__module__.partition(".")[0]


def _attribute(found: Any, path: str) -> Any:
    for part in path.split("."):
        found = getattr(found, part, None)
    return found


def is_importable(thing: Any, module: str, name: str) -> bool:
    """Whether another process would find `thing` under this name."""
    return module not in ("__main__", "__mp_main__") and (
        _attribute(sys.modules.get(module), name) == thing)


def locate(module: str, name: str) -> Any:
    try:
        found = _attribute(import_module(module), name)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        found = None
    if found is None:
        raise Gone(f"{module}.{name}")
    return found


def locate_dotted(dotted: str) -> Any:
    """The longest start of `dotted` that is a module and has the rest wins."""
    parts = dotted.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        try:
            return locate(".".join(parts[:cut]), ".".join(parts[cut:]))
        except Gone:
            continue
    raise Gone(dotted)


def shape_of(kind: Any, family: str) -> Any:
    """What it takes to make a like class. None if the class has code of its own."""
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__ == kind.__module__ else ():
            function = getattr(member, "fget", None) or getattr(member, "__func__", member)
            wrote_it = getattr(function, "__qualname__", "") == f"{base.__qualname__}.{name}"
            code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
            if wrote_it and code and code.co_filename == getattr(
                    sys.modules.get(kind.__module__), "__file__", None):
                return None
    if family != "enum" and not all(
            base.__module__ in (kind.__module__, "builtins", "typing") for base in kind.__mro__):
        return None
    if family == "enum":
        bases = [base.__name__ for base in kind.__bases__]
        if not all(base.__module__ in ("builtins", "enum") for base in kind.__bases__):
            return None
        return bases, {name: member.value for name, member in kind.__members__.items()}
    if family == "dataclass":
        options = kind.__dataclass_params__
        return list(kind.__dataclass_fields__), {
            name: getattr(options, name) for name in ("eq", "order", "frozen", "unsafe_hash")}
    return (list(kind._fields), {}) if family == "namedtuple" else None


def stand_in(name: str, family: str, shape: Any) -> Any:
    """A class for one that a script or a function had defined."""
    name, (names, options) = name.rpartition(".")[2], shape
    if family == "dataclass":
        return import_module("dataclasses").make_dataclass(name, names, **options)
    if family == "namedtuple":
        return import_module("collections").namedtuple(name, names)
    mixin = locate("builtins", names[0]) if len(names) > 1 else None
    return locate("enum", names[-1])(name, options, type=mixin)
