"""Any command that writes JUnit XML."""

import sys

from support import lines_in
from toolchains import reason, verdicts


def xml(*cases):
    return f'<testsuites><testsuite name="s">{"".join(cases)}</testsuite></testsuites>'


def case(name, inside="", time="0.001"):
    return f'<testcase classname="C" name="{name}" time="{time}">{inside}</testcase>'


FAILURE = '<failure message="on purpose">at line 3</failure>'
COPY = ("--runner", "junit", "--", "cp", "made", "{report}")


def test_outcomes_doubles_and_retries(project):
    names = ["same", "fails", "errs", "skips", "twice", "retried"]
    project.history({"made": xml(*map(case, names))}, {"made": xml(
        case("same"), case("fails", FAILURE), case("errs", "<error/>"), case("skips", "<skipped/>"),
        case("twice", FAILURE), case("twice"), case("retried", "<flakyFailure/>"), case("new"))})
    report = project.sweep(*COPY, runs=5)
    found = verdicts(report, "C::")
    assert found == {"same": "ok", "fails": "broken", "errs": "broken", "skips": "silenced",
                     "twice": "broken", "retried": "ok", "new": "ok"}
    assert reason(report.rows["C::fails"]) == "on purpose"


def test_retries_mask_a_flaky_test(project, tmp_path):
    project.history(
        {"0": xml(case("a")), "1": xml(case("a", FAILURE)),
         "run": f'n={tmp_path}/$(wc -c < 1); echo >> $n; cp $(($(wc -l < $n) % 2)) "$1"'},
        {"1": xml(case("a", "<flakyFailure/>"))})
    report = project.sweep("--jobs", 1, "--runner", "junit", "--", "sh", "run", "{report}", runs=40)
    assert report.row["verdict"] == "masked"


def test_a_coarse_clock_gives_no_zero_and_no_ratio(project):
    project.history({"made": xml(case("a", time="0"), case("b", time="0.001"))},
                    {"made": xml(case("a", time="0,002"), case("b", time="1,200.5"))})
    report = project.sweep("--timeout", 2000, "--runner", "junit", "--", "sh", "-c",
                           "sleep 0.03; cp made {report}", runs=5)
    assert verdicts(report, "C::") == {"a": "ok", "b": "slower"}
    assert report.rows["C::a"]["p50_ratio"] == 1


def test_one_tests_time_is_not_put_down_to_the_others(project):
    project.history({"made": xml(case("a", time="0"), case("b", time="0")), "wait": "0.1"},
                    {"made": xml(case("a", time="0"), case("b", time="1")), "wait": "1.1"})
    report = project.sweep("--threshold", 200, "--runner", "junit", "--", "sh", "-c",
                           "sleep $(cat wait); cp made {report}", runs=5)
    assert verdicts(report, "C::") == {"a": "ok", "b": "slower"}


def test_names_are_only_text(project):
    names = [":hover", "a::b", "[", "$(exit 1) {class} *", "caf\u00e9 "]
    project.history({"made": xml(*map(case, names))})
    assert verdicts(project.sweep(*COPY), "C::") == dict.fromkeys(names, "ok")
    assert list(project.sweep("C:::hover", *COPY).rows) == ["C:::hover"]


def test_a_command_that_sometimes_dies_is_flaky(project, tmp_path):
    project.history({"made": xml(case("a")), "run": 'cp made "$1"'}, {
        "run": f'n={tmp_path}/n; echo >> $n; [ $(($(wc -l < $n) % 2)) = 0 ] && cp made "$1"'})
    report = project.sweep("--jobs", 1, "--runner", "junit", "--", "sh", "run", "{report}", runs=30)
    assert report.row["verdict"] == "flaky"


def test_a_pipe_is_no_report(project):
    project.history({"made": ""})
    assert "not a plain file" in project.refusal("sweep", *COPY[:3], "mkfifo", "{report}")


def test_one_process_serves_a_round(project, tmp_path):
    project.history({"made": xml(*(case(f"t{n}") for n in range(30)))})
    report = project.sweep("--jobs", 1, "--runner", "junit", "--", "sh", "-c",
                           f"echo >> {tmp_path}/starts; mkdir out; cp made out/a.xml", runs=3)
    assert [row["head"]["passes"] for row in report.rows.values()] == [3] * 30
    assert len(lines_in(tmp_path / "starts")) == 2 * (2 + 3)


def test_an_old_report_is_no_word(project):
    project.history({"old.xml": xml(case("a")), "run": "cp old.xml new.xml"}, {"run": "true"})
    report = project.sweep("--runner", "junit", "--", "sh", "run")
    assert report.status == 1 and report.row["verdict"] == "broken"
    assert any("wrote no JUnit XML" in note for note in report["notes"])


def test_a_crash_is_no_removal(project):
    project.history({"made": xml(case("a"), case("b")), "run": "cp made r.xml"},
                    {"made": xml(case("a")), "run": "cp made r.xml; exit 3"})
    report = project.sweep("--runner", "junit", "--", "sh", "run", runs=5)
    assert verdicts(report, "C::") == {"a": "broken", "b": "broken"}


def test_a_real_runner_one_test_at_a_time(project, tmp_path):
    tests = """
        import os, time, pytest
        def test_same(): pass
        def test_crash(): %s
        def test_flaky():
            with open(os.environ["COUNT"], "a") as file: assert %s
    """
    project.history({
        "reprise.toml": f"""
            [[suites]]
            runner = "junit"
            command = ["{sys.executable}", "-m", "pytest", "--junitxml={{report}}"]
            select = ["{{class}}.py::{{name}}"]""",
        "test_a.py": tests % ("pass", "True")},
        {"test_a.py": tests % ("os.abort() if len(os.sys.argv) > 2 else 0",
                               "file.write('x') and file.tell() % 2")})
    report = project.sweep("--env", f"COUNT={tmp_path}/count", "--jobs", 1)
    assert {name: row["head"]["passes"] for name, row in report.rows.items()} == {
        "test_a::test_same": 2, "test_a::test_crash": 0, "test_a::test_flaky": 1}
    assert "signal 6" in reason(report.rows["test_a::test_crash"])
    assert list(project.sweep("test_a#test_sa", "--env", "COUNT=/dev/null", runs=1).rows) == [
        "test_a::test_same"]


def test_timeout(project):
    project.history({"made": xml(case("a")), "run": 'cp made "$1"'},
                    {"run": 'cp made "$1"; [ -z "$2" ] || sleep 100'})
    report = project.sweep("--timeout", 2, "--runner", "junit", "--select", "{name}", "--",
                           "sh", "run", "{report}", runs=1)
    assert report.passes == (1, 0) and "timed out" in reason(report.row)
