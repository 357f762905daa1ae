"""--ssh and `fleet up --ssh`, against a real sshd."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from peers import (agent_names, begin_held_sweep, command_lines, listens, private_network,
                   processes_from, release, secret_of, server, tool)
from support import BREAK, LIB, Report, eventually, lines_in, locked

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    """Gives a folder with the host's home, and an `ssh` that has a configuration of its own."""
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user", "foreign", "stranger"):
        tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    public = {path.stem: path.read_text() for path in folder.glob("*.pub")}
    (folder / "authorized").write_text(
        public["user"] + 'command="linux32 sh -s" ' + public["foreign"])
    (folder / "known").write_text("[127.0.0.1]:2222 " + public["host"])
    home = folder / "the home"
    home.mkdir()
    (home / ".bashrc").write_text("printf 'Welcome!'\n")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:2222
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/authorized
        PidFile none
        UsePAM no
        StrictModes no
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitUserRC no
        DisableForwarding yes
        SetEnv "HOME={home}"
        """)
    (folder / "config").write_text(f"""
        Host closed
          Port 2223
        Host stranger foreign
          IdentityFile {folder}/%n
        Host ash birch
          IdentityFile {folder}/user
        Host *
          HostName 127.0.0.1
          Port 2222
          IdentitiesOnly yes
          IdentityAgent none
          UserKnownHostsFile {folder}/known
          GlobalKnownHostsFile /dev/null
        """)
    (folder / "bin").mkdir()
    (folder / "bin/ssh").write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n')
    (folder / "bin/ssh").chmod(0o755)
    os.makedirs("/run/sshd", exist_ok=True)
    with private_network(), server(folder / "log", "/usr/sbin/sshd", "-D", "-e", "-f",
                                   folder / "sshd_config"):
        eventually(lambda: listens(2222))
        yield folder


@pytest.fixture(autouse=True)
def host(sshd, project):
    """Gives the folder of reprise's state on the host."""
    project.env["PATH"] = f"{sshd}/bin:{project.env['PATH']}"
    state = sshd / "the home/.local/state/reprise"
    yield state
    for pid in processes_from(state):
        os.kill(pid, signal.SIGKILL)


def begin_long_sweep(project, tmp_path, hosts="ash"):
    """Its runs hold tmp_path/lock, until tmp_path/go is there."""
    project.history({"README": "first"})
    wait = f"echo >> {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    sweep = project.start("sweep", "--ssh", hosts, "--runs", 2, "--format", "json", "--",
                          "flock", "-s", tmp_path / "lock", "sh", "-c", wait)
    eventually(lambda: lines_in(tmp_path / "begun"))
    return sweep


def ssh_of(process):
    (child,) = [int(pid) for file in Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in file.read_text().split()]
    return child


def test_a_sweep_runs_there_with_one_copy_of_the_program_and_leaves_nothing(project, host):
    project.history(LIB, BREAK)
    copies = []
    for _ in range(2):
        report = project.sweep("test_it.py", "--ssh", "ash", runs=5)
        assert (report.row["verdict"], report.passes) == ("broken", (5, 0))
        assert [agent["name"] for agent in report["agents"]] == ["ash"]
        assert not processes_from(host)
        copies.append([path.stat().st_ino for path in host.glob("ssh/*/cache/*/program")])
    assert len(copies[0]) == 1 and copies[0] == copies[1]


def test_the_agent_needs_no_library_and_no_port_of_the_host(project, host, tmp_path):
    begin_long_sweep(project, tmp_path)
    processes = processes_from(host)
    assert len(processes) >= 2  # The agent, and a slot.
    for pid in processes:
        mapped = {line.split(maxsplit=5)[-1] for line in lines_in(Path(f"/proc/{pid}/maps"))}
        assert not [name for name in mapped if ".so" in name and not name.startswith(str(host))]
    assert [line.split()[4] for line in tool("ss", "-Hltux").splitlines()] == ["127.0.0.1:2222"]


def test_bad_hosts_are_named_and_the_others_carry_on(project):
    project.history(LIB, BREAK)
    done = project.run("sweep", "test_it.py", "--runs", 5, "--format", "json",
                       "--ssh", "closed,ash, stranger,foreign", "--ssh", "birch")
    assert Report(done).row["verdict"] == "broken"
    said = {line.split()[3]: line for line in done.stderr.splitlines() if "without" in line}
    assert set(said) == {"closed:", "stranger:", "foreign:"}
    assert "Connection refused" in said["closed:"]
    assert "Permission denied" in said["stranger:"]
    assert f"this program is for Linux {os.uname().machine}" in said["foreign:"]


def test_with_no_good_host_there_is_no_verdict(project):
    project.history(LIB)
    error = project.refusal("sweep", "test_it.py", "--ssh", "closed,stranger")
    assert "closed: ssh: connect" in error and "stranger: " in error


def test_doctor_tries_each_host(project):
    project.commit({"reprise.toml": 'ssh = ["ash", "stranger"]'})
    done = project.run("doctor")
    assert done.returncode == 1 and "ash runs reprise" in done.stdout
    assert "cannot use stranger" in done.stdout and "Permission denied" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_the_command(project, host, tmp_path, number):
    sweep = begin_long_sweep(project, tmp_path)
    ssh = ssh_of(sweep)
    sweep.send_signal(number)
    assert project.finish(sweep).returncode == (130 if number == signal.SIGINT else -number)
    eventually(lambda: not (processes_from(host) or locked(tmp_path / "lock")
                            or command_lines().get(ssh)), seconds=15)


def test_the_agent_leaves_when_the_laptop_sleeps_and_returns_when_it_wakes(project, host, tmp_path):
    sweep = begin_long_sweep(project, tmp_path)
    asleep = [sweep.pid, ssh_of(sweep)]
    for pid in asleep:
        os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: not processes_from(host) and not locked(tmp_path / "lock"))
    finally:
        (tmp_path / "go").touch()
        for pid in asleep:
            os.kill(pid, signal.SIGCONT)
    assert Report(project.finish(sweep)).passes == (2, 2)


def test_a_sweep_ends_when_its_last_host_is_gone(project, sshd, tmp_path):
    sweep = begin_long_sweep(project, tmp_path)
    keys = sshd / "authorized"
    keys.rename(sshd / "hidden")
    try:
        os.kill(ssh_of(sweep), signal.SIGKILL)
        done = project.finish(sweep)
    finally:
        (sshd / "hidden").rename(keys)
    assert done.returncode == 2
    assert "no host is left" in done.stderr and "Permission denied" in done.stderr


def test_lasting_agents_join_and_drain(project, fleet, host):
    join = fleet.token("agent")
    up = ("fleet", "up", "--ssh", "ash,closed", "--slots", 1, "--allow-write", fleet.shared)
    done = project.run(*up, env={"REPRISE_JOIN": join})
    assert done.returncode == 2 and "ash has joined" in done.stdout, done.stderr
    assert "on closed" in done.stderr and "Connection refused" in done.stderr
    assert "ash has its agent already" in project.run(*up, env={"REPRISE_JOIN": join}).stdout
    assert agent_names(fleet) == ["ash"]
    assert secret_of(join) not in "".join(command_lines().values())

    sweep = begin_held_sweep(fleet)
    down = project.start("fleet", "down", "--ssh", "ash")
    release(fleet, sweep)
    assert project.finish(down).returncode == 0
    eventually(lambda: not processes_from(host))
    assert "ash has no agent" in project.run("fleet", "down", "--ssh", "ash").stdout


def test_an_idle_agent_leaves_and_one_that_cannot_start_says_why(project, fleet, host):
    env = {"REPRISE_JOIN": fleet.token("agent")}
    assert "No such file" in project.refusal("fleet", "up", "--ssh", "ash", "--allow-read",
                                             "/no/such", env=env)
    assert project.run("fleet", "up", "--ssh", "ash", "--leave-after", 3, env=env).returncode == 0
    eventually(lambda: not processes_from(host))
