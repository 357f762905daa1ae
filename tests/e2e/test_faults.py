"""Many faults on real processes, in network namespaces and small disks of this test's own."""

import collections
import json
import os
import random
import signal
import sqlite3
import subprocess
import time

import pytest
from support import PASSES, Fleet, eventually, lines_in

pytestmark = pytest.mark.slow
FAULTS = 200
AGENTS = 3


def sh(line):
    subprocess.run(line, shell=True, check=True)


@pytest.fixture
def network():
    """A namespace for the coordinator and its clients, and one for each agent, joined to it."""
    names = [f"reprise-{os.getpid()}-{n}" for n in range(AGENTS + 1)]
    try:
        for name in names:
            sh(f"ip netns add {name} && ip -n {name} link set lo up")
        hub = f"ip -n {names[0]}"
        sh(f"{hub} link add hub type bridge && {hub} address add 192.0.2.1/24 dev hub"
           f" && {hub} link set hub up")
        for n, name in enumerate(names[1:]):
            sh(f"{hub} link add to{n} type veth peer name out netns {name}"
               f" && {hub} link set to{n} master hub up && ip -n {name} link set out up"
               f" && ip -n {name} address add 192.0.2.{n + 2}/24 dev out")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


@pytest.fixture
def small_disk(tmp_path):
    mounted = []

    def mount(path):
        path.mkdir(parents=True)
        sh(f"mount -t tmpfs -o size=40m none '{path}'")
        mounted.append(path)
        return path

    yield mount
    for path in mounted:
        sh(f"umount --lazy '{path}'")


def fill(disk):
    subprocess.run(f"head -c 50M /dev/zero >> '{disk}/filler'", shell=True, capture_output=True)


class Chaos:
    """Each fault gives the step that ends it."""

    def __init__(self, project, fleet, network, disks):
        self.project, self.fleet, self.network, self.disks = project, fleet, network, disks
        self.inside = [{"prefix": ["ip", "netns", "exec", name]} for name in network]
        self.random = random.Random(1)
        fleet.address = "192.0.2.1:7411"
        fleet.serve(**self.inside[0])
        project.env["REPRISE_JOIN"] = fleet.token("submit")
        self.join = fleet.token("agent")
        self.agents = [self.start_agent(n) for n in range(AGENTS)]

    def start_agent(self, n):
        return self.fleet.spawn("agent", "--data", self.disks[n + 1], "--slots", 1,
                                env={"REPRISE_JOIN": self.join}, **self.inside[n + 1])

    def restart_agent(self, n, how=signal.SIGKILL):
        self.agents[n].send_signal(how)

        def mend():
            self.agents[n].wait(60)
            self.agents[n] = self.start_agent(n)
        return mend

    def drain_agent(self, n):
        return self.restart_agent(n, signal.SIGTERM)

    def freeze_agent(self, n):
        self.agents[n].send_signal(signal.SIGSTOP)
        return lambda: self.agents[n].send_signal(signal.SIGCONT)

    def partition(self, n):
        sh(f"ip -n {self.network[0]} link set to{n} nomaster")
        return lambda: sh(f"ip -n {self.network[0]} link set to{n} master hub")

    def fill_agents_disk(self, n):
        fill(self.disks[n + 1])
        return (self.disks[n + 1] / "filler").unlink

    def corrupt_cache(self, n):
        for pack in self.disks[n + 1].glob("cache/objects-*/objects/pack/*.pack"):
            with open(pack, "r+b") as file:
                file.seek(12)
                file.write(self.random.randbytes(200))
        return lambda: None

    def kill_coordinator(self, _):
        self.fleet.crash()
        return lambda: self.fleet.serve(**self.inside[0])

    def freeze_coordinator(self, _):
        self.fleet.coordinator.send_signal(signal.SIGSTOP)
        return lambda: self.fleet.coordinator.send_signal(signal.SIGCONT)

    def fill_coordinators_disk(self, _):
        return self.fill_agents_disk(-1)

    def kill_client(self, _):
        return self.project.start("watch", self.sweeps[-1], **self.inside[0]).kill


def test_no_run_is_lost_doubled_or_failed_by_any_fault(project, tmp_path, network, small_disk):
    fleet = Fleet(tmp_path / "fleet", project)
    disks = [small_disk(fleet.data), *(small_disk(fleet.folder / f"a{n}") for n in range(AGENTS))]
    chaos = Chaos(project, fleet, network, disks)
    kinds = [chaos.restart_agent, chaos.drain_agent, chaos.freeze_agent, chaos.partition,
             chaos.fill_agents_disk, chaos.corrupt_cache, chaos.kill_coordinator,
             chaos.freeze_coordinator, chaos.fill_coordinators_disk, chaos.kill_client]
    # It writes, so that a full disk would fail it.
    project.history({"run.sh": "head -c 100000 /dev/zero > out && sleep 0.04"})
    chaos.sweeps, counts = [], collections.Counter()
    for number in range(FAULTS):
        if number % 10 == 0:
            project.write({"edit": str(number)})
            chaos.sweeps.append(fleet.submit("--", "sh", "run.sh", runs=150, **chaos.inside[0]))
        fault = chaos.random.choice(kinds)
        counts[fault.__name__] += 1
        mend = fault(chaos.random.randrange(AGENTS))
        # Now and then for longer than a lease.
        time.sleep(12 if number % 25 == 24 else chaos.random.random() / 2)
        mend()
        time.sleep(0.3)
    for sweep in chaos.sweeps:
        row = project.json("watch", sweep, **chaos.inside[0]).row
        assert [row[arm][n] for arm in ("base", "head") for n in ("runs", "passes")] == [150] * 4
    store = sqlite3.connect(fleet.data / "reprise.db")
    runs, again = store.execute("SELECT count(*), sum(attempt > 1) FROM runs").fetchone()
    assert runs == 300 * len(chaos.sweeps)
    print(f"\n{FAULTS} faults {json.dumps(counts)}: {runs} runs, {again} from later attempts")


def test_a_run_that_finds_no_room_has_not_failed(project, tmp_path, small_disk):
    project.history({"run.sh": "head -c 50M /dev/zero > $TMPDIR/big || { rm $TMPDIR/big; false; }"})
    assert "disk is full" in project.refusal(
        "sweep", "--", "sh", "run.sh", env={"TMPDIR": str(small_disk(tmp_path / "small"))})


def test_a_jump_of_the_clock_moves_no_deadline(project, fleet, tmp_path):
    (library,) = subprocess.getoutput("ls /usr/lib/*/faketime/libfaketimeMT.so.1").split()
    offset = tmp_path / "offset"
    offset.write_text("+0")
    jumpy = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(offset),
             "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    fleet.crash()
    fleet.serve(env=jumpy)
    fleet.agent("one", env=jumpy)
    ticks = fleet.shared / "ticks"
    project.history({**PASSES, "run.sh": f"echo >> {ticks}; sleep 0.05"})
    sweep = fleet.submit("--timeout", 5, "--", "sh", "run.sh", runs=50)
    for seen, jump in [(10, "+2d"), (40, "-2d")]:
        eventually(lambda: len(lines_in(ticks)) > seen)
        (tmp_path / "next").write_text(jump)
        (tmp_path / "next").rename(offset)
    report = project.json("watch", sweep)
    assert report.passes == (50, 50) and report.row["head"]["max_seconds"] < 5
    assert len(lines_in(ticks)) == 100
