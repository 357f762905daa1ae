"""Libraries are imported ahead of the runs that need them, and no outcome changes for it."""

import pytest
from support import lines_in

ROUNDS = 5


@pytest.fixture
def library(project, tmp_path):
    """Makes an outside library that is slow to import. Gives a count of its imports."""
    folder, log = tmp_path / "site", tmp_path / "imports"
    folder.mkdir()
    project.env.update(PYTHONPATH=str(folder), REPRISE_JOBS="1")

    def make(code=""):
        (folder / "slow.py").write_text(
            "import os, time\ntime.sleep(0.06)\n"
            f"with open({str(log)!r}, 'a') as log: print(file=log)\n{code}")
        return lambda: len(lines_in(log))
    return make


def suite(body, count=3, top=""):
    return top + "".join(f"\ndef test_{n}(monkeypatch):\n    {body}" for n in range(count))


def all_pass(report):
    return {row[arm]["passes"] for row in report.rows.values() if "::" in row["test"]
            for arm in ("base", "head")} == {ROUNDS}


def test_a_library_that_tests_import_is_loaded_once_a_round_and_never_timed(project, library):
    imports = library()
    project.history({"test_it.py": suite("import slow")})
    report = project.sweep(runs=ROUNDS)
    assert all_pass(report)
    assert imports() == 2 * 3 + ROUNDS - 1
    assert all(row["head"]["p50_seconds"] < 0.05 for row in report.rows.values())


def test_files_and_trees_share_a_library(project, library):
    imports = library()
    project.history({f"test_{n}.py": suite("pass", 1, "import slow") for n in range(3)})
    assert all_pass(project.sweep(runs=ROUNDS))
    listing = first_round = 2 * 3
    assert imports() == listing + first_round + ROUNDS - 1


def test_an_import_that_only_head_makes_is_not_free(project, library):
    library()
    project.history({"test_it.py": suite("import lib; lib.go()", 1), "lib.py": "def go(): pass"},
                    {"lib.py": "def go(): import slow"})
    row = project.sweep(runs=8).rows["test_it.py::test_0"]
    assert row["verdict"] == "slower" and row["head"]["min_seconds"] > 0.06


@pytest.mark.parametrize("code, body, top", [
    ("MODE = os.getenv('MODE')",
     "monkeypatch.setenv('MODE', 'a'); import slow; assert slow.MODE == 'a'", ""),
    ("MODE = os.getenv('MODE')", "assert slow.MODE == 'a'",
     "import os\nos.environ['MODE'] = 'a'\nimport slow"),
    ("TEMP, HERE = os.getenv('TMPDIR'), os.getcwd()",
     "assert (slow.TEMP, slow.HERE) == (os.getenv('TMPDIR'), os.getcwd())", "import os, slow"),
    ("import lib", "assert slow.lib.__file__.startswith(os.getcwd())", "import os, slow"),
    ("import threading\nT = threading.Thread(target=time.sleep, args=[9], daemon=True)\nT.start()",
     "import slow; assert slow.T.is_alive()", ""),
    ("try:\n    from lib import __name__ as USES\nexcept ImportError:\n    USES = None",
     "assert slow.USES == 'lib'", "import lib, slow"),
    ("os.environ['MODE'] = 'a'", "assert os.environ['MODE'] == 'a'", "import os, slow"),
    ("", "start = time.monotonic(); import slow; assert time.monotonic() - start > 0.06",
     "import time"),
], ids=["test sets", "file sets", "paths", "own code", "thread", "optional", "sets", "timed"])
def test_an_import_that_depends_on_its_place_stays_there(project, library, code, body, top):
    library(code)
    project.history({"test_it.py": suite(body, 2, top), "lib.py": ""})
    report = project.sweep(runs=ROUNDS)
    assert all_pass(report)
    assert {row["mode"] for row in report.rows.values()} == {"forked"}


def test_a_test_that_notices_is_run_as_before(project, library):
    library()
    project.history({"test_it.py": suite("assert 'slow' not in sys.modules; import slow", 2,
                                         "import sys")})
    report = project.sweep(runs=ROUNDS)
    assert all_pass(report)
    assert "imported ahead" in report.rows["test_it.py::test_1"]["fork_hazard"]


def test_a_test_that_needs_anothers_import_keeps_failing(project, library):
    library()
    project.history({"test_it.py": "import sys\ndef test_a(): import slow\n"
                                   "def test_b(): assert 'slow' in sys.modules"})
    assert project.sweep(runs=ROUNDS).rows["test_it.py::test_b"]["head"]["passes"] == 0


def test_a_failure_by_chance_counts(project, library, tmp_path):
    library()
    project.history({"test_it.py": f"""
        def test_it():
            import slow
            with open({str(tmp_path / "runs")!r}, "ab") as runs:
                runs.write(b".")
                assert runs.tell() != 5
        """})
    assert sum(project.sweep(runs=ROUNDS).passes) == 2 * ROUNDS - 1


def test_an_import_that_head_makes_earlier_is_no_slowdown(project, library, tmp_path):
    library()
    (tmp_path / "site/wide.py").write_text("import slow")
    project.history({"test_it.py": suite("pass", 1, "import wide"), "conftest.py": ""},
                    {"conftest.py": "import slow"})
    assert not {"slower", "faster"} & {*project.sweep(runs=10).verdicts.values()}
