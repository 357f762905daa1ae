"""Real servers for the slow tests. scripts/install-peers installs them."""

import contextlib
import ctypes
import os
import socket
import subprocess
from pathlib import Path

from support import eventually, lines_in

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = CACHE / "reprise-dev/peers/bin"
NAMESPACES = {"net": 0x40000000, "uts": 0x04000000}


def tool(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def private_network():
    """Gives this thread, and what it starts, a network that has only loopback."""
    libc = ctypes.CDLL(None)
    with contextlib.ExitStack() as stack:
        for name, flag in NAMESPACES.items():
            outer = stack.enter_context(open(f"/proc/self/ns/{name}"))
            assert libc.unshare(flag) == 0, "the slow tests need root"
            stack.callback(libc.setns, outer.fileno(), flag)
        socket.sethostname("localhost")
        tool("ip", "link", "set", "lo", "up")
        # Without a second address, the C library resolves no name for Slurm.
        tool("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        yield


@contextlib.contextmanager
def server(log, *words, **options):
    with open(log, "a") as file:
        process = subprocess.Popen(list(map(str, words)), stdin=subprocess.DEVNULL, stdout=file,
                                   stderr=file, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def command_lines():
    """Of all processes, by id."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found[int(entry.name)] = (entry / "cmdline").read_text(errors="replace")
    return found


def processes_from(folder):
    return {pid: line for pid, line in command_lines().items() if line.startswith(f"{folder}/")}


def secret_of(join):
    return join.split("//")[1].split("@")[0]


def agent_names(fleet):
    return [agent["name"] for agent in fleet.status()["agents"] if agent["state"] == "ready"]


def begin_held_sweep(fleet):
    """Gives the id of a sweep whose first run has begun, and lasts until `release`."""
    fleet.project.history({"README": "first"})
    wait = f"echo >> {fleet.shared}/begun; until [ -e {fleet.shared}/go ]; do sleep 0.1; done"
    sweep = fleet.submit("--", "sh", "-c", wait, runs=1)
    eventually(lambda: lines_in(fleet.shared / "begun"))
    return sweep


def release(fleet, sweep):
    """Checks that the held run was finished, and not made again."""
    eventually(lambda: [a for a in fleet.status()["agents"] if a["state"] == "draining"])
    (fleet.shared / "go").touch()
    assert fleet.project.json("watch", sweep).passes == (1, 1)
    assert len(lines_in(fleet.shared / "begun")) == 2
