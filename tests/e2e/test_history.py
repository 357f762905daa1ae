"""`reprise history`, on real sweeps."""

import fcntl
import sqlite3
from contextlib import closing

from support import BREAK, LIB

TEST = "test_it.py::test_it"


def test_history_ranks_tests_and_names_the_first_bad_commit(project):
    project.history({**LIB, "sub/test_sound.py": "def test_sound(): pass"}, BREAK)
    good, bad = project.git("rev-parse", "main", "feature").split()
    project.sweep("test_it.py", "sub", runs=6)

    ranking = project.json("history")
    assert (ranking["known_tests"], ranking["sweeps"]) == (2, 1)
    assert (ranking.row["test"], ranking.row["state"]) == (TEST, "broken")
    first_bad = ranking.row["first_bad"]
    assert (first_bad["last_good"], first_bad["commit"]) == (good, bad)
    assert [(it["commit"], it["passes"]) for it in project.json("history", TEST)["points"]] == [
        (good, 6), (bad, 0)]
    assert f"bisect --good {good[:7]} --bad {bad[:7]}" in project.run("history", TEST).stdout

    sound = project.json("history", "test_sound.py", cwd="sub").row
    assert sound["pass_rate"] == 1 and 0.7 < sound["pass_rate_interval"]["low"] < 0.8
    assert sound["p50_seconds"] > 0
    assert "has no history" in project.refusal("history", "test_it.py::test_other")


def test_uncommitted_work_is_shown_and_not_counted(project):
    project.commit(LIB)
    project.write(BREAK)
    project.sweep("test_it.py")
    history = project.json("history", TEST)
    assert [it["aside"] for it in history["points"]] == ["", "uncommitted"]
    assert history["standing"]["state"] == "passing"
    assert "None is flaky or broken" in project.run("history").stdout


def test_a_fleet_keeps_each_project_apart_and_from_other_tokens(project, fleet):
    fleet.agent("one")
    project.history({"run.sh": "true"})
    for name in ("shop", "docs"):
        project.sweep("--project", name, "--", "sh", "run.sh")
    viewer = {"REPRISE_JOIN": fleet.token("view", "--project", "docs")}
    listed = project.json("history", "--projects", env=viewer)["projects"]
    assert [(it["name"], it["sweeps"]) for it in listed] == [("docs", 1)]
    assert project.json("history", "--project", "docs", "sh run.sh", env=viewer)["points"]
    assert "has no history" in project.refusal("history", "--project", "shop", "sh run.sh",
                                               env=viewer)
    assert "role view" in project.refusal("history", env={"REPRISE_JOIN": fleet.token("agent")})


def test_a_store_of_the_first_format_opens_whole(project, fleet):
    """The second format only added tables, so dropping those gives the first."""
    agent = fleet.agent("one")
    project.history({"run.sh": "true"}, {"run.sh": "echo wrong; false"})
    sweep = project.sweep("--", "sh", "run.sh", runs=6)["id"]
    agent.terminate()
    agent.wait()
    running = fleet.submit("--", "true")

    def everything():
        return [project.json(*words) for words in (
            ["list"], ["show", sweep], ["history", "sh run.sh"],
            ["token list", "--data", fleet.data])]

    before = everything()
    fleet.crash()
    with closing(sqlite3.connect(fleet.data / "reprise.db", isolation_level=None)) as store:
        first = {"sweeps", "documents", "participants", "runs", "outputs", "costs", "tokens"}
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for name in {name for name, in tables} - first:
            store.execute(f"DROP TABLE {name}")
        store.execute("PRAGMA user_version = 1")
    fleet.serve()
    assert everything() == before
    assert "wrong" in project.run("rerun", sweep).stdout
    fleet.agent("two")
    assert project.json("watch", running).passes == (2, 2)


def test_a_store_serves_one_machine_at_a_time(project):
    project.history({"run.sh": "true"})
    sweep = project.sweep("--", "sh", "run.sh")["id"]
    with open(project.env["REPRISE_HOME"] + "/reprise.db-machine", "w") as claim:
        fcntl.flock(claim, fcntl.LOCK_SH)
        print("another boot", file=claim, flush=True)
        assert "another machine" in project.refusal("list")
    assert sweep in project.run("list").stdout
