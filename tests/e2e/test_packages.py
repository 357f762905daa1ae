"""The packages of `scripts/build packages`, an installation from source, and the services."""

import json
import os
import shutil
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import support
from peers import TOOLS, listens, private_network, secret_of, server, tool
from support import BREAK, LIB, PROGRAM, eventually

pytestmark = pytest.mark.slow

SOURCE = Path(__file__).parents[2]
PACKAGES = Path(PROGRAM).parent / "packages"


@pytest.fixture(scope="module", autouse=True)
def network():
    with private_network():
        yield


def unpack_tarball(folder):
    folder.mkdir()
    (tarball,) = PACKAGES.glob("*.tar.gz")
    tool("tar", "-xf", tarball, "--strip-components=1", "-C", folder)
    return folder


def unpack_deb(folder):
    (deb,) = PACKAGES.glob("*.deb")
    tool("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


def build_from_a_clone(folder):
    tool("git", "clone", "--quiet", SOURCE.as_uri(), folder / "clone")
    subprocess.run([folder / "clone/scripts/build"], check=True)
    tool("cmake", "--install", folder / "clone/build", "--prefix", folder / "usr")
    shutil.rmtree(folder / "clone")
    return folder / "usr"


@pytest.mark.parametrize("install", [unpack_tarball, unpack_deb, build_from_a_clone])
def test_an_installed_program_runs_a_sweep(project, tmp_path, monkeypatch, install):
    prefix = install(tmp_path / "installed here")
    (tmp_path / "reprise").symlink_to(prefix / "bin/reprise")
    monkeypatch.setattr(support, "PROGRAM", str(tmp_path / "reprise"))
    project.history(LIB, BREAK)
    report = project.sweep("test_it.py", runs=5)
    assert report.row["verdict"] == "broken"
    assert "test_it.py::test_it" in project.run("show", report["id"], "--format", "html").stdout
    assert "fleet up" in tool("man", "-M", prefix / "share/man", "reprise")
    for pattern in ("bash-completion/*/reprise", "zsh/*/_reprise", "fish/*/reprise.fish"):
        assert list(prefix.glob("share/" + pattern))
    assert any("MIT License" in path.read_text()
               for path in prefix.glob("share/doc/reprise/*") if path.is_file())


def test_the_deb_needs_no_library_of_one_release():
    (deb,) = PACKAGES.glob("*.deb")
    assert "Inst reprise" in tool("apt-get", "install", "--simulate", deb)
    assert "lib" not in tool("dpkg-deb", "--field", deb, "Depends")


def test_the_large_libraries_are_inside_the_program():
    """Loading them would be most of its start-up time."""
    assert not [name for name in ("libgrpc", "libabsl", "libgit2") if name in tool("ldd", PROGRAM)]


def test_the_tarball_serves_a_fleet_from_an_empty_root_without_privilege(tmp_path):
    root = unpack_tarball(tmp_path / "root")
    (root / "etc").mkdir()
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "state").mkdir()
    os.chown(root / "state", 65534, 65534)
    inside = (shutil.which("chroot"), "--userspec=65534:65534", root, "/bin/reprise")
    env = {"REPRISE_HOME": "/state"}
    assert tool(*inside, "--version", env=env) == tool(PROGRAM, "--version")
    with server(tmp_path / "log", *inside, "coordinator", "--listen", "localhost:7411", env=env):
        eventually(lambda: listens(7411))
        view, agent = (
            {"REPRISE_JOIN": tool(*inside, "token", "create", "--role", role, env=env), **env}
            for role in ("view", "agent"))
        with server(tmp_path / "log", *inside, "agent", "--name", "bare", env=agent):
            eventually(lambda: "bare" in tool(*inside, "fleet", "status", env=view))


def test_systemd_accepts_the_units(tmp_path):
    prefix = unpack_deb(tmp_path / "root")
    (prefix.parent / "etc").mkdir()
    tool("systemd-sysusers", f"--root={prefix.parent}")
    units = list(prefix.glob("lib/systemd/system/*.service"))
    assert len(units) == 2
    for unit in units:
        text = unit.read_text()
        user = text.split("\nUser=")[1].split()[0]
        assert f"{user}:x:" in (prefix.parent / "etc/passwd").read_text()
        unit.write_text(text.replace("ExecStart=reprise", f"ExecStart={prefix}/bin/reprise"))
        said = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], text=True,
                              capture_output=True)
        assert said.returncode == 0 and unit.name not in said.stderr, said.stderr


def test_the_commands_of_the_compose_file_make_a_fleet(project, tmp_path):
    text = tool(TOOLS / "docker-compose", "--file", SOURCE / "docker-compose.yml", "config",
                "--format", "json", env={"HOME": str(tmp_path)})
    services = json.loads(text)["services"]
    (tmp_path / "join").mkdir()

    def env(container):
        return {"PATH": f"{SOURCE}/packaging/docker:{Path(PROGRAM).parent}:/usr/bin:/bin",
                "REPRISE_HOME": str(tmp_path / container), "JOIN_FOLDER": str(tmp_path / "join"),
                "INNER_ADDRESS": "127.0.0.2:7411"}

    def start(service, container):
        return server(tmp_path / "log", *services[service]["command"], env=env(container))

    def healthy():
        return subprocess.run(services["coordinator"]["healthcheck"]["test"][1:], env=env("data"),
                              capture_output=True).returncode == 0

    def token(role):
        return tool("reprise", "token", "create", "--role", role, env=env("data")).strip()

    with ExitStack() as stack:
        with start("coordinator", "data"):
            eventually(healthy)
            for container in ("one", "two"):
                stack.enter_context(start("agent", container))
            project.env["REPRISE_JOIN"] = token("submit")
        assert not healthy()
        stack.enter_context(start("coordinator", "data"))
        eventually(healthy)
        eventually(lambda: len(project.json("fleet status")["agents"]) == 2)
        project.history(LIB, BREAK)
        assert project.sweep("test_it.py", runs=5).row["verdict"] == "broken"

        trust = ssl.create_default_context(cafile=tmp_path / "data/coordinator/identity.pem")
        trust.check_hostname = False
        request = urllib.request.Request("https://127.0.0.1:7412/metrics", headers={
            "Authorization": "Bearer " + secret_of(token("view"))})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=trust))
        assert b"reprise_" in opener.open(request, timeout=20).read()
    assert secret_of((tmp_path / "join/join").read_text()) not in (tmp_path / "log").read_text()


def test_fish_and_zsh_complete(tmp_path):
    prefix = unpack_deb(tmp_path / "root")
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "dumb"}
    fish = f"source {prefix}/share/fish/*/reprise.fish; complete --do-complete $argv[1]"
    assert tool("fish", "-c", fish, "reprise fleet up --slu", env=env).startswith("--slurm\t")
    assert "launcher.c" in tool("fish", "-c", fish, "reprise sweep la", env=env,
                                cwd=SOURCE / "packaging")
    (tmp_path / ".zshrc").write_text(
        f"fpath+=({prefix}/share/zsh/vendor-completions); autoload compinit; compinit -u")
    zsh = r"""zmodload zsh/zpty; zpty shell zsh -di; zpty -w shell $'reprise fleet up --slu\t--dry'
              zpty -r shell seen '*--dry*(error|unknown flag)*'; print -r -- $seen"""
    assert "up --slurm " in tool("zsh", "-fc", zsh, env=env)
