"""explain and bisect."""

import shlex
import sys

import pytest
from support import PASSES, eventually, needs


def explain(project, files, *words):
    project.commit(files)
    return project.json("explain", "test_it.py::test_it", "--runs", 12, "--seed", 1, *words)


def factors(report):
    return [cause["factor"] for cause in report["causes"]]


@pytest.mark.parametrize("found, body", [
    (["hash-seed"], "print(list({'a', 'b', 'c'}))"),
    pytest.param(["random"], "import numpy; assert numpy.random.default_rng().random() < 0.5",
                 marks=[needs("numpy"), pytest.mark.slow]),
    (["random", "timezone", "locale", "repeat"], """
        seen.append(1)
        assert (len(seen), time.localtime(0).tm_hour) == (1, 0)
        assert codecs.lookup(locale.getpreferredencoding()).name == "utf-8"
        assert random.Random().random() < 0.5""")])
def test_the_factors_are_named_with_commands_that_reproduce_them(project, found, body):
    project.env.update(TZ="UTC", LC_ALL="C.UTF-8")
    report = explain(project, {
        "test_it.py": f"import codecs, locale, random, time\nseen = []\ndef test_it(): {body}"})
    assert (report.status, factors(report)) == (1, found)
    for cause in report["causes"]:
        done = project.run(*shlex.split(cause["reproduce"])[1:])
        assert done.returncode == ("fails" in cause["detail"]), done.stderr


@pytest.mark.parametrize("seed, draw", [(2, "Random().random"), (4, "Random().random"),
                                        (3, "random")])
def test_the_control_passes_and_other_draws_are_no_cause(project, seed, draw):
    project.commit({"test_it.py": f"import random\ndef test_other(): random.{draw}()\n"
                                  f"def test_it(): assert random.{draw}() < 0.4"})
    report = project.json("explain", "test_it.py::test_it", "--runs", 12, "--seed", seed)
    assert (report["usual"], factors(report)) == ("passes", ["random"])


def test_a_stable_test_has_no_factor(project):
    report = explain(project, {"test_it.py": "def test_it(tmp_path): print(tmp_path)",
                               "test_other.py": "def test_other(): assert 0"})
    assert (report.status, factors(report), report["unexplained"]) == (0, [], False)
    assert len(report["cleared"]) == 9


def test_chance_from_elsewhere_is_not_blamed_on_a_factor(project):
    project.commit(PASSES)
    report = project.json("explain", "--", "sh", "-c", "[ $(od -An -N1 -tu1 /dev/urandom) -lt 99 ]")
    assert report["unexplained"] and len(factors(report)) <= 1


def test_a_hash_seed_that_the_user_set_is_not_cleared(project):
    project.commit(PASSES)
    report = project.json("explain", "--", "true", env={"PYTHONHASHSEED": "0"})
    assert {"factor": "hash-seed", "runs": 0, "note": "PYTHONHASHSEED is set"} in report["cleared"]


def test_a_parallel_copy(project, tmp_path):
    project.commit(PASSES)
    report = project.json("explain", "--", "flock", "-n", tmp_path / "lock", "sleep", 0.05)
    assert factors(report) == ["parallel"]


@pytest.mark.slow
def test_load(project):
    project.commit({"it.sh": """
        i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done
        read -r ran waited _ </proc/$$/schedstat; [ $waited -lt $((ran / 2)) ]"""})
    report = project.json("explain", "--", "sh", "it.sh")
    if report["usual"] != "passes" or report["unexplained"]:
        pytest.skip("the machine is too busy for a control without load")
    assert factors(report) == ["load"]


@pytest.mark.slow
def test_a_polluter_among_a_thousand_that_runs_later_and_has_a_cleaner(project):
    files = {f"test_z{n}.py": f"""
        import pytest, state
        @pytest.mark.parametrize("n", range(200))
        def test_many(n):
            if {n} == 3 and n in (77, 150): state.ODD = n == 77""" for n in range(5)}
    report = explain(project, {**files, "state.py": "ODD = False",
                               "test_it.py": "import state\ndef test_it(): assert not state.ODD"})
    (cause,) = report["causes"]
    assert cause["detail"].startswith("after test_z3.py::test_many[77], which usually runs after")
    assert project.run(*shlex.split(cause["reproduce"])[1:]).returncode == 1


def test_the_agent(project, fleet):
    for name in ("even", "odd"):
        fleet.agent(name, "--env", "KIND", env={"KIND": name})
    eventually(lambda: len(fleet.status()["agents"]) == 2)
    project.commit(PASSES)
    sweep = project.json("explain", "--detach", "--", "sh", "-c", "[ $KIND = even ]")["id"]
    (cause,) = project.json("watch", sweep)["causes"]
    assert (cause["factor"], cause["detail"][:7]) == ("agent", "on odd,")


def test_explain_takes_one_test(project):
    project.commit({"test_it.py": "def test_a(): pass\ndef test_b(): pass"})
    assert "test_it.py::test_a" in project.refusal("explain", "test_it.py")


def commits(project, versions):
    made = []
    for number, files in enumerate(versions):
        project.commit({**files, "N": str(number)})
        made.append(project.git("rev-parse", "HEAD"))
    return made


def bisect(project, made, *words):
    return project.json("bisect", "--good", made[0], "--confidence", 99.99, *words)


def test_bisect_finds_a_flake(project):
    made = commits(project, [
        {"it.sh": f"[ $(od -An -N1 -tu1 /dev/urandom) -ge {80 * (n >= 13)} ]"} for n in range(24)])
    report = bisect(project, made, "--", "sh", "it.sh")
    assert (report.status, report["symptom"], report["culprit"]) == (1, "flaky", made[13])


def test_bisect_finds_a_slowdown(project):
    made = commits(project, [{"it.sh": f"sleep {0.15 if n >= 3 else 0.01}"} for n in range(8)])
    report = bisect(project, made, "--", "sh", "it.sh")
    assert (report["symptom"], report["culprit"]) == ("slower", made[3])


def test_bisect_steps_over_commits_that_do_not_import(project):
    test = {"test_it.py": "import lib\ndef test_it(): assert lib.OK"}
    made = commits(project, [{**test, "lib.py": "(" if n in (3, 4) else f"OK = {n < 6}"}
                             for n in range(9)])
    report = bisect(project, made, "test_it.py::test_it")
    assert (report.status, report["symptom"], report["culprit"]) == (1, "failing", made[6])
    assert any(probe["stepped_over"] for probe in report["probes"])


def test_bisect_steps_over_commits_whose_script_does_not_parse(project):
    made = commits(project, [{"it.py": "(" if n in (3, 4) else f"assert {n < 6}"}
                             for n in range(9)])
    assert bisect(project, made, "--", sys.executable, "it.py")["culprit"] == made[6]


def test_bisect_is_unsure_where_the_commits_before_do_not_build(project):
    made = commits(project, [{"build.sh": f"exit {int(n == 2)}", "it.sh": f"exit {int(n >= 3)}"}
                             for n in range(6)])
    report = bisect(project, made, "--build", "sh build.sh", "--", "sh", "it.sh")
    assert (report.status, report["culprit"], report["also_possible"]) == (3, made[3], [made[2]])


def test_bisect_without_a_difference_or_a_range(project):
    made = commits(project, [{}] * 3)
    report = bisect(project, made, "--", "true")
    assert report.status == 3 and "culprit" not in report
    swapped = ["--good", made[2], "--bad", made[0]]
    assert "ancestor" in project.refusal("bisect", *swapped, "--", "true")
