"""Sweeps that choose their own runs. Outcomes follow the seed, so that they are certain."""

import csv
import time

from support import PASSES, needs

FLAKY = "import random\ndef test_it(): assert random.random() > 0.4"
QUICK = ["--seed", 1, "--jobs", 1]


def test_a_new_flake_gets_the_runs_and_a_steady_test_does_not(project):
    steady = "\ndef test_steady(): pass"
    project.history({"test_it.py": PASSES["test_it.py"] + steady}, {"test_it.py": FLAKY + steady})
    report = project.sweep(*QUICK, runs=None)
    assert (report.status, report.verdicts) == (1, {"test_it": "flaky", "test_steady": "ok"})
    flaky, steady = report.rows.values()
    assert flaky["head"]["runs"] >= 40 and steady["head"]["runs"] == 20
    assert round(steady["failure_rate_below"], 2) == 0.14


@needs("pytest_rerunfailures")
def test_a_plugins_retries_are_a_mask(project):
    project.history({"test_it.py": FLAKY.replace("0.4", "0.7")},
                    {"pytest.ini": "[pytest]\naddopts = --reruns 50"})
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    report = project.sweep(*QUICK, "--pytest-args=-pno:randomly", runs=8)
    assert report.verdicts == {"test_it": "masked"}


def test_a_slow_import_is_a_row_of_its_own_and_more_tests_are_none(project):
    project.history({"lib.py": "", "test_same.py": "import lib\ndef test_a(): pass",
                     "test_grown.py": "def test_b(): pass"},
                    {"lib.py": "import time; time.sleep(0.2)",
                     "test_grown.py": "import time; time.sleep(0.1)\ndef test_b(): pass"})
    assert project.sweep(runs=5).verdicts == {"test_a": "ok", "test_b": "ok",
                                              "test_same.py": "slower"}


def test_rule_out_runs_until_the_rate_is_excluded(project):
    project.history(PASSES)
    row = project.sweep("--rule-out", "1%", "--", "true", runs=None).row
    assert row["head"]["runs"] == 299 and row["failure_rate_below"] < 0.01


def test_a_time_budget_says_what_it_left_undecided(project):
    project.history(PASSES)
    start = time.monotonic()
    report = project.sweep("--for", "1s", "--rule-out", "0.1%", "--", "sleep", "0.02", runs=None)
    assert time.monotonic() - start < 15 and report.row["undecided"]
    assert "Left undecided" in project.run("show", report["id"]).stdout


def test_unsure_says_how_many_more_runs_it_needs(project):
    project.history({"run.sh": "true"}, {"run.sh": "false"})
    report = project.sweep("--", "sh", "run.sh")
    assert (report.status, report.row["verdict"]) == (3, "unsure")
    assert report.row["runs_to_settle"] > 0 and "p50_ratio" not in report.row


def test_a_sweep_in_which_nothing_passes_is_not_clean(project):
    project.history(PASSES)
    assert project.sweep("--", "false").status == 3


def test_calibration_scores_each_statistic_and_exports_its_timings(project, tmp_path):
    report = project.json("calibrate", "--runs", 20, "--csv", tmp_path / "t.csv", cwd="..")
    works = {work["name"]: work for work in report["calibration"]["works"]}
    assert sorted(works) == ["allocation", "cpu", "io"]
    assert [statistic["name"] for statistic in works["cpu"]["statistics"]] == [
        "minimum", "median", "mean", "trimmed mean", "reprise"]
    timings = list(csv.DictReader((tmp_path / "t.csv").open()))
    assert len(timings) == 3 * 4 * 20
    more = [t for t in timings if (t["work"], t["extra_percent"]) == ("cpu", "30")]
    assert sum(float(t["head_cpu"]) > float(t["base_cpu"]) for t in more) > 15


def test_calibration_of_the_users_own_command_has_only_the_control(project):
    project.commit(PASSES)
    (work,) = project.json("calibrate", "--runs", 40, "--", "true")["calibration"]["works"]
    score = work["statistics"][0]["scores"][0]
    assert (score["false_alarms"]["comparisons"], score["misses"]) == (2, [])
