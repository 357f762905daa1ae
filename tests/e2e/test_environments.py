"""`setup` and `build`, with wheels from a local folder."""

import shutil
import subprocess

import pytest
from support import LIB, PASSES, eventually, lines_in, make_wheel

USES_DEP = {"test_it.py": "import dep\ndef test_it(): assert dep.N == 1"}
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'


@pytest.fixture
def wheels(fleet):
    for version in (1, 2):
        make_wheel(fleet.shared / "wheels", "dep", f"{version}.0", f"N = {version}")
    return ["--env", "PIP_NO_INDEX=1", "--env", f"PIP_FIND_LINKS={fleet.shared}/wheels"]


@pytest.mark.parametrize("file, text", [
    ("requirements-test.txt", "dep=={}"),
    ("pyproject.toml", PYPROJECT + 'optional-dependencies.test = ["dep=={}"]'),
], ids=["requirements", "pyproject"])
def test_each_arm_gets_the_dependencies_that_it_declares(project, fleet, wheels, file, text):
    project.history({**USES_DEP, file: text.format("1.0")}, {file: text.format("2.0")})
    fleet.agent("one")
    report = project.sweep(*wheels)
    assert report.passes == (2, 0)
    base, head = report["agents"][0]["toolchains"]
    assert "dep==1.0" in base["packages"] and "dep==2.0" in head["packages"]
    assert base["python"].startswith("3.")


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_a_uv_lock_is_followed(project, fleet, wheels):
    project.write({**USES_DEP, "pyproject.toml": PYPROJECT + f"""dependencies = ["dep<2"]
[tool.uv]
no-index = true
find-links = ["{fleet.shared}/wheels"]"""})
    subprocess.run(["uv", "lock", "--offline", "--no-cache"], cwd=project.root, check=True)
    project.history({})
    fleet.agent("one")
    assert project.sweep().passes == (2, 2)


def test_setup_is_cached_by_submitter_command_and_the_files_that_define_it(project, fleet):
    log = fleet.shared / "log"
    project.history({**PASSES, "requirements.txt": "", "deps.sh": f"echo ran >> {log}"})
    fleet.agent("one")

    def setups(line="sh deps.sh", **options):
        assert project.sweep("--setup", line, "--", "true", **options).passes == (2, 2)
        return len(lines_in(log))

    assert setups() == 1
    project.write({"test_it.py": "# edited"})
    assert setups() == 1
    project.write({"requirements.txt": "# edited"})
    assert setups() == 2
    project.write({"deps.sh": f"echo again >> {log}"})
    assert setups() == 3
    assert setups("sh  deps.sh") == 5
    assert setups(env={"REPRISE_JOIN": fleet.token("submit")}) == 7


def test_a_local_setup_leaves_the_users_python_alone(project, fleet, wheels):
    project.history({**USES_DEP, ".gitignore": ".venv"})
    site = project.venv()
    assert project.sweep("--local", *wheels, "--setup", "pip install dep==1.0").passes == (2, 2)
    assert not list(site.glob("dep*"))


def test_a_failed_setup_shows_its_log_and_is_tried_again_next_time(project, tmp_path):
    project.history(PASSES)
    line = f"test -e {tmp_path}/ready || {{ echo no' 'wheels; exit 9; }}"
    assert "no wheels" in project.refusal("sweep", "--setup", line)
    (tmp_path / "ready").touch()
    assert project.sweep("--setup", line).passes == (2, 2)


def test_an_agent_whose_setup_fails_is_set_aside(project, fleet):
    project.history(PASSES)
    fleet.agent("bad", "--env", "BROKEN", env={"BROKEN": "1"})
    fleet.agent("good")
    eventually(lambda: len(fleet.status()["agents"]) == 2)
    report = project.sweep("--setup", 'test -z "$BROKEN"', "--", "sleep", "0.1", runs=8)
    assert report.passes == (8, 8) and "on bad" in " ".join(report["notes"])


def test_a_test_that_only_some_agents_skip_is_reported(project, fleet):
    project.history({"test_it.py": """
        import os, pytest
        @pytest.mark.skipif("GPU" not in os.environ, reason="no GPU")
        def test_it(): pass
        """})
    fleet.agent("small")
    fleet.agent("large", "--env", "GPU", env={"GPU": "1"})
    eventually(lambda: len(fleet.status()["agents"]) == 2)
    assert "skipped on small but run on large" in " ".join(project.sweep(runs=8).row["notes"])


def test_build_runs_once_a_tree_and_its_output_is_restored_for_each_run(project, tmp_path):
    log = tmp_path / "log"
    project.history({"source": "1"}, {"source": "2"})
    for _ in range(2):
        report = project.sweep("--build", f"echo >> {log}; mkdir out; cp source out/made", "--",
                               "sh", "-c", "grep -q 1 out/made && rm -r out", runs=6)
        assert report.passes == (6, 0) and len(lines_in(log)) == 2


def test_a_tree_that_does_not_build(project):
    project.history({**LIB, "ok": ""}, {"ok": None})
    report = project.sweep("--build", "cat ok")
    assert (report.status, report.verdicts) == (1, {"test_it": "broken"})
    assert "No such file" in report["notes"][0]
    report = project.sweep("--build", "test ! -e ok")
    assert report.status == 0 and "base" not in report.row
    assert "no tree builds" in project.refusal("sweep", "--build", "false")
