"""Real repositories and fleets, driven through the real program."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

PROGRAM = os.path.abspath(os.environ.get("REPRISE", Path(__file__).parents[2] / "build/reprise"))
GIT_SETTINGS = {"user.name": "test", "user.email": "test@example.org",
                "protocol.file.allow": "always", "uploadpack.allowFilter": "true"}

PASSES = {"test_it.py": "def test_it(): pass"}
# A test of lib.py, and the change that breaks it.
LIB = {"lib.py": "N = 1", "test_it.py": "import lib\ndef test_it(): assert lib.N == 1"}
BREAK = {"lib.py": "N = 2"}


def needs(*modules):
    return pytest.mark.skipif(not all(map(find_spec, modules)), reason=f"needs {modules}")


def eventually(condition, seconds=40):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.05)
    return value


def locked(path):
    """Whether some `flock -s PATH ...` is still alive."""
    with open(path, "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def lines_in(path):
    return path.read_text().splitlines() if path.exists() else []


def make_wheel(folder, name, version, code):
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA",
                       f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL",
                       "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n")


class Report(dict):
    """A JSON report, with its exit status and its rows by name."""

    def __init__(self, done):
        assert done.returncode in (0, 1, 3), done.stderr
        super().__init__(json.loads(done.stdout))
        self.status = done.returncode
        self.rows = {row["test"]: row for row in self.get("tests", [])}

    @property
    def row(self):
        (row,) = self.rows.values()
        return row

    @property
    def passes(self):
        """Of the only row, on base and on head."""
        return self.row["base"]["passes"], self.row["head"]["passes"]

    @property
    def verdicts(self):
        return {name.partition("::")[2] or name: row["verdict"] for name, row in self.rows.items()}


class Project:
    def __init__(self, root, home):
        self.root = root
        self.started = []
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("PYTEST", "PYTHON", "REPRISE", "GIT", "CI_", "GATE_"))}
        self.env.update(REPRISE_HOME=str(home), REPRISE_PYTHON=sys.executable,
                        REPRISE_ALL_TESTS="1",
                        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", GIT_CONFIG_GLOBAL=os.devnull,
                        GIT_CONFIG_COUNT=str(len(GIT_SETTINGS)))
        for number, (key, value) in enumerate(GIT_SETTINGS.items()):
            self.env.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})

    def at(self, root):
        other = Project(root, self.env["REPRISE_HOME"])
        other.env, other.started = self.env, self.started
        return other

    def git(self, *words):
        return subprocess.run(["git", *map(str, words)], cwd=self.root, env=self.env, check=True,
                              capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """Text is dedented, bytes stay as they are, and None removes the file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content).strip() + "\n")

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "work")

    def history(self, base, head=None):
        """`base` on main, and `head` on a branch from it."""
        self.commit(base)
        self.git("checkout", "-q", "-b", "feature")
        self.commit(head or {"README": "unrelated"})

    def venv(self):
        """Makes a .venv that also sees this Python's packages, and gives its site folder."""
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.root / ".venv"],
                       check=True)
        del self.env["REPRISE_PYTHON"]
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            self.env.pop(name, None)
        (site,) = self.root.glob(".venv/lib/python*/site-packages")
        (site / "outer.pth").write_text("\n".join(p for p in sys.path if p.endswith("-packages")))
        return site

    def start(self, *words, cwd=".", env=None, prefix=(), **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([*prefix, PROGRAM, *map(str, words)], cwd=self.root / cwd,
                                   env={**self.env, **(env or {})}, errors="replace", **options)
        self.started.append(process)
        return process

    @staticmethod
    def finish(process, seconds=200):
        out, err = process.communicate(timeout=seconds)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, *words, **options):
        return self.finish(self.start(*words, **options))

    def json(self, verb, *words, **options):
        return Report(self.run(*verb.split(), "--format", "json", *words, **options))

    def sweep(self, *words, runs=2, **options):
        return self.json("sweep", *(["--runs", runs] if runs else []), *words, **options)

    def refusal(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 2, done.stdout + done.stderr
        return done.stderr

    def stop(self):
        for process in self.started:
            process.kill()
            process.communicate()


class Fleet:
    """A coordinator and its agents. Runs may write to `shared`."""

    def __init__(self, folder, project):
        self.folder, self.project = folder, project
        self.data, self.shared = folder / "coordinator", folder / "shared"
        self.shared.mkdir(parents=True)
        self.address = "127.0.0.1:0"
        self.log = folder / "log"

    def spawn(self, *words, **options):
        with open(self.log, "a") as log:
            return self.project.start(*words, stdout=log, stderr=log, **options)

    def serve(self, *words, **options):
        def listening():
            return [line for line in lines_in(self.log) if "join strings lead to" in line]

        before = len(listening())
        self.coordinator = self.spawn("coordinator", "--listen", self.address,
                                      "--data", self.data, *words, **options)
        self.address = eventually(lambda: listening()[before:])[0].split()[-1]

    def crash(self):
        self.coordinator.kill()
        self.coordinator.wait()

    def token(self, role, *words):
        done = self.project.run("token", "create", "--data", self.data, "--role", role, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def agent(self, name, *words, token=(), env=None, **options):
        return self.spawn("agent", "--data", self.folder / name, "--name", name, "--slots", 1,
                          "--allow-write", self.shared, *words, **options,
                          env={"REPRISE_JOIN": self.token("agent", *token), **(env or {})})

    def submit(self, *words, **options):
        return self.project.sweep("--detach", *words, **options)["id"]

    def status(self):
        return self.project.json("fleet status")

    def stop(self):
        for process in self.project.started:
            process.send_signal(signal.SIGKILL)
