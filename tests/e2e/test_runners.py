"""What every runner must get right, with its real toolchain."""

import pytest

from toolchains import PREFIX, TEST_FILE, each, files_of, reason, start, verdicts

ALL = ("gtest", "go", "cargo", "jest", "vitest")


@each(*ALL)
def test_each_way_to_end(project, runner, tmp_path):
    kinds = ["fail", "skip", "crash", "exit", "wait"]
    base = {"same": "pass", "same_too": "fail", "gone": "pass",
            **{f"to_{k}": "pass" for k in kinds}}
    head = {"same": "pass", "same_too": "fail", "fresh": "pass", "fresh_flaky": "flaky",
            **{f"to_{k}": k for k in kinds}}
    start(project, runner, files_of(runner, base), files_of(runner, head))
    report = project.sweep("--env", f"COUNT={tmp_path}/count", "--jobs", 1, "--threshold", 5000,
                           runs=2)
    rows = {name: report.rows[PREFIX[runner] + name] for name in {**base, **head}}
    assert len(rows) == len(report.rows) and report.status == 1
    found = verdicts(report, PREFIX[runner])
    assert [found[name] for name in ("same", "same_too", "gone", "fresh", "fresh_flaky", "to_skip")
            ] == ["ok", "inherited", "removed", "ok", "flaky", "silenced"]
    for name in ("to_fail", "to_crash", "to_exit"):
        assert (rows[name]["base"]["passes"], rows[name]["head"]["failures"]) == (2, 2), name
    assert "on purpose" in reason(rows["to_fail"])
    assert len(rows["to_crash"]["head"]["failure_kinds"]) == 1
    assert rows["same"]["head"]["min_seconds"] > 0
    assert rows["to_wait"]["head"]["min_seconds"] > 0.29 > rows["to_wait"]["base"]["min_seconds"]
    assert project.git("status", "--porcelain") == ""


@each(*ALL)
def test_timeout(project, runner):
    start(project, runner, files_of(runner, {"it": "pass"}), files_of(runner, {"it": "hang"}))
    report = project.sweep("--timeout", 3, "--jobs", 1, runs=1)
    assert report.passes == (1, 0)
    assert "timed out" in reason(report.row)


@each("gtest", "go", "cargo")
def test_a_tree_that_does_not_build(project, runner):
    good = files_of(runner, {"one": "pass", "two": "pass"})
    bad = {**good, TEST_FILE[runner]: good[TEST_FILE[runner]] + "\nnot_a_declaration;"}
    start(project, runner, good, bad)
    report = project.sweep()
    assert report.status == 1 and set(report.verdicts.values()) == {"broken"}
    (note,) = [note for note in report["notes"] if "does not build" in note]
    assert "not_a_declaration" in note and TEST_FILE[runner] in note

    project.commit(good)
    report = project.sweep("--base", "HEAD~1")
    assert report.status == 0
    assert [("base" in row, row["head"]["passes"]) for row in report.rows.values()
            ] == [(False, 2)] * 2


@each(*ALL)
def test_on_a_confined_agent(project, fleet, runner):
    start(project, runner, files_of(runner, {"it": "pass"}), files_of(runner, {"it": "fail"}))
    modules = project.root / "node_modules"
    fleet.agent("one", *(["--allow-read", modules] if modules.exists() else []))
    setup = ["--setup", f"cp -r '{modules}' ."] if modules.exists() else []
    report = project.sweep(*setup, runs=1)
    assert report.passes == (1, 0)
    assert "on purpose" in reason(report.row)


@pytest.mark.parametrize("files, words", [
    ({"go.mod": "", "a_test.go": "", "test_a.py": ""}, ["go", "pytest", "[[suites]]"]),
    ({"a/go.mod": "", "a/a_test.go": "", "b/Cargo.toml": "", "b/src/lib.rs": "#[test]"},
     ["cargo in b", "go in a"]),
    ({"reprise.toml": '[[suites]]\nrunner = "mocha"'}, ["line 2", "vitest"]),
    ({"reprise.toml": '[[suites]]\nrunner = "go"\ndirectory = "../up"'}, ["line 3", "../up"]),
    ({"reprise.toml": '[[suites]]\nrunner = "go"\nreports = "a"'}, ["line 3", "test_args"]),
    ({"reprise.toml": '[[suites]]\nrunner = "junit"\ncommand = "make test"'}, ["is a list"]),
    ({"reprise.toml": 'runner = "junit"'}, ["needs a command"]),
])
def test_unclear_suites_are_refused(project, files, words):
    project.history(files)
    error = project.refusal("sweep")
    assert all(word in error for word in words), error


@pytest.mark.parametrize("others, words", [
    ({"Cargo.toml": "", "src/lib.rs": "fn f() {}", "package.json": "{}", "a.test.js": ""}, []),
    ({"package.json": '{"devDependencies": {"jest": "1"}}', "a.test.js": ""}, ["tests"]),
    ({"go.mod": "", "tests/a_test.go": ""}, ["tests/test_it.py"]),
])
def test_python_tests_beside_other_code(project, others, words):
    project.history({"tests/test_it.py": "def test_it(): pass", **others})
    assert project.sweep(*words, runs=1).verdicts == {"test_it": "ok"}


def test_a_bad_pattern_is_refused(project):
    project.history(files_of("go", {"it": "pass"}))
    assert "regular expression" in project.refusal("sweep", "-k", "Test(")


@pytest.mark.parametrize("words, cause", [
    (["jest"], "no package.json"), (["gtest", "--build", "true"], "no GoogleTest binary")])
def test_a_runner_with_nothing_to_run_says_why(project, words, cause):
    project.history({"test_it.py": "def test_it(): pass"})
    assert cause in project.refusal("sweep", "--runner", *words)


def test_a_missing_toolchain_is_no_finding(project, tmp_path):
    project.history(files_of("go", {"it": "pass"}))
    assert "go is not on PATH" in project.refusal("sweep", "--env", f"PATH={tmp_path}")


@each("go")
def test_monorepo(project, runner):
    def under(folder, files):
        return {f"{folder}/{name}": text for name, text in files.items()}

    project.history({
        "reprise.toml": b'\xef\xbb\xbf[[suites]]\r\nrunner = "Go"\r\ndirectory = "./api/"\r\n'
                        b'[[suites]]\r\nrunner = "pytest"\r\ndirectory = "tools"\r\n'
                        b'[[suites]]\r\nrunner = "go"\r\ndirectory = "new"\r\n',
        "tools/test_a.py": "def test_a(): pass\ndef test_b(): pass",
        **under("api", files_of("go", {"a": "pass"}))},
        under("new", files_of("go", {"b": "pass"})))
    everything = project.sweep("--jobs", 1, runs=3)
    assert {name: row["head"]["passes"] for name, row in everything.rows.items()} == {
        "api::Test_a": 3, "new::Test_b": 3, "tools/test_a.py::test_a": 3,
        "tools/test_a.py::test_b": 3}
    assert list(project.sweep(cwd="api", runs=1).rows) == ["api::Test_a"]
    assert set(project.sweep("tools/test_a.py::test_b", "Test_b", runs=1).rows) == {
        "tools/test_a.py::test_b", "new::Test_b"}
