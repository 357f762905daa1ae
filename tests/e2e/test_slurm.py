"""`fleet up --slurm`, against a real Slurm with one node of two CPUs."""

import os
import signal
from contextlib import ExitStack

import pytest
from peers import (agent_names, begin_held_sweep, command_lines, listens, private_network,
                   release, secret_of, server, tool)
from support import BREAK, LIB, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Gives the environment of Slurm's tools."""
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    (folder / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost=localhost(127.0.0.1)
        SlurmctldPort=16817
        SlurmdPort=16818
        SlurmUser=root
        AuthInfo=socket={folder}/munge
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        MailProg=/bin/true
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=batch_sched_delay=0
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        KillWait=5
        ReturnToService=2
        NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
        PartitionName=spare Nodes=n1 Default=YES PriorityTier=1 GraceTime=600
        PartitionName=urgent Nodes=n1 PriorityTier=2
        """)
    env = {"PATH": "/usr/sbin:/usr/bin:/bin", "SLURM_CONF": str(folder / "slurm.conf")}
    with ExitStack() as stack:
        def start(*words):
            stack.enter_context(server(folder / "log", *words, env=env))

        stack.enter_context(private_network())
        start("munged", "-F", "-f", "--socket", folder / "munge", "--key-file", folder / "key",
              "--pid-file", folder / "munged.pid", "--seed-file", folder / "seed")
        eventually((folder / "munge").exists)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-N", "n1")
        eventually(lambda: listens(16817) and "idle\n" in tool("sinfo", "-ho%t", env=env))
        yield env


@pytest.fixture(autouse=True)
def slurm(cluster, project):
    """Runs one of Slurm's tools."""
    def run(*words):
        return tool(*words, env=cluster)

    project.env = {name: value for name, value in project.env.items()
                   if not name.startswith(("SLURM", "SBATCH", "SCANCEL", "SQUEUE"))}
    project.env["SLURM_CONF"] = cluster["SLURM_CONF"]
    yield run
    run("scancel", "--user=root", "--full", f"--signal={int(signal.SIGKILL)}")
    eventually(lambda: not run("squeue", "-h"))


def up(fleet, *words):
    join = fleet.token("agent")
    done = fleet.project.run("fleet", "up", "--slurm", "--allow-write", fleet.shared, *words,
                             env={"REPRISE_JOIN": join})
    assert done.returncode == 0 and "Submitted batch job" in done.stdout, done.stderr
    return join


def test_jobs_run_a_sweep_and_show_no_secret(project, fleet, slurm):
    join = up(fleet, "--count", 3)
    eventually(lambda: len(agent_names(fleet)) == 2)
    project.history(LIB, BREAK)
    assert project.sweep("test_it.py", runs=5).row["verdict"] == "broken"

    job = slurm("squeue", "-ho%A", "--state=RUNNING").split()[0]
    script = slurm("scontrol", "write", "batch_script", job, "-")
    assert "#SBATCH" in script
    shown = script + slurm("scontrol", "-dd", "show", "job") + "".join(command_lines().values())
    assert secret_of(join) not in shown

    assert "3 jobs" in project.run("fleet", "down", "--slurm").stdout
    eventually(lambda: not slurm("squeue", "-h"))
    assert "no job" in project.run("fleet", "down", "--slurm").stdout


def test_down_lets_the_run_in_hand_finish(project, fleet, slurm):
    up(fleet)
    sweep = begin_held_sweep(fleet)
    assert project.run("fleet", "down", "--slurm").returncode == 0
    release(fleet, sweep)
    eventually(lambda: not slurm("squeue", "-h"))


def test_pre_emption_lets_the_run_in_hand_finish(fleet, slurm, tmp_path):
    up(fleet, "--slots", 2, "--", "--export=NONE")
    sweep = begin_held_sweep(fleet)
    eventually(lambda: "sleep" in slurm("squeue", "--steps"))
    slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null",
          f"--wrap=touch {tmp_path}/urgent")
    release(fleet, sweep)
    eventually((tmp_path / "urgent").exists)
    eventually(lambda: "reprise-agent PENDING" in slurm("squeue", "-ho%j %T"))


def test_a_cancelled_job_is_not_requeued(fleet, slurm):
    up(fleet)
    eventually(lambda: agent_names(fleet))
    slurm("scancel", "--name=reprise-agent")
    eventually(lambda: not slurm("squeue", "-h"))


def test_idle_jobs_end(fleet, slurm):
    up(fleet, "--leave-after", 2)
    eventually(lambda: not slurm("squeue", "-h"))
    assert "joined (slots: 1)" in fleet.log.read_text()


def test_a_rejected_job_gives_the_words_of_sbatch(project, fleet):
    error = project.refusal("fleet", "up", "--slurm", "--", "--partition", "nowhere",
                            env={"REPRISE_JOIN": fleet.token("agent")})
    assert "invalid partition specified: nowhere" in error
