"""A forked run has the outcome that a fresh `python -m pytest ID` has."""

import subprocess
import sys

import pytest
from support import BREAK, LIB, needs

# A test's name begins with its outcome.
SUITES = {
    "state": {
        "test_imports.py": """
            import os, random, sys
            sys.modules["shared"] = None
            random.seed(3)
            SEEN = []
            def test_passes_first(): SEEN.append(1); assert SEEN == [1]
            def test_passes_second(): SEEN.append(2); assert SEEN == [2]
            def test_passes_seeded(): assert random.random() == random.Random(3).random()
            def test_passes_alone(request): assert len(request.session.items) == 1
            """,
        "test_other.py": "import shared\ndef test_passes_unstubbed(): assert shared.VALUE",
        "shared.py": "VALUE = 1",
        "test_draws.py": """
            from random import random
            AT_IMPORT = {random() for _ in range(9)}
            def test_passes_new_numbers(): assert not AT_IMPORT & {random() for _ in range(9)}
            """,
    },
    "hazards": {
        "test_thread.py": """
            import queue, threading
            ASK, ANSWER = queue.Queue(), queue.Queue()
            threading.Thread(target=lambda: ANSWER.put(ASK.get()), daemon=True).start()
            def test_passes_thread(): ASK.put(1); assert ANSWER.get(timeout=5) == 1
            """,
        "test_file.py": """
            SELF = open(__file__)
            def test_passes_one(): assert SELF.read()
            def test_passes_two(): assert SELF.read()
            """,
        "test_memory.py": """
            import mmap
            SHARED = mmap.mmap(-1, 1)
            def test_passes_a(): SHARED[0] += 1; assert SHARED[0] == 1
            def test_passes_b(): SHARED[0] += 1; assert SHARED[0] == 1
            """,
        "test_pid.py": "import os\nPID = os.getpid()\ndef test_passes(): assert os.getpid() == PID",
        "made/conftest.py": "open('made.txt', 'w').close()",
        "made/test_made.py": "import os\ndef test_passes_made(): os.remove('made.txt')",
    },
    "endings": {"test_it.py": """
        import os, pytest, signal, unittest
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError
        def test_failures_teardown(bad_teardown): pass
        def test_failures_exit(): os._exit(0)
        def test_failures_session(): pytest.exit("stop", 0)
        def test_failures_group(): os.killpg(0, signal.SIGKILL)
        def test_failures_bytes(): os.write(1, b"\\xff\\0"); raise ValueError("\\ud800\\0")
        def test_passes_twin():
            assert os.fork()
            os.wait()
        @pytest.mark.xfail
        def test_skips_xfail(): assert False
        @pytest.mark.xfail(strict=True)
        def test_failures_strict(): pass
        class Parts(unittest.TestCase):
            def test_failures_subtest(self):
                for n in (0, 1):
                    with self.subTest(n=n): self.assertTrue(n)
        """},
    "collection": {
        "pytest.ini": "[pytest]\naddopts = -x --doctest-modules -p no:cacheprovider",
        "test_ids.py": """
            import pytest
            @pytest.mark.parametrize("text", ["a::b", "] [", "", "é\\n", "$(x) '"])
            def test_passes(text): pass
            """,
        "doc.py": "def test_passes_doc():\n    '''\n    >>> 1\n    1\n    '''",
        "pkg/__init__.py": "", "pkg/test_in.py": "def test_passes_in_package(): pass",
        "one/test_same.py": "def test_passes_one(): pass",
        "two/test_same.py": "def test_failures_two(): assert False",
        "two/conftest.py": """
            import pytest
            def pytest_collection_modifyitems(config, items):
                for item in items:
                    if item.name == "test_skips_marked": item.add_marker(pytest.mark.skip)
            """,
        "two/test_marked.py": "def test_skips_marked(): pass",
    },
}
WITH_PLUGINS = {
    "pytest.ini": "[pytest]\naddopts = -n 2 --cov=. --cov-fail-under=100",
    "test_it.py": """
        import asyncio, pytest
        from hypothesis import given, settings, strategies
        TRIES = []
        @pytest.mark.flaky(reruns=1)
        def test_passes_retried(): TRIES.append(1); assert len(TRIES) == 2
        @pytest.mark.asyncio
        async def test_passes_async(): await asyncio.sleep(0)
        @pytest.mark.asyncio
        async def test_failures_async(): assert await asyncio.sleep(0)
        @settings(max_examples=5, deadline=None)
        @given(strategies.booleans())
        def test_failures_property(flag): assert flag
        def test_passes_worker(worker_id, cache): assert cache.get("none", worker_id)
        """,
}


def check_outcomes(project, files, *words):
    project.history(files)
    report = project.sweep(*words, runs=1)
    assert len(report.rows) >= 5
    for name, row in report.rows.items():
        expected = name.partition("test_")[2].partition("::")[2] or name
        expected = next(word for word in ("passes", "failures", "skips") if word in expected)
        assert row["base"][expected] == row["head"][expected] == 1, row
        assert row["mode"] != "alone", row
    return report


@pytest.mark.parametrize("words", [[], ["--fresh"]], ids=["forked", "fresh"])
@pytest.mark.parametrize("suite", SUITES)
def test_outcomes(project, suite, words):
    modes = {row["mode"] for row in check_outcomes(project, SUITES[suite], *words).rows.values()}
    assert modes == {"fresh" if words else "own-import" if suite == "hazards" else "forked"}


@needs("xdist", "pytest_cov", "pytest_rerunfailures", "pytest_asyncio", "hypothesis")
def test_plugins_keep_their_outcomes_and_the_fast_path(project):
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    report = check_outcomes(project, WITH_PLUGINS)
    assert {row["mode"] for row in report.rows.values()} == {"forked"}
    assert report.rows["test_it.py::test_passes_retried"]["head"]["retried"] == 1


def test_a_fork_artefact_that_no_guard_sees_is_found_in_a_fresh_process(project):
    project.history({"test_it.py": """
        import os
        PID = os.readlink("/proc/self")
        def test_it(): assert os.readlink("/proc/self") == PID
        """})
    report = project.sweep()
    assert (report.status, report.passes, report.row["mode"]) == (0, (2, 2), "alone")
    assert "failed 2 of 2" in " ".join(report.row["notes"])


@pytest.mark.parametrize("file", ["test_it.py", "conftest.py"])
def test_a_failed_import_on_head_breaks_the_tests_that_base_has(project, file):
    project.history({"test_it.py": "def test_a(): pass\ndef test_b(): pass"},
                    {file: "import not_installed"})
    report = project.sweep(runs=5)
    assert report.verdicts == {"test_a": "broken", "test_b": "broken"}
    assert "not_installed" in report.rows["test_it.py::test_a"]["head"]["failure_kinds"][0]["text"]


def test_a_new_file_that_cannot_be_imported_is_not_passed_over(project):
    project.history(LIB, {"test_new.py": "def test_new(:"})
    assert project.sweep().verdicts == {"test_it": "ok", "test_new.py": "broken"}


def test_deselecting_a_test_silences_it(project):
    project.history({"test_it.py": "def test_a(): pass\ndef test_b(): pass"},
                    {"pytest.ini": "[pytest]\naddopts = -k 'not test_b'"})
    assert project.sweep().verdicts == {"test_a": "ok", "test_b": "silenced"}


def test_ids_that_hold_a_path_or_a_random_value_are_paired(project):
    project.history({"test_it.py": """
        import pytest, uuid
        @pytest.mark.parametrize("path", [__file__])
        def test_path(path): pass
        @pytest.mark.parametrize("n, name", [(n, uuid.uuid4().hex) for n in (0, 1)])
        def test_random(n, name): assert n
        @pytest.mark.parametrize("n", [1, 0], ids=lambda n: "same")
        def test_twins(n): assert n
        """})
    assert project.sweep("-k", "not twins").verdicts == {
        "test_path[<tree>/test_it.py]": "ok", "test_random[#0]": "inherited",
        "test_random[#1]": "ok"}


def test_options_and_a_file_of_selectors_choose_tests(project, tmp_path):
    project.history({f"tests/test_{n}.py": """
        import pytest
        @pytest.mark.slow
        def test_a(): pass
        def test_b(): pass
        """ for n in range(6)})
    assert len(project.sweep("tests", "-m", "not slow", runs=1).rows) == 6
    ids = tmp_path / "ids"
    ids.write_bytes(b'\xef\xbb\xbf# picked\r\n"test_1.py::test_a"\r\n\r\n tests/test_2.py \r\n')
    assert sorted(project.sweep(f"@{ids}", runs=1, cwd="tests").rows) == [
        "tests/test_1.py::test_a", "tests/test_2.py::test_a", "tests/test_2.py::test_b"]
    ids.write_text("\n")
    assert "names no test" in project.refusal("sweep", f"@{ids}")


def test_tests_from_head_show_that_a_new_test_fails_on_the_old_code(project):
    project.history({"lib.py": "N = 2"}, LIB)
    assert project.sweep("--tests-from", "head", runs=5).verdicts == {"test_it": "fixed"}


def test_a_project_that_pytest_itself_imports_is_still_each_arms_own(project):
    where = subprocess.check_output([sys.executable, "-c", "import shlex; print(shlex.__file__)"])
    shlex = open(where.strip()).read()
    project.history({"shlex.py": f"{shlex}\nN = 1".encode(),
                     "test_it.py": "import shlex\ndef test_it(): assert shlex.N == 1"},
                    {"shlex.py": f"{shlex}\n{BREAK['lib.py']}".encode()})
    assert project.sweep("test_it.py").passes == (2, 0)


def test_a_timeout_shows_where_the_test_hangs_and_spares_the_others(project):
    project.history({"test_it.py": "def test_a(): pass\ndef test_b(): pass"}, {"test_it.py": """
        import time
        def wait_for_ever(): time.sleep(60)
        def test_a(): wait_for_ever()
        def test_b(): pass
        """})
    rows = project.sweep("--timeout", 2, runs=1).rows
    (failure,) = rows["test_it.py::test_a"]["head"]["failure_kinds"]
    assert "timed out" in failure["summary"] and "wait_for_ever" in failure["text"]
    assert rows["test_it.py::test_b"]["head"]["passes"] == 1


def test_ignoring_a_failing_file_silences_it(project):
    project.history({**LIB, "test_bad.py": "def test_bad(): assert False"},
                    {"conftest.py": "collect_ignore = ['test_bad.py']"})
    assert project.sweep().verdicts == {"test_it": "ok", "test_bad": "silenced"}


def test_product_code_that_is_searched_for_doctests_is_no_test(project):
    project.history({**LIB, "pytest.ini": "[pytest]\naddopts = --doctest-modules"},
                    {"db.py": "def test_connection(host): pass"})
    assert project.sweep().verdicts == {"test_it": "ok"}


def test_a_conftest_may_skip_its_folder_or_fill_the_cache(project):
    project.history({"conftest.py": "def pytest_configure(config): config.cache.set('k', 1)",
                     "test_it.py": "def test_it(cache): assert cache.get('k', 0)"},
                    {"gpu/conftest.py": "import pytest\npytest.importorskip('not_installed')",
                     "gpu/test_gpu.py": "def test_gpu(): pass"})
    report = project.sweep("test_it.py", "gpu/test_gpu.py")
    assert report.verdicts == {"test_it": "ok", "gpu/test_gpu.py": "skipped"}
    assert report.rows["test_it.py::test_it"]["mode"] == "own-import"


def test_a_current_directory_that_base_lacks_does_not_make_old_tests_new(project):
    project.history(LIB, {"new/file": ""})
    assert project.sweep("../test_it.py", cwd="new", env={"PYTHONPATH": ".."}).passes == (2, 2)


def test_the_timeout_is_for_the_test_and_not_for_its_imports(project):
    project.history({"test_it.py": "import time\ntime.sleep(0.6)\ndef test_it(): pass"},
                    {"test_it.py": "import time\ndef test_it(): time.sleep(0.8)"})
    assert project.sweep("--timeout", 0.5, runs=1).passes == (1, 0)


def test_the_rest_of_a_folder_is_there_for_hooks_and_tests_that_look(project):
    project.history({
        "hook/conftest.py": "import builtins\nbuiltins.SEEN = []\n"
                            "def pytest_collect_file(file_path): SEEN.append(file_path.name)",
        "hook/test_hook.py": "import pytest\ndef test_hook():\n"
                             "    assert 'data.txt' in SEEN or pytest.version_tuple < (8,)",
        "hook/data.txt": "",
        "test_it.py": "import pytest\ndef test_it(tmp_path):\n"
                      "    (tmp_path / 'test_inner.py').write_text('def test_inner(): pass')\n"
                      "    assert pytest.main([str(tmp_path)]) == 0"})
    report = project.sweep("test_it.py", "hook/test_hook.py")
    assert report.verdicts == {"test_it": "ok", "test_hook": "ok"}


@pytest.mark.parametrize("search", ["gc.get_objects()", "gc.get_referrers(lib.Link)"])
def test_a_search_for_leaks_sees_what_imports_made(project, search):
    project.history({"lib.py": "class Link: pass", "test_it.py": f"""
        import gc, lib
        def test_it(): assert not [it for it in {search} if type(it) is lib.Link]
        """}, {"lib.py": "class Link: pass\nLEAK = Link()"})
    report = project.sweep()
    assert (report.passes, report.row["mode"]) == ((2, 0), "forked")


@pytest.mark.parametrize("words", [[], ["--fresh"]], ids=["forked", "fresh"])
@pytest.mark.parametrize("files", [
    {"t/resource.py": "N = 1", "t/test_it.py": "import resource\ndef test_it(): resource.N"},
    {"resource.py": "N = 1", "t/test_it.py": "import resource\ndef test_it(): resource.N"},
    {"pytest.ini": "[pytest]\naddopts = -q",
     "t/test_it.py": "import email\ndef test_it(): email.parser"},
    {"t/conftest.py": "import os\ndef pytest_itemcollected(item): os.environ[item.name] = '1'",
     "t/test_it.py": "import os\ndef test_it(): os.environ['test_b']\ndef test_b(): pass"},
    {"conftest.py": "def pytest_collection(session): session.config.args.append('t/test_b.py')",
     "t/test_b.py": "def test_b(): pass", "t/test_it.py": "def test_it(): pass"},
    {"t/conftest.py": """
        import sys, types
        class Lazy(types.ModuleType):
            __dict__ = property(lambda self: sys.argv.append("woken") or {})
        sys.modules["lazy"] = Lazy("lazy")
        """, "t/test_it.py": "import sys\ndef test_it(): assert 'woken' not in sys.argv"},
], ids=["name beside", "name at the root", "submodule", "siblings", "more files", "lazy module"])
def test_a_run_agrees_with_pytest_itself(project, files, words):
    project.history(files)
    test = "t/test_it.py::test_it"
    plain = subprocess.run([sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", test],
                           cwd=project.root, env=project.env, capture_output=True)
    report = project.sweep(test, *words, runs=1)
    assert report.passes == ((1, 1) if plain.returncode == 0 else (0, 0))
    assert report.row["mode"] != "alone"


def test_a_class_that_cannot_be_collected_loses_no_other_test(project, tmp_path):
    project.history({"pytest.ini": "[pytest]\naddopts = -x", "test_it.py": """
        import pytest
        class TestBad:
            @pytest.mark.parametrize("absent", [1])
            def test_bad(self): pass
        class TestGood:
            def test_good(self): pass
        """})
    assert project.sweep().verdicts["TestGood::test_good"] == "ok"


def test_a_checkout_may_have_brackets_in_its_name(project, tmp_path):
    project.history(LIB)
    project.git("clone", "-q", project.root, tmp_path / "copy[1]")
    assert project.at(tmp_path / "copy[1]").sweep().passes == (2, 2)
