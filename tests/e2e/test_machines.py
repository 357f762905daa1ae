"""doctor, the manual, and what `--ssh`, `fleet up` and a lent agent do without heavy peers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from peers import begin_held_sweep, processes_from, secret_of, tool
from support import BREAK, LIB, PASSES, PROGRAM, Report


def put_on_path(project, tmp_path, name, script):
    (tmp_path / "bin").mkdir(exist_ok=True)
    (tmp_path / "bin" / name).write_text("#!/bin/sh\n" + script)
    (tmp_path / "bin" / name).chmod(0o755)
    project.env["PATH"] = f"{tmp_path}/bin:{project.env['PATH']}"


def doctor(project, *words, **options):
    """The exit status, and what is not ok, by name."""
    done = project.run("doctor", "--format", "json", *words, **options)
    return done.returncode, {check["name"]: check["detail"]
                             for check in json.loads(done.stdout)["checks"]
                             if check["state"] != "ok"}


def test_doctor_passes_a_sound_machine_and_fleet(project, fleet):
    project.commit(PASSES)
    assert doctor(project) == (0, {})
    said = project.run("doctor", env={"REPRISE_JOIN": fleet.token("agent")}).stdout
    assert fleet.address in said and "for an agent" in said and "pytest" in said


def test_doctor_names_each_fault_and_its_remedy(project, tmp_path):
    project.commit(PASSES)
    tool(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    put_on_path(project, tmp_path, "git", f'[ "$1" = --version ] && exec echo git version 2.9.5\n'
                                          f'exec {shutil.which("git")} "$@"')
    status, faults = doctor(project, "--python", tmp_path / "bare", env={
        "REPRISE_HOME": str(project.root / "test_it.py/home"), "REPRISE_JOIN": "reprise://cut"})
    assert status == 1 and set(faults) == {"git", "python", "disk", "token"}
    assert all("next:" in detail for detail in faults.values())
    assert "pip install" in faults["python"] and "2.31" in faults["git"]
    project.write({"reprise.toml": "no_such_key = 1"})
    assert "no_such_key" in doctor(project)[1]["project"]


def test_doctor_tells_a_bad_token_from_a_bad_connection(project, fleet):
    project.commit(PASSES)
    join = project.env["REPRISE_JOIN"]
    assert "pins" in doctor(project, env={"REPRISE_JOIN": join[:-43] + "A" * 43})[1]["connection"]
    project.run("token", "revoke", "--data", fleet.data, "laptop")
    status, faults = doctor(project)
    assert status == 1 and list(faults) == ["token"] and "revoked" in faults["token"]
    fleet.crash()
    assert list(doctor(project)[1]) == ["connection"]


@pytest.mark.parametrize("line, expected", [
    ("swe", ["sweep"]), ("fleet ''", ["status", "up", "down"]), ("fleet up --slu", ["--slurm"]),
    ("sweep tests --rule", ["--rule-out"]), ("fleet status --format j", ["json"]),
    ("sweep te", []), ("sweep --python ''", []), ("sweep -- make --", []), ("no such ''", [])])
def test_bash_completes(line, expected):
    script = f"""source <("$0" completion bash); COMP_WORDS=(reprise {line})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _reprise "$0"; echo "${{COMPREPLY[@]}}" """
    assert tool("bash", "-c", script, PROGRAM).split() == expected


def test_the_man_page_has_every_command_and_flag():
    page = tool(PROGRAM, "manual").replace("\\-", "-").replace("\\&", "")
    sections = {part.split("\n")[0]: part for part in page.split(".SS reprise ")[1:]}
    verbs = [line.split()[0] for line in tool(PROGRAM, "completion", "--", "").splitlines()]
    assert {"sweep", "manual", "fleet"} <= set(verbs) <= set(sections)
    for verb, section in sections.items():
        flags = [line.split()[0] for line in tool(PROGRAM, *verb.split(), "--help").splitlines()
                 if line.startswith("  --")]
        assert not [flag for flag in flags if flag not in section]


def test_a_lent_agent_leaves_when_its_sweep_has_ended(project, fleet):
    other = fleet.agent("other")
    sweep = begin_held_sweep(fleet)
    lent = fleet.agent("lent", "--until", sweep)
    with pytest.raises(subprocess.TimeoutExpired):
        lent.wait(1.5)
    (fleet.shared / "go").touch()
    assert lent.wait(60) == 0 and other.poll() is None
    assert fleet.agent("late", "--until", sweep).wait(60) == 0
    assert fleet.agent("lost", "--until", "nosuch").wait(60) == 2
    assert fleet.agent("alien", "--until", sweep, token=["--project", "other"]).wait(60) == 2
    assert "there is no sweep nosuch" in fleet.log.read_text()


def test_a_sweep_runs_through_whatever_ssh_is_on_the_path(project, tmp_path):
    """test_ssh.py has the real one."""
    put_on_path(project, tmp_path, "ssh", f"REPRISE_HOME={tmp_path}/host exec sh -s")
    project.history({**LIB, "reprise.toml": 'on = ["gpu"]'}, BREAK)
    done = project.run("sweep", "test_it.py", "--ssh", "ash", "--runs", 5, "--format", "json")
    assert "Copying reprise to ash" in done.stderr
    report = Report(done)
    assert report.row["verdict"] == "broken" and report["agents"][0]["name"] == "ash"
    only_one = project.json("gate", "--ssh", "ash", "--jobs", 1, "--", "printenv", "REPRISE_SLOT")
    assert only_one["stable"]
    assert list(Path(tmp_path / "host").glob("ssh/*/cache/*/program"))
    assert not processes_from(tmp_path / "host")


@pytest.mark.parametrize("host", ["-oProxyCommand=false", "a b", "a;b", "$(false)"])
def test_a_host_is_never_an_option_or_a_command(project, tmp_path, host):
    put_on_path(project, tmp_path, "ssh", "exit 1")
    project.history(PASSES)
    assert "as a host" in project.refusal("sweep", "test_it.py", f"--ssh={host}")
    assert "as a host" in project.refusal("fleet", "down", f"--ssh={host}")


def test_an_empty_list_of_hosts_is_not_this_machine(project):
    project.history(PASSES)
    assert "names no host" in project.refusal("sweep", "test_it.py", "--ssh", "")


def test_only_an_agents_token_leaves_the_machine(project, fleet, tmp_path):
    put_on_path(project, tmp_path, "sbatch", f"(cat; env; echo \"$@\") > {tmp_path}/given")
    assert "role agent" in project.refusal("fleet", "up", "--slurm")
    assert not (tmp_path / "given").exists()

    join = fleet.token("agent")
    assert project.run("login", env={"REPRISE_JOIN": join}).returncode == 0
    assert project.run("fleet", "up", "--slurm").returncode == 0
    given = (tmp_path / "given").read_text()
    assert "#SBATCH" in given and "reprise://" not in given
    (kept,) = Path(project.env["REPRISE_HOME"]).glob("slurm/**/join")
    assert secret_of(join) in kept.read_text() and kept.stat().st_mode & 0o077 == 0


def test_a_dry_run_needs_no_fleet_and_writes_nothing(project):
    script = project.run("fleet", "up", "--slurm", "--dry-run", "--count", 7, "--slots", 4,
                         "--allow-read", "/it's here").stdout
    assert "--array=1-7" in script and "--cpus-per-task=4" in script
    (line,) = [line for line in script.splitlines() if line.startswith("set --")]
    assert tool("sh", "-c", line + '; echo "$3"') == "--allow-read=/it's here\n"
    assert not Path(project.env["REPRISE_HOME"]).exists()


@pytest.mark.parametrize("words, message", [
    ("", "give one of"), ("--slurm --kubernetes", "give one of"), ("--kubernetes", "--image"),
    ("--slurm --count 0", "--count"), ("--slurm --name Big_One", "--name"),
    ("--slurm --leave-after soon", "--leave-after"), ("--slurm --env A=b", "only the name")])
def test_bad_flags_are_refused_before_anything_starts(project, words, message):
    assert message in project.refusal("fleet", "up", "--dry-run", *words.split())
