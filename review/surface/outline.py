"""Says what a Python source binds, or what it asserts, without running it.

A request is a line "OUTLINE|ASSERTIONS SIZE" and the source; its answer is a line with a size, and
that many bytes of rows. review/surface/outline.h describes the rows.
"""

from __future__ import annotations

import ast
import gc
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DISPLAYS = (ast.List, ast.Tuple, ast.Set)
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
ASSERTING = re.compile(
    r"(^|\.)(_?assert\w*|fail|fail(If|Unless)\w*|raises|warns|deprecated_call|parametrize)$")


def dotted(node: Any) -> str:
    """Empty unless it is like `a.b.c`."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def texts(node: Any) -> list[str] | None:
    """The strings of a constant, a display or a dict's keys. None for anything else."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    if isinstance(node, ast.Call) and len(node.args) == 1 and dotted(node.func) in (
            "frozenset", "list", "set", "sorted", "tuple"):
        return texts(node.args[0])
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and (
            node.func.attr == "split" and not node.args and (whole := texts(node.func.value))):
        return whole[0].split()
    items = node.keys if isinstance(node, ast.Dict) else node.elts if isinstance(
        node, DISPLAYS) else None
    if items is None or not all(isinstance(item, ast.Constant) for item in items):
        return None
    return [text for item in items for text in texts(item) or ()]


def reads(node: Any, name: str, line: int) -> bool:
    """Whether the code on that line, in contrast to its comments and prose, uses the name."""
    if getattr(node, "id", None) == name or getattr(node, "value", None) == name:
        return True
    for child in ast.iter_child_nodes(node):
        first = (getattr(child, "decorator_list", None) or [child])[0]
        if getattr(first, "lineno", 0) <= line <= getattr(child, "end_lineno", line):
            if reads(child, name, line):
                return True
    return False


class Outline:
    def __init__(self, source: bytes, tree: ast.Module) -> None:
        self.source, self.tree = source, tree
        self.rows: list[tuple[str, str, str, str, int]] = []
        self.values: dict[str, Any] = {}
        self.hooks: list[Any] = []
        self.block(tree.body, "")
        for hook in self.hooks:
            self.lazy_names(hook)

    def add(self, kind: str, name: str, offer: int = 1, module: str = "", target: str = "") -> None:
        self.rows.append((kind, name, module, target, offer))

    def is_used(self, name: str, statement: Any) -> bool:
        line, place, word = 1, 0, name.encode()
        while (found := self.source.find(word, place + 1)) >= 0:
            line += self.source.count(b"\n", place, found)
            place, end = found, found + len(word)
            edges = self.source[found - 1:found] + self.source[end:end + 1]
            if not (statement.lineno <= line <= statement.end_lineno or re.search(rb"\w", edges)):
                if reads(self.tree, name, line):
                    return True
        return False

    def block(self, body: Any, scope: str, is_enum: bool = False) -> None:
        for node in body:
            if isinstance(node, FUNCTIONS):
                self.function(node, scope)
            elif isinstance(node, ast.ClassDef):
                bases = [dotted(getattr(base, "value") if isinstance(base, ast.Subscript) else base)
                         for base in node.bases]
                self.add("class", scope + node.name, target=",".join(filter(None, bases)))
                self.block(node.body, f"{scope}{node.name}.",
                           any(base.endswith(("Enum", "Flag")) for base in bases))
            elif isinstance(node, ast.Assign):
                for target in node.targets:
                    self.assign(target, node.value, scope, is_enum)
            elif isinstance(node, ast.AnnAssign):
                if node.value or scope:
                    self.assign(node.target, node.value, scope, is_enum)
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                if not scope:
                    self.imports(node)
            elif isinstance(node, ast.AugAssign):
                if dotted(node.target) == "__all__":
                    self.exports(node.value)
            elif isinstance(node, ast.Expr):
                if dotted(getattr(node.value, "func", None)).startswith("__all__."):
                    self.edit_exports(node.value)
            elif isinstance(node, ast.Delete):
                gone = {scope + dotted(target) for target in node.targets}
                self.rows = [row for row in self.rows
                             if row[1] not in gone and row[1].partition(".")[0] not in gone]
            elif isinstance(node, ast.Return):
                raise SyntaxError("'return' outside function", ("", node.lineno, 0, ""))
            elif type(node).__name__ == "TypeAlias":
                self.add("value", scope + node.name.id)
            elif isinstance(node, ast.If) and self.never_at_import(node.test):
                self.block(node.orelse, scope, is_enum)
            else:
                for target in (getattr(node, "target", None),
                               *(item.optional_vars for item in getattr(node, "items", ()))):
                    if isinstance(target, ast.Name):
                        self.add("value", scope + target.id, offer=0)
                for field in BLOCKS:
                    self.block(getattr(node, field, ()), scope, is_enum)

    @staticmethod
    def never_at_import(test: Any) -> bool:
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq):
            sides = (test.left, test.comparators[0])
            return any(dotted(a) == "__name__" and texts(b) == ["__main__"]
                       for a, b in (sides, sides[::-1]))
        return dotted(test).endswith("TYPE_CHECKING") or (
            isinstance(test, ast.Constant) and not test.value)

    def function(self, node: Any, scope: str) -> None:
        self.add("function", scope + node.name)
        if node.name == "__getattr__" and not scope and node.args.args:
            self.hooks.append(node)
        for statement in node.body if node.name == "__init__" and scope else ():
            for target in getattr(statement, "targets", [getattr(statement, "target", None)]):
                if isinstance(target, ast.Attribute) and dotted(target.value) == "self":
                    self.add("value", scope + target.attr, offer=0)

    def assign(self, target: Any, value: Any, scope: str, is_enum: bool) -> None:
        if isinstance(target, (*DISPLAYS, ast.Starred)):
            for part in getattr(target, "elts", None) or [getattr(target, "value", None)]:
                self.assign(part, None, scope, is_enum)
        if not isinstance(target, ast.Name):
            return
        name, alias = target.id, dotted(value)
        if name == "__all__" and not scope:
            self.add("has-all", "")
            return self.exports(value)
        self.values[scope + name] = value
        is_method = scope and alias and ("function", scope + alias, "", "", 1) in self.rows
        offer = int(not scope or is_enum or name.isupper() or bool(is_method) or (
            dotted(getattr(value, "func", None)) in ("property", "staticmethod", "classmethod")))
        if alias and not scope:
            self.add("alias", name, target=alias)
        else:
            plain = isinstance(value, (ast.Constant, ast.Dict, ast.Lambda, *DISPLAYS))
            self.add("function" if plain else "value", scope + name, offer)

    def imports(self, node: Any) -> None:
        for alias in node.names:
            name, explicit = alias.asname or alias.name, 2 * (alias.asname == alias.name)
            if isinstance(node, ast.Import):
                top = name.partition(".")[0]
                self.add("import", top, explicit, alias.name if alias.asname else top)
                continue
            module = "." * node.level + (node.module or "")
            if name == "*":
                self.add("star", "", module=module)
                continue
            unused = not (explicit or name[0] == "_" or module in ("__future__", "typing")
                          or self.is_used(name, node))
            self.add("from", name, explicit or int(unused), module, alias.name)

    def exports(self, value: Any) -> None:
        if (names := texts(value)) is not None:
            for name in filter(str.isidentifier, names):
                self.add("all", name)
        elif isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add):
            self.exports(value.left)
            self.exports(value.right)
        elif isinstance(value, DISPLAYS):
            for item in value.elts:
                self.exports(item.value if isinstance(item, ast.Starred) else item)
        elif dotted(value).endswith(".__all__"):
            self.add("all-of", "", target=dotted(value)[:-len(".__all__")])
        elif texts(self.values.get(dotted(value))) is not None:
            self.exports(self.values[dotted(value)])
        elif dotted(value) != "__all__":
            self.add("open-all", "")

    def edit_exports(self, call: Any) -> None:
        for argument in call.args:
            if call.func.attr == "remove":
                self.rows = [row for row in self.rows
                             if row[0] != "all" or [row[1]] != texts(argument)]
            elif call.func.attr in ("append", "extend"):
                self.exports(argument)

    def lazy_names(self, hook: Any) -> None:
        """The names that a module's __getattr__ tests for, or looks up in a table."""
        asked = hook.args.args[0].arg
        pending = list(hook.body)
        names: list[str] = []
        owners = []
        while pending:
            node = pending.pop()
            if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise) and isinstance(
                    getattr(node.test, "ops", [None])[0], (ast.Eq, ast.In)):
                pending += node.orelse  # It only explains that these names are gone.
                continue
            pending += ast.iter_child_nodes(node)
            tables: list[Any] = []
            if isinstance(node, ast.Assign):
                self.values.setdefault(dotted(node.targets[0]), node.value)
            elif isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                tables = sides if asked in map(dotted, sides) else []
            elif isinstance(node, ast.Subscript) and dotted(node.slice) == asked:
                tables = [node.value]
            elif isinstance(node, ast.Call) and asked in map(dotted, node.args):
                if dotted(node.func) == "getattr":
                    owners.append(dotted(node.args[0]))
                tables = [getattr(node.func, "value", None)]
            elif type(node).__name__ == "MatchValue":
                tables = [node.value]
            for table in tables:
                if dotted(table) == "__all__":
                    names += [row[1] for row in self.rows if row[0] == "all"]
                local = (it.value for it in hook.body if isinstance(it, ast.Assign)
                         and dotted(it.targets[0]) == dotted(table) != "")
                names += texts(next(local, self.values.get(dotted(table), table))) or ()
        for name in sorted(filter(str.isidentifier, set(names))):
            self.add("lazy", name)
        if not names and (owners := list(filter(None, owners))):
            self.block([node for node in hook.body
                        if isinstance(node, (ast.Import, ast.ImportFrom))], "")
            for owner in owners:
                self.add("forward", "", target=owner)


def constants(body: Any) -> dict[str, list[Any]]:
    """What is assigned without a call, as expected values often are."""
    found: dict[str, list[Any]] = {}
    for node in body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value and (
                not isinstance(node.value, (ast.Call, ast.Await, ast.Name, ast.Attribute))):
            for target in getattr(node, "targets", None) or [getattr(node, "target")]:
                found.setdefault(dotted(target), []).append(node.value)
    return found


def assertions(node: Any, known: dict[str, list[Any]]) -> Iterator[tuple[int, str, str]]:
    """The line of each, its text, and that of the constants that it uses."""
    if isinstance(node, (ast.Module, *FUNCTIONS)):
        scope = node.body if isinstance(node, ast.Module) else ast.walk(node)
        known = {**known, **constants(scope)}
    callee = getattr(node, "func", None)
    if isinstance(node, ast.Assert) or (callee and ASSERTING.search(
            getattr(callee, "attr", None) or dotted(callee))):
        claim = getattr(node, "test", node)
        used = sorted({it.id for it in ast.walk(claim) if isinstance(it, ast.Name)} & known.keys())
        given = [f"{name} = {ast.unparse(value)}" for name in used for value in known[name]]
        text = "assert " * (claim is not node) + ast.unparse(claim)
        yield node.lineno, " ".join(text.splitlines()), ascii([text, *given])
        return
    for child in ast.iter_child_nodes(node):
        yield from assertions(child, known)


def answer(question: bytes, source: bytes) -> str:
    try:
        tree = ast.parse(source)
        rows: Any = Outline(source, tree).rows if question == b"OUTLINE" else (
            (line, text.replace("\t", " "), key) for line, text, key in assertions(tree, {}))
        return "".join("\t".join(map(str, row)) + "\n" for row in rows)
    except SyntaxError as error:
        line, why = error.lineno, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        line, why = 0, str(error) or "it is nested too deeply"
    line = line or source.count(b"\n", 0, max(0, source.find(b"\0"))) + 1
    return f"!\t{line}\t{why} (Python {sys.version.split()[0]})"


def serve() -> None:
    gc.disable()  # Syntax trees have no cycles.
    sys.setrecursionlimit(5_000)
    while request := sys.stdin.buffer.readline():
        question, size = request.split()
        reply = answer(question, sys.stdin.buffer.read(int(size))).encode(errors="backslashreplace")
        sys.stdout.buffer.write(b"%d\n%b" % (len(reply), reply))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
