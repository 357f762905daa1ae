"""The formats for other programs, and jobs of GitHub Actions and GitLab CI."""

import csv
import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BREAK, LIB, PASSES, eventually, locked

EXAMPLES = Path(__file__).parents[2] / "examples/ci"
ODD_FILE = "=a,b/test_é.py"
ODD_NAME = ODD_FILE + "::test_it[<b>`x`|@all ##[error]]"
ODD_TEST = r"""
    import lib, pytest
    @pytest.mark.parametrize("x", ["<b>`x`|@all ##[error]"])
    def test_it(x):
        if lib.N == 2:
            pytest.fail("]]>&\x1b[2J\n::error::forged\n```\n<script>", pytrace=False)
    def test_fine(): pass
    """


def test_every_format_at_once_keeps_text_as_text(project, tmp_path):
    project.history({"lib.py": "N = 1", ODD_FILE: ODD_TEST}, BREAK)
    out = tmp_path / "new folder"
    names = ("json", "markdown", "junit", "sarif", "csv", "html")
    done = project.run("check", "--runs", 5, *(f"--format={name}={out / name}" for name in names),
                       env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "sum")})
    assert done.returncode == 1, done.stderr
    text = {name: (out / name).read_text() for name in names}
    assert json.loads(text["json"])["tests"][0]["test"] == ODD_NAME

    suite = ElementTree.fromstring(text["junit"])[0]
    assert (suite.get("tests"), suite.get("failures"), suite[0].get("name")) == ("2", "1", ODD_NAME)
    assert "]]>&\\x1b[2J" in suite[0].find("failure").text

    (result,) = json.loads(text["sarif"])["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]["artifactLocation"]
    assert (result["ruleId"], result["level"]) == ("broken", "error")
    assert place["uri"] == "%3Da%2Cb/test_%C3%A9.py"

    row = next(csv.DictReader(text["csv"].splitlines()))
    assert (row["test"], row["base_passes"], row["head_failures"]) == ("'" + ODD_NAME, "5", "5")

    assert f"`` {ODD_NAME} ``" in text["markdown"] and "  ````text\n" in text["markdown"]
    assert (tmp_path / "sum").read_text() == text["markdown"] + "\n"
    assert "<b>`x`" not in text["html"] and "test_fine" in text["html"]

    assert "forged" in done.stdout and "##[" not in done.stdout
    (command,) = [line for line in (done.stdout + done.stderr).splitlines()
                  if line.strip().startswith("::")]
    assert command.startswith("::error file==a%2Cb/test_é.py,line=1,title=broken%3A ")


@pytest.mark.parametrize("words, element", [
    (["gate", "--", "date", "+%N"], "failure"),
    (["sweep", "--setup", "false", "test_it.py"], "error"),
    (["sweep", "--runs", 2, "--", "false"], "error"),
], ids=["gate", "no-verdict", "nothing-passed"])
def test_junit_is_never_green_when_the_status_is_not(project, words, element):
    project.history(PASSES)
    done = project.run(words[0], "--format", "junit", *words[1:])
    assert done.returncode != 0
    assert ElementTree.fromstring(done.stdout).find(f".//{element}") is not None


def test_a_bad_format_is_refused_before_anything_runs(project):
    project.history(PASSES)
    for words, cause in [(["--format=yaml"], "not one of"),
                         (["--format=junit", "--format=csv"], "stdout"),
                         (["--format=junit=test_it.py/x"], "test_it.py/x"),
                         (["--format=csv=a", "--format=json=./a"], "twice"),
                         (["--format=csv", "--dry-run"], "--dry-run")]:
        assert cause in project.refusal("sweep", *words, "test_it.py")
    assert project.json("list")["sweeps"] == []


def test_the_base_comes_from_the_jobs_variables(project, tmp_path):
    project.history(LIB)
    project.git("branch", "release")
    before = project.git("rev-parse", "HEAD")
    project.commit(BREAK)
    project.git("clone", "-q", ".", tmp_path / "job")
    job = project.at(tmp_path / "job")
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"before": before, "merge_group": {"base_sha": before},
                                 "repository": {"default_branch": "feature"}}))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(event)}
    for variables in [{"GITHUB_BASE_REF": "release"},
                      {**github, "GITHUB_EVENT_NAME": "merge_group"},
                      {**github, "GITHUB_EVENT_NAME": "push", "GITHUB_REF_NAME": "feature"},
                      {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "release"},
                      {"CI_MERGE_REQUEST_DIFF_BASE_SHA": before},
                      {"CI_DEFAULT_BRANCH": "release", "CI_COMMIT_BRANCH": "feature"},
                      {"CI_DEFAULT_BRANCH": "feature", "CI_COMMIT_BRANCH": "feature",
                       "CI_COMMIT_BEFORE_SHA": before}]:
        assert before[:7] in job.json("scan", env=variables)["base"], variables
    assert before[:7] not in job.json("scan", "--base=HEAD", env={"GITHUB_BASE_REF": "x"})["base"]
    assert "origin/absent" in job.refusal("check", env={"GITHUB_BASE_REF": "absent"})


def test_a_job_whose_shell_is_ended_cancels_its_sweep(project, fleet):
    project.history(PASSES)
    fleet.agent("one")
    lock = fleet.shared / "lock"
    shell = project.start("check", "--", "flock", "-s", lock, "sleep", 60,
                          prefix=["sh", "-c", '"$@"; true', "sh"], env={"GITLAB_CI": "true"})
    eventually(lambda: locked(lock))
    shell.terminate()
    eventually(lambda: not locked(lock))
    assert project.json("list")["sweeps"][0]["summary"]["state"] == "cancelled"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_example_workflows_pass_actionlint():
    workflows = sorted(EXAMPLES.glob("github*.yml"))
    assert len(workflows) == 2
    subprocess.run(["actionlint", *workflows], check=True)
