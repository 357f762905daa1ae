"""Scheduling and faults, with real processes on loopback."""

import os
import signal
import time

import pytest
from support import BREAK, LIB, PASSES, Report, eventually, lines_in, locked


def begin_ticking(project, fleet, runs=40):
    ticks = fleet.shared / "ticks"
    project.history({"tick.sh": f"echo >> {ticks}; sleep 0.04"})
    sweep = fleet.submit("--", "sh", "tick.sh", runs=runs)
    eventually(lambda: len(lines_in(ticks)) > 8)
    return sweep


def test_a_detached_sweep_needs_neither_the_client_nor_its_repository(project, fleet):
    project.history(LIB, BREAK)
    sweep = fleet.submit(runs=5)
    project.root.rename(project.root.with_name("gone"))
    project.root.mkdir()
    fleet.agent("one"), fleet.agent("two")
    report = project.json("watch", sweep)
    assert (report.status, report.passes) == (1, (5, 0))
    assert [entry["id"] for entry in project.json("list")["sweeps"]] == [sweep]
    assert project.json("list", "--local")["sweeps"] == []


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_a_lost_agents_work_moves_and_counts_once(project, fleet, fault):
    victim = fleet.agent("victim")
    sweep = begin_ticking(project, fleet)
    fleet.agent("other")
    victim.send_signal(fault)
    start = time.monotonic()
    assert project.json("watch", sweep).passes == (40, 40)
    assert time.monotonic() - start < 30
    if fault == signal.SIGTERM:
        assert victim.wait(10) == 0 and len(lines_in(fleet.shared / "ticks")) < 90
    if fault == signal.SIGSTOP:
        victim.send_signal(signal.SIGCONT)
        eventually(lambda: [a["state"] for a in fleet.status()["agents"]] == ["ready"] * 2)
        assert project.json("show", sweep).passes == (40, 40)


def test_an_interrupt_ends_a_call_that_gets_no_answer(project, fleet):
    fleet.coordinator.send_signal(signal.SIGSTOP)
    try:
        client = project.start("list")
        time.sleep(1)
        client.send_signal(signal.SIGINT)
        assert project.finish(client, 15).returncode == 130
    finally:
        fleet.coordinator.send_signal(signal.SIGCONT)


def test_a_watcher_and_a_secret_outlast_a_killed_coordinator(project, fleet):
    fleet.agent("one")
    ticks = fleet.shared / "ticks"
    project.history({"tick.sh": f'echo >> {ticks}; sleep 0.04; test "${{#SECRET}}" = 7'})
    client = project.start("sweep", "--format=json", "--runs=40", "--env", "SECRET",
                           "--", "sh", "tick.sh", env={"SECRET": "hunter2"})
    eventually(lambda: len(lines_in(ticks)) > 20)
    fleet.crash()
    time.sleep(1)  # So that the first tries to reconnect fail.
    fleet.serve()
    eventually(lambda: fleet.status()["agents"], 5)
    done = project.finish(client)
    assert Report(done).passes == (40, 40) and "hunter2" not in done.stdout + done.stderr
    assert not [path for path in fleet.folder.rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("how", ["cancel", "interrupt", "kill the agent"])
def test_running_processes_end_promptly(project, fleet, how):
    agent, lock = fleet.agent("one"), fleet.shared / "lock"
    project.history(PASSES)
    client = project.start("sweep", "--", "setsid", "-w", "flock", "-s", lock, "sleep", "60")
    eventually(lambda: locked(lock))
    if how == "cancel":
        assert project.run("cancel", fleet.status()["queue"][0]["id"]).returncode == 0
    elif how == "interrupt":
        client.send_signal(signal.SIGINT)
    else:
        agent.kill()
    eventually(lambda: not locked(lock), 5)
    assert how == "kill the agent" or client.wait(10) == (2 if how == "cancel" else 130)


def test_stopping_all_of_an_agents_processes_fails_no_test(project, fleet):
    pids = fleet.shared / "pids"
    project.history({"run.sh": f"echo $$ $PPID >> {pids}; exec sleep 0.5"})
    agent = fleet.agent("one")
    sweep = fleet.submit("--", "sh", "run.sh")
    for pid in [agent.pid, *eventually(lambda: lines_in(pids))[0].split()]:
        os.kill(int(pid), signal.SIGTERM)
    fleet.agent("two")
    assert project.json("watch", sweep).passes == (2, 2)


def test_a_corrupt_cache_mends_itself(project, fleet):
    project.history({"data": "sound " * 100})
    fleet.agent("one")
    assert project.sweep("--", "grep", "-q", "sound", "data").passes == (2, 2)
    time.sleep(0.5)
    for path in [*fleet.folder.glob("one/cache/objects-*/objects/pack/*.pack"),
                 *fleet.folder.glob("one/cache/tree-*/in/*/data")]:
        path.chmod(0o600)
        path.write_bytes(path.read_bytes()[:12] + bytes(b ^ 1 for b in path.read_bytes()[12:]))
    assert project.sweep("--", "grep", "-q", "sound", "data").passes == (2, 2)


def test_a_test_that_keeps_killing_its_slot_is_named(project, fleet):
    project.history({"kill.sh": "kill -9 $PPID"})
    fleet.agent("one", "--unconfined")
    assert "stopped at sh kill.sh" in project.refusal("sweep", "--", "sh", "kill.sh")
    assert project.sweep("--", "true").passes == (2, 2)


def test_a_retry_with_the_same_key_is_the_same_sweep(project, fleet):
    project.history(PASSES)
    first = fleet.submit("--key", "job-7")
    assert fleet.submit("--key", "job-7") == first != fleet.submit("--key", "job-8")
    assert len({fleet.submit("--key", "job-7", "--env", f"MODE={n}") for n in (1, 2)}) == 2
    project.write({"test_it.py": "# another tree must not get the old verdict"})
    assert fleet.submit("--key", "job-7") != first


def test_a_client_says_which_agent_it_waits_for(project, fleet):
    project.history(PASSES)
    fleet.agent("plain")
    client = project.start("sweep", "--format=json", "--runs=2", "--on", "gpu", "--", "true")
    assert any("waiting for an agent" in line and "gpu" in line for line in client.stderr)
    assert "gpu" in project.run("fleet", "status").stdout
    fleet.agent("fast", token=["--label", "gpu"])
    assert [agent["name"] for agent in Report(project.finish(client))["agents"]] == ["fast"]


def test_a_small_sweep_does_not_wait_for_a_nightly_one(project, fleet):
    fleet.agent("one")
    nightly = begin_ticking(project, fleet, runs=5000)
    assert project.sweep("--", "true", env={"REPRISE_JOIN": fleet.token("submit")}).passes == (2, 2)
    assert [sweep["id"] for sweep in fleet.status()["queue"]] == [nightly]


def test_a_slow_agent_does_not_hold_up_the_end(project, fleet):
    project.history({"run.sh": "sleep ${DELAY:-0.01}"})
    fleet.agent("slow", "--env", "DELAY", env={"DELAY": "1"})
    fleet.agent("quick")
    eventually(lambda: len(fleet.status()["agents"]) == 2)
    report = project.sweep("--", "sh", "run.sh", runs=100)
    assert (report.row["verdict"], report.passes) == ("ok", (100, 100))
    assert report["summary"]["seconds"] < 20


def test_an_agents_limits_are_no_test_failures(project, fleet):
    project.history(PASSES)
    agent = fleet.agent("one", "--nice", 7, "--run-memory", "50M", "--leave-after", 5)
    assert project.sweep("--", "sh", "-c", "test $(nice) -ge 7").passes == (2, 2)
    assert "more memory" in project.refusal(
        "sweep", "--", "python3", "-c", "import time; x = b'x' * 10**8; time.sleep(9)")
    assert agent.wait(20) == 0


def test_a_backup_serves_as_a_coordinators_folder(project, fleet):
    project.history(PASSES)
    fleet.agent("one")
    report = project.sweep("--", "true")
    assert project.run("backup", "--data", fleet.data, fleet.folder / "copy").returncode == 0
    fleet.crash()
    fleet.data = fleet.folder / "copy"
    fleet.serve()
    assert project.json("show", report["id"]) == report
    assert project.sweep("--", "true").passes == (2, 2)


def test_a_port_and_a_folder_have_one_coordinator(project, fleet):
    assert fleet.address in project.refusal("coordinator", "--listen", fleet.address)
    assert "another coordinator" in project.refusal(
        "coordinator", "--listen", "127.0.0.1:0", "--data", fleet.data)
