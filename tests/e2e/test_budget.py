"""Public names, the diff budget, and the guide to refactoring."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM

ROWS = """
    class Row:
        def cells(self): pass
    def parse(text): pass
    """


def names(project, source, file="pkg/mod.py", **others):
    project.write({"pkg/__init__.py": "", "pkg/rows.py": ROWS, file: source, **others})
    done = project.run("surface", file)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def gone(project, *flags, **options):
    report = project.json("budget", "--max-files", 99, *flags, **options)
    found = [f"{it['file']}::{it['name']}" for it in report["removed_symbols"]]
    assert report.status == bool(found)
    return found


def test_the_surface_is_read_without_running_the_code(project):
    assert names(project, """
        import os, sys as sys
        from os import path
        from typing import TYPE_CHECKING
        from .rows import parse, Row
        raise SystemExit(Row)  # Not parse.
        LIMIT: int = 3
        a, (b, _c) = 1, (2, 3)
        only_annotated: int
        temporary = 1
        del temporary
        for loop in (): pass
        if TYPE_CHECKING:
            from .rows import Row as Typed
        if os.name == "nt":
            def windows(): pass
        else:
            try:
                async def posix(): pass
            except ImportError:
                fallback = None
        class _Base:
            def close(self): pass
        class Table(_Base):
            SIZE = 1
            def __init__(self): self.rows = []
            def _hidden(self): pass
            @property
            def width(self):
                def inner(): pass
            class Cell:
                def text(self): pass
        if __name__ == "__main__":
            arguments = 1
        """) == ["LIMIT", "Table", "Table.Cell", "Table.Cell.text", "Table.SIZE", "Table.close",
                 "Table.width", "a", "b", "fallback", "parse", "posix", "sys", "windows"]


def test_all_stars_and_getattr(project):
    assert names(project, """
        from . import rows
        from .rows import *
        __all__ = ["_odd"] + ["parse"]
        __all__ += ("one",)
        __all__.append("two")
        _odd = one = two = unlisted = 1
        """) == ["_odd", "one", "parse", "two"]
    assert names(project, "from .rows import *", "pkg/__init__.py") == ["Row", "parse"]
    assert names(project, """
        _MOVED = {"old": "new"}
        def __getattr__(name):
            if name == "dead": raise AttributeError("removed")
            if name in ("a", "b"): return 1
            return _MOVED[name]
        """) == ["a", "b", "old"]


def test_sources_as_people_save_them(project, tmp_path):
    for source in (b"\xef\xbb\xbfdef caf\xc3\xa9():\r\n\tpass\r\n",
                   b"# coding: latin-1\ndef caf\xe9(): '\\d'"):
        assert names(project, source) == ["café"]
    (tmp_path / "loose.py").write_text("def f(): pass\ndef g(:\n")
    assert "loose.py:2" in project.at(tmp_path).refusal("surface", "loose.py")
    (tmp_path / "loose.py").write_text("def f(): pass\nif f:\n    return 1\n")
    assert "loose.py:3" in project.at(tmp_path).refusal("surface", "loose.py")
    assert "no such file" in project.refusal("surface", "missing.py")


def test_a_snapshot(project):
    project.write({"pkg/__init__.py": "", "pkg/rows.py": ROWS, "pkg/_private.py": "A = 1",
                   "pkg/build/rows.py": ROWS, "pkg/local.py": "A = 1",
                   ".gitignore": "build\nlocal*"})
    assert project.run("surface", ".", "--save", "../pkg.surface", cwd="pkg").returncode == 0
    saved = (project.root / "pkg.surface").read_bytes()
    assert saved.split() == [b"pkg/rows.py::" + name for name in (b"Row", b"Row.cells", b"parse")]
    project.write({"pkg.surface": b"\xef\xbb\xbf# Frozen.\n\n" + saved.replace(b"\n", b" \r\n"),
                   "pkg/_impl.py": ROWS, "pkg/rows.py": "from ._impl import *\nNEW = 1"})
    report = project.json("surface", "--against", "pkg.surface")
    assert (report.status, [it["name"] for it in report["added_symbols"]]) == (0, ["NEW"])
    project.write({"pkg/_impl.py": ROWS.replace("cells", "fields")})
    done = project.run("surface", "--against", "pkg.surface")
    assert done.returncode == 1 and "gone  pkg/rows.py::Row.cells" in done.stdout
    project.write({"pkg.surface": saved + b"<<<<<<< HEAD"})
    assert "line 4" in project.refusal("surface", "--against", "pkg.surface")
    project.write({"pkg.surface": saved.replace(b"\n", b"\r")})
    assert "line 1" in project.refusal("surface", "--against", "pkg.surface")


ALL_OF_ROWS = ["pkg/rows.py::Row", "pkg/rows.py::Row.cells", "pkg/rows.py::parse"]
HEIR = "from .rows import Row\nclass Heir(Row): pass"


@pytest.mark.parametrize("before, after, lost", [
    pytest.param({}, {"pkg/rows.py": None, "pkg/lines.py": ROWS}, ALL_OF_ROWS, id="renamed"),
    pytest.param({}, {"pkg/rows.py": None, "pkg/rows/__init__.py": "from .a import *",
                      "pkg/rows/a.py": ROWS}, [], id="module to package"),
    pytest.param({}, {"pkg/rows.py": None, "pkg/__init__.py": None, "src/pkg/rows.py": ROWS,
                      "src/pkg/__init__.py": ""}, [], id="into src"),
    pytest.param({}, {"pkg/rows.py": "from pkg import _new\nRow, x = 1, 2\nparse = _new.parse",
                      "pkg/_new.py": ROWS}, [], id="aliases"),
    pytest.param({}, {"pkg/rows.py": "from ._new import Row, parse", "pkg/_new.py": "class Row: 1"},
                 ALL_OF_ROWS[1:], id="re-export of less"),
    pytest.param({}, {"pkg/rows.py": "from .typo import Row, parse"}, ALL_OF_ROWS,
                 id="re-export of nothing"),
    pytest.param({}, {"pkg/rows.py": "import typing\nif typing.TYPE_CHECKING: from .a import *",
                      "pkg/a.py": ROWS}, ALL_OF_ROWS, id="only for type checkers"),
    pytest.param({}, {"pkg/rows.py": "if False:\n from .a import *", "pkg/a.py": ROWS}, ALL_OF_ROWS,
                 id="only in dead code"),
    pytest.param({}, {"pkg/rows.py": ROWS + "__all__ = ['Row']"}, ALL_OF_ROWS[2:], id="unlisted"),
    pytest.param({}, {"pkg/rows.py": "class _B:\n def cells(s): 1\nclass Row(_B): 1\nparse = 1"},
                 [], id="pulled up"),
    pytest.param({}, {"pkg/rows.py": "def __getattr__(name):\n if name in {'Row'}: return 1"},
                 ALL_OF_ROWS[2:], id="behind getattr"),
    pytest.param({"pkg/heir.py": HEIR}, {"pkg/rows.py": ROWS.replace("cells", "_cells")},
                 ALL_OF_ROWS[1:2], id="a method is told once"),
    pytest.param({"pkg/heir.py": HEIR}, {"pkg/heir.py": "class Heir: pass"},
                 ["pkg/heir.py::Heir.cells"], id="disinherited"),
    pytest.param({"pkg/__init__.py": "from ._a import Line", "pkg/_b.py": ROWS,
                  "pkg/_a.py": "from ._b import Row as Line"}, {"pkg/_b.py": "class Row: pass"},
                 ["pkg/__init__.py::Line.cells"], id="through unchanged modules"),
    pytest.param({"pkg/shim.py": "from .rows import parse"}, {"pkg/shim.py": None},
                 ["pkg/shim.py::parse"], id="a module of re-exports"),
    pytest.param({"a.py": "from b import *\nA = 1", "b.py": "from a import *\nB = 1"},
                 {"b.py": "from a import *"}, ["a.py::B", "b.py::B"], id="a circle"),
    pytest.param({"pkg/_a.py": ROWS, "tests/util.py": ROWS, "test_a.py": ROWS, "old.py": "print 1",
                  "use.py": "from os import sep\nfrom pkg.rows import parse\nparse(1)"},
                 {"pkg/_a.py": None, "tests/util.py": "broken(", "test_a.py": "", "use.py": "",
                  "old.py": "print(1)"}, [], id="no surface"),
])
def test_lost_names(project, before, after, lost):
    project.history({"pkg/__init__.py": "", "pkg/rows.py": ROWS, **before}, after)
    assert gone(project) == lost


def test_a_link_keeps_a_moved_modules_names(project):
    project.history({"pkg/rows.py": ROWS}, {"pkg/rows.py": None, "lib/lines.py": ROWS})
    (project.root / "pkg").mkdir(exist_ok=True)
    (project.root / "pkg/rows.py").symlink_to("../lib/lines.py")
    assert gone(project) == []


def test_files_are_counted_from_the_merge_base_in_any_directory(project):
    project.history({"deep/er/_a.py": "_A = 1\n" * 9, "_b.py": ""}, {"_b.py": "_B = 1"})
    project.git("checkout", "-q", "main")
    project.commit({"later.py": "LATER = 1"})
    project.git("checkout", "-q", "feature")
    project.git("mv", "deep/er/_a.py", "deep/er/_moved.py")
    project.write({"new é.py": "", "native.c": "", "notes.md": "", "build/x.py": "",
                   ".gitignore": "build/"})
    report = project.json("budget", cwd="deep/er")
    assert (report.status, report["max_files"], report["files"]) == (
        1, 3, ["_b.py", "deep/er/_moved.py", "native.c", "new é.py"])
    project.write({"reprise.toml": 'max_files = 2\nbudget_include = ["*.py", "/*.m[d]"]\n'
                                   'budget_exclude = ["deep/", "new*"]'})
    report = project.json("budget")
    assert (report.status, report["files"]) == (0, ["_b.py", "notes.md"])
    assert "--budget-include" in project.refusal("budget", "--budget-include", "[")
    project.write({"_b.py": "_B = 1\ndef f(:"})
    assert "_b.py:2" in project.refusal("budget")


def test_a_change_to_the_budget_itself_is_told(project):
    project.history({"reprise.toml": "max_files = 1"}, {"reprise.toml": "max_files = 9"})
    assert "edits reprise.toml" in project.run("budget").stdout


def test_each_commit_and_a_suggestion(project):
    project.history({"rows.py": ROWS})
    for step in range(4):
        project.commit({f"_{step}{n}.py": f"_N = {step}, {n}" for n in range(2)})
    assert [project.run("budget", *flags).returncode for flags in ([], ["--per-commit"])] == [1, 0]
    project.commit({"rows.py": None, **{f"_big{n}.py": f"_B = {n}" for n in range(4)}})
    project.write({"rows.py": ROWS})
    report = project.json("budget", "--per-commit")
    assert (report.status, report["removed_symbols"]) == (1, [])
    assert [(len(it["files"]), it["blocking"]) for it in report["commits"]] == [
        (0, False), *[(2, False)] * 4, (5, True), (1, False)]
    assert project.json("budget", "--suggest") == {
        "max_files": 2, "commits": 5, "median_files": 2, "most_files": 5}


def test_strict_guards_what_a_refactor_is_judged_by(project):
    tests = """
        def test_a():
            expected = [1, 2]
            assert f("a") == expected
        def test_b(self): self.assertEqual(g(), 2)
        """
    project.history({"test_a.py": tests, "traces/calls.jsonl": "1", "a_test.go": 't.Fatal("a")',
                     "determinism_baseline.json": "1"})

    def changes(files):
        project.write(files)
        report = project.json("budget", "--strict")
        assert report.status == bool(report["oracle_changes"])
        return [(it["kind"], it["file"], it.get("line")) for it in report["oracle_changes"]]

    assert changes({"test_a.py": None, "test_moved.py": tests.replace('"a"', "(  'a' )")
                    + "def test_new(): assert h()"}) == []
    assert changes({"test_moved.py": tests.replace("2", "3"), "traces/calls.jsonl": "2",
                    "a_test.go": "", "determinism_baseline.json": None}) == [
        ("baseline", "determinism_baseline.json", None), ("trace", "traces/calls.jsonl", None),
        ("assertion", "a_test.go", 1), ("assertion", "test_a.py", 3), ("assertion", "test_a.py", 4)]
    assert project.run("budget").returncode == 0


def test_check_includes_the_guards_that_are_set(project):
    project.commit({"lib.py": "def f(): return 1\ndef g(): pass", "app.py": "from lib import f\n"
                    "print(f())", "test_it.py": "import lib\ndef test_it(): assert lib.f()"})
    for words in (["gate", "--runs", 2, "--save", "determinism_baseline.json"],
                  ["trace", "record", "--module", "lib"]):
        assert project.run(*words, "--", sys.executable, "app.py").returncode == 0
    project.history({"reprise.toml": "max_files = 1"}, {"lib.py": "def f(): return 2"})

    def guards():
        report = project.json("check", "--runs", 2)
        return report.status, {it["name"]: it["exit_status"] for it in report["guards"]}

    assert guards() == (1, {"budget": 1, "baseline": 1, "replay": 1})
    project.write({"lib.py": "def f(): return 2 - 1\ndef g(): pass"})
    assert guards() == (0, {"budget": 0, "baseline": 0, "replay": 0})


def test_the_guide(project, tmp_path):
    """Runs each command of its shell blocks. One that ends in "# blocks" must exit with 1."""
    repository = Path(__file__).parents[2]
    example = repository / "examples/refactor"
    project.commit({file.name: file.read_bytes() for file in example.glob("*.py")})
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "reprise").symlink_to(PROGRAM)
    (tools / "python3").symlink_to(sys.executable)
    blocks = re.findall(r"```sh\n(.*?)```", (repository / "docs/refactoring.md").read_text(), re.S)
    assert len(blocks) >= 6
    script = re.sub(r"(?m)^(.*?) +# blocks$", r"status=0; \1 || status=$?; [ $status = 1 ]",
                    "".join(blocks))
    done = subprocess.run(["bash", "-exc", script], cwd=project.root, capture_output=True,
                          env={**project.env, "PATH": f"{tools}:{os.environ['PATH']}"}, text=True,
                          timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.git("rev-list", "--count", "main..HEAD") == "4"
