"""Schedules, against local repositories and a local receiver."""

import glob
import json
import os
import shutil
import sys
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import BREAK, LIB, PASSES, eventually, lines_in

NEVER = ("--cron", "0 0 29 2 *")
TEST = "test_it.py::test_it"


class Receiver(HTTPServer):
    """A webhook. It answers its first `refusals` posts with an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.posts += 1
            notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            refuses = self.server.refusals > 0
            self.server.refusals -= refuses
            if not refuses and self.headers["Content-Type"] == "application/json":
                self.server.notices.append(notice)
            self.send_response(500 if refuses else 200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.notices, self.refusals, self.posts = [], 0, 0
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/s3cret"

    def heard(self, count):
        eventually(lambda: len(self.notices) >= count)
        assert len(self.notices) == count
        return self.notices[-1]


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


class Schedule:
    """The schedule "n" of the project's repository, as the coordinator's owner has it."""

    def __init__(self, project, fleet):
        self.project, self.owner = project, ("--data", fleet.data)

    def add(self, *words, **options):
        return self.project.json("schedule add", "n", "--repository", self.project.root,
                                 *self.owner, *words, **options)

    def entry(self):
        return self.project.json("schedule list", "n", *self.owner)["schedules"][0]

    def ended(self, number):
        def look():
            return [it for it in self.entry()["nights"]
                    if it["number"] == number and it["state"] in ("finished", "failed")]
        return eventually(look, 180)[0]

    def night(self):
        asked = self.project.json("schedule run", "n", *self.owner)["schedules"][0]
        return self.ended(asked["nights"][0]["number"] + 1 if asked["nights"] else 1)


@pytest.fixture
def schedule(project, fleet):
    # A schedule uses each agent's python3.
    project.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return Schedule(project, fleet)


def changes(night):
    assert night["state"] == "finished", night["error"]
    return [(it["kind"], it["test"]) for it in night["changes"]]


def test_a_schedule_fires_through_restarts_and_makes_up_one_night(project, fleet, schedule,
                                                                  tmp_path):
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    clock, ticks, hold = tmp_path / "clock", fleet.shared / "ticks", fleet.shared / "hold"

    def set_clock(utc):
        (tmp_path / "next").write_text("@" + utc)
        (tmp_path / "next").rename(clock)

    def restart(utc):
        fleet.crash()
        set_clock(utc)
        fleet.serve(env={"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(clock), "TZ": "UTC",
                         "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"})

    project.commit({"run.sh": f"echo >> {ticks}; while [ -e {hold} ]; do sleep 0.05; done"})
    restart("2040-06-01 12:00:00")
    fleet.agent("one")
    allowed = fleet.token("submit", "--repository", project.root)
    added = project.json("schedule add", "n", "gate", "--cron", "30 2 * * *", "--zone",
                         "Asia/Tokyo", "--repository", project.root, "--runs", 2,
                         "--", "sh", "run.sh", env={"REPRISE_JOIN": allowed})
    assert added["schedules"][0]["next"] == "2040-06-02T02:30:00+09:00"

    # It fires at its time, and not before.
    restart("2040-06-01 17:00:00")
    assert schedule.entry()["nights"] == []
    set_clock("2040-06-01 17:29:59")
    first = schedule.ended(1)
    assert changes(first) == [] and first["started"].startswith("2040-06-01T17:3")
    assert project.json("show", first["sweep"])["summary"]["schedule"] == "n"

    # Five nights pass with the coordinator down. One makes up for them.
    hold.touch()
    restart("2040-06-07 09:00:00")
    eventually(lambda: len(lines_in(ticks)) > 2)
    sweep = eventually(lambda: schedule.entry()["nights"][0]["sweep"])
    assert schedule.entry()["next"] == "2040-06-08T02:30:00+09:00"

    # It is killed in that night, which is still running when two more are due.
    restart("2040-06-09 09:00:00")
    eventually(lambda: "night 2: resumes" in fleet.log.read_text())
    assert [it["sweep"] for it in schedule.entry()["nights"]] == [sweep, first["sweep"]]
    hold.unlink()
    assert schedule.ended(2)["sweep"] == sweep and changes(schedule.ended(3)) == []
    entry = schedule.entry()
    assert len(entry["nights"]) == len(project.json("list")["sweeps"]) == 3
    assert entry["next"] == "2040-06-10T02:30:00+09:00"

    # A clock that was years ahead is put right.
    set_clock("2030-01-01 00:00:00")
    eventually(lambda: schedule.entry()["next"] == "2030-01-02T02:30:00+09:00")


def test_a_command_can_use_the_python_in_the_home_of_the_agents_owner(project, fleet, schedule,
                                                                      tmp_path):
    home = tmp_path / "owner"
    venv.create(home / "env", symlinks=True)
    (next(home.glob("env/lib/*/site-packages")) / "installed.py").touch()
    (home / "secret").touch()
    fleet.agent("one", env={"HOME": str(home), "PATH": f"{home}/env/bin:{os.environ['PATH']}"})
    project.commit({"run.sh": f"python3 -c 'import installed' && ! cat {home}/secret"})
    schedule.add("gate", *NEVER, "--runs", 2, "--", "sh", "run.sh")
    assert changes(schedule.night()) == []


def test_a_webhook_hears_of_changes_only_with_the_commit_and_cause(project, fleet, schedule,
                                                                   receiver):
    fleet.agent("one")
    project.commit({"run.py": "pass"})
    schedule.add("gate", *NEVER, "--bisect", "--explain", "--webhook", receiver.url,
                 "--", "python3", "-S", "run.py")
    assert changes(schedule.night()) == []

    project.commit({"README": "before"})
    project.write({"run.py": "if hash('a') % 2: raise SystemExit('<!channel> & all')"})
    project.git("commit", "-qam", "Depend on the hash seed")
    culprit = project.git("rev-parse", "HEAD")
    project.commit({"README": "after"})
    assert changes(schedule.night()) == [("flaky", "python3 -S run.py")]
    notice = receiver.heard(1)
    assert notice["night"]["changes"][0]["culprit"] == culprit
    assert f"since {culprit[:7]} Depend on the hash seed" in notice["text"]
    assert "cause: hash-seed" in notice["text"] and "<" not in notice["text"]
    assert project.json("history").row["first_bad"]["commit"] == culprit

    assert changes(schedule.night()) == []
    project.commit({"run.py": "pass"})
    receiver.refusals = 1
    assert changes(schedule.night()) == [("recovered", "python3 -S run.py")]
    assert receiver.heard(2)["night"]["number"] == 4
    shown = project.run("schedule", "list", "n").stdout + json.dumps(schedule.entry())
    assert "recovered" in shown and "s3cret" not in shown + fleet.log.read_text()


def test_a_sweep_compares_with_last_night_and_tells_a_command(project, fleet, schedule, tmp_path):
    fleet.agent("one")
    project.commit({**LIB, "test_slow.py": "import lib, time\n"
                                           "def test_slow(): time.sleep(lib.N ** 5 / 100)"})
    project.git("branch", "release")
    heard = tmp_path / "heard"
    schedule.add("sweep", *NEVER, "--branch", "release", "--runs", 5, "--setup", "",
                 "--notify", f'cat > {heard}.json; echo "$REPRISE_TEXT" > {heard}')
    first = schedule.night()
    assert changes(first) == []
    project.git("checkout", "-q", "release")
    project.commit({**BREAK, "timing_freeze.yaml": """
        freezes:
          - {test: test_other.py, owner: mail, reason: waits, expires: 2001-01-01}"""})
    project.commit({"README": "unrelated"})
    second = schedule.night()
    assert second["base"] == first["commit"]
    assert changes(second) == [("broken", TEST), ("slower", "test_slow.py::test_slow"),
                               ("freeze_expired", "test_other.py")]
    eventually(lambda: f"newly broken: {TEST}" in lines_in(heard))
    assert json.loads(heard.with_suffix(".json").read_text())["night"] == second


def test_a_forced_push_is_bisected_from_where_it_left(project, fleet, schedule):
    fleet.agent("one")
    project.commit({"run.sh": "true"})
    fork = project.git("rev-parse", "HEAD")
    project.commit({"README": "to be replaced"})
    schedule.add("gate", *NEVER, "--runs", 2, "--bisect", "--", "sh", "run.sh")
    schedule.night()
    project.git("reset", "-q", "--hard", fork)
    project.commit({"run.sh": "false"})
    night = schedule.night()
    assert (night["base"], night["changes"][0]["culprit"]) == (fork, night["commit"])


def test_nights_share_the_agents_environment_and_need_a_test_that_runs(project, fleet, schedule):
    fleet.agent("one")
    project.commit(PASSES)
    setups = fleet.shared / "setups"
    schedule.add("gate", *NEVER, "--runs", 2, "--setup", f"echo >> {setups}",
                 "--setup-inputs", "README")
    project.commit({"README": "same"})
    assert changes(schedule.night()) == []
    project.commit({"test_it.py": "import pytest\ndef test_it(): pytest.skip()"})
    assert "all were skipped" in schedule.night()["error"]
    assert len(lines_in(setups)) == 1


def test_every_agent_names_the_machines_that_disagree(project, fleet, schedule):
    for name, value in [("left", "1"), ("right", "2")]:
        fleet.agent(name, "--env", "MAKE", env={"MAKE": value})
    eventually(lambda: len(fleet.status()["agents"]) == 2)
    project.commit({"run.sh": "echo $MAKE"})
    schedule.add("gate", *NEVER, "--every-agent", "--runs", 5, "--", "sh", "run.sh")
    (change,) = schedule.night()["changes"]
    assert change["kind"] == "unstable"
    assert all(word in change["detail"] for word in ("disagree", "left", "right"))


def test_the_nights_of_a_calibration_are_pooled(project, fleet, schedule):
    fleet.agent("one")
    project.commit({"run.sh": "true"})
    schedule.add("calibrate", *NEVER, "--runs", 20, "--", "sh", "run.sh")
    sweeps = [schedule.night()["sweep"] for _ in range(2)]
    entry = schedule.entry()
    assert entry["pooled_sweeps"] == sweeps[::-1]
    assert [work["rounds"] for work in entry["calibration"]["works"]] == [40]
    assert "Pooled over 2 nights" in project.run("schedule", "list", "n").stdout


@pytest.mark.slow
def test_a_night_that_cannot_run_is_told(project, fleet, schedule, receiver):
    project.commit({"run.sh": "true"})
    schedule.add("gate", *NEVER, "--branch", "next", "--patience", 3, "--runs", 2,
                 "--", "sh", "run.sh")
    project.json("schedule notify", "n", "--webhook", receiver.url, *schedule.owner)
    assert schedule.night()["state"] == schedule.night()["state"] == "failed"
    assert "could not run: the repository has no branch or tag next" in receiver.heard(1)["text"]
    project.git("branch", "next")
    schedule.night()
    assert "waiting for an agent" in receiver.heard(2)["text"]
    fleet.agent("one")
    eventually(lambda: fleet.status()["agents"])
    assert changes(schedule.night()) == [("runs_again", "")]
    project.root.joinpath(".git").rename(project.root / "moved")
    assert "cannot fetch" in schedule.night()["error"]


def test_removing_a_schedule_stops_its_night(project, fleet, schedule):
    project.commit(PASSES)
    schedule.add("gate", *NEVER)
    project.json("schedule run", "n", *schedule.owner)
    (sweep,) = eventually(lambda: fleet.status()["queue"])
    removed = project.json("schedule remove", "n", *schedule.owner)
    assert (removed.status, len(removed["schedules"])) == (0, 1)
    eventually(lambda: not fleet.status()["queue"])
    assert project.json("list")["sweeps"][0]["summary"]["state"] == "cancelled"
    assert project.json("schedule list")["schedules"] == []
    tokens = project.json("token list", *schedule.owner)["tokens"]
    assert [token["name"] for token in tokens] == ["laptop"]


def test_only_allowed_tokens_may_schedule(project, fleet, schedule, receiver, tmp_path):
    project.commit(PASSES)
    add = ("schedule", "add", "n", "gate", *NEVER, "--repository")
    allowed = {"REPRISE_JOIN": fleet.token("submit", "--name", "ci",
                                           "--repository", f"{project.root}/*",
                                           "--repository", project.root)}
    assert "allowed it no repository" in project.refusal(*add, project.root)
    for url in (tmp_path, f"{project.root}/../other"):
        assert "may fetch only" in project.refusal(*add, url, env=allowed)
    for words in (["--webhook", receiver.url], ["--notify", "true"], ["--submodules", "/*"]):
        assert "owner" in project.refusal(*add, project.root, *words, env=allowed)
    assert project.run(*add, project.root, "--env", "KEY=hunter2", env=allowed).returncode == 0

    assert "hunter2" not in json.dumps(project.json("schedule list"))
    assert "allowed it no repository" in project.refusal("schedule", "run", "n")
    assert "the token ci added it" in project.refusal("schedule", "remove", "n")
    other = {"REPRISE_JOIN": fleet.token("view", "--project", "other")}
    assert project.json("schedule list", env=other)["schedules"] == []
    project.run("token", "revoke", "ci", *schedule.owner)
    assert "was revoked" in schedule.night()["error"]


def test_bad_schedules_are_refused_when_they_are_added(project, schedule):
    for words, cause in [
            (["gate", "--cron", "61 2 * * *"], "'61' is no minute"),
            (["gate", "--zone", "Berlin"], "unknown time zone"),
            (["gate", "--repository", "ext::true"], "no https, http, ssh or git URL"),
            (["gate", "--python", "/opt/python3"], "python3.12"),
            (["gate", "--env", "HOME"], "NAME=VALUE"),
            (["gate", "--runs", "many"], "whole number"),
            (["gate", "--timeout", "5x"], "--timeout"),
            (["gate", "--filter", "("], "filter"),
            (["sweep", "--threshold", "1.2.3"], "--threshold"),
            (["calibrate", "--runs", "10"], "from 20"),
            (["sweep", "--runs", "5", "--rule-out", "1%"], "use one of them"),
            (["gate", "--runner", "foo"], "'foo' is not one of"),
            (["gate", "tests", "--expect-exit", "1"], "is for a command"),
            (["gate", "@tests.txt"], "no file of selectors"),
            (["gate", "--save", "file"], "--save"),
            (["sweep", "--every-agent"], "no such flag"),
            (["check"], "gate, sweep or calibrate")]:
        assert cause in project.refusal("schedule", "add", "n", *schedule.owner, *NEVER,
                                        "--repository", project.root, *words)
    schedule.add("gate", *NEVER)
    assert "already" in project.refusal("schedule", "add", "n", "calibrate", *NEVER,
                                        *schedule.owner)


def test_the_repository_runs_and_reads_nothing_on_the_coordinator(project, fleet, schedule,
                                                                  tmp_path):
    ran, tool, private = tmp_path / "ran", tmp_path / "tool", tmp_path / "private"
    tool.write_text(f"#!/bin/sh\necho >> {ran}\n")
    tool.chmod(0o755)
    private.write_text("private")
    (tmp_path / "gitconfig").write_text(f'[filter "mine"]\nsmudge = {tool}\nclean = {tool}\n')
    fleet.crash()
    fleet.serve(env={"OWN": "private", "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")})
    fleet.agent("one")
    (project.root / ".venv/bin").mkdir(parents=True)
    shutil.copy(tool, project.root / ".venv/bin/python")
    project.commit({
        "reprise.toml": f"""\ufeffpython = "{tool}"\r\nclassifier = "{tool}"\r\nlocal = true
include = ["{private}"]\nenv = ["OWN", "REPRISE_JOIN", "GIVEN=yes"]\nruns = 3""".encode(),
        ".gitattributes": "*.sh filter=mine",
        "run.sh": 'test "$OWN$REPRISE_JOIN$GIVEN" = yes'})
    schedule.add("sweep", *NEVER, "--", "sh", "run.sh")
    night = schedule.night()
    assert changes(night) == [] and not ran.exists()
    assert project.json("show", night["sweep"]).passes == (3, 3)
    assert "env = OWN" in night["notes"][0]

    project.write({"reprise.toml": None})
    (project.root / "reprise.toml").symlink_to(private)
    project.commit({})
    assert "no file of the repository" in schedule.night()["error"]


def test_submodules_come_only_from_where_they_are_allowed(project, fleet, schedule, tmp_path):
    fleet.agent("one")
    library = project.at(tmp_path / "library")
    library.root.mkdir()
    library.git("init", "-q", "-b", "main")
    library.commit({"run.sh": "true"})
    project.git("submodule", "add", "../library", "vendor/lib")
    project.commit({})
    words = (*NEVER, "--runs", 2, "--", "sh", "vendor/lib/run.sh")
    schedule.add("gate", *words)
    assert f"may not fetch {library.root}" in schedule.night()["error"]
    project.run("schedule", "remove", "n", *schedule.owner)
    schedule.add("gate", "--submodules", f"{tmp_path}/*", *words)
    night = schedule.night()
    assert changes(night) == [] and project.json("show", night["sweep"]).status == 0


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_large_files_come_from_the_repository_and_no_other_server(project, fleet, schedule,
                                                                  receiver):
    fleet.agent("one")
    project.git("lfs", "install", "--local")
    project.commit({"data/.gitattributes": "*.bin filter=lfs -text", "data/a.bin": "good 1",
                    ".lfsconfig": f"[lfs]\nurl = {receiver.url}"})
    schedule.add("gate", *NEVER, "--runs", 2, "--bisect", "--", "grep", "-q", "good", "data/a.bin")
    assert changes(schedule.night()) == []
    for content in ("good 2", "bad 3", "bad 4"):
        project.commit({"data/a.bin": content})
    (change,) = schedule.night()["changes"]
    assert change["culprit"] == project.git("rev-parse", "HEAD^"), change
    assert receiver.posts == 0
