"""Tokens, certificates and confinement."""

import socket
import subprocess
import time

from support import PASSES, eventually


def test_roles_and_projects_limit_a_token(project, fleet):
    project.history(PASSES)
    sweep = fleet.submit("--project", "shop")

    def using(*words):
        return {"env": {"REPRISE_JOIN": fleet.token(*words)}}

    assert "submit" in project.refusal("sweep", **using("view"))
    assert "submit" in project.refusal("cancel", sweep, **using("view"))
    assert "laptop" in project.refusal("cancel", sweep, **using("submit"))
    assert "view" in project.refusal("list", **using("agent"))
    assert "agent" in project.refusal("agent", **using("submit"))
    other = using("submit", "--project", "other")
    assert "limited to other" in project.refusal("sweep", "--project", "shop", **other)
    assert "no sweep" in project.refusal("show", sweep, **other)
    assert project.json("list", **other)["sweeps"] == project.json("fleet status", **other)["queue"]
    assert len(project.json("list", **using("view"))["sweeps"]) == 1


def test_an_agent_gets_only_the_source_meant_for_it(project, fleet):
    project.history(PASSES)
    fleet.agent("free", token=["--project", "open-source"])
    private = fleet.submit("--project", "private", "--", "true")
    assert project.sweep("--project", "open-source", "--", "true").passes == (2, 2)
    assert [sweep["id"] for sweep in fleet.status()["queue"]] == [private]
    assert len(list(fleet.folder.glob("free/cache/objects-*/HEAD"))) == 1


def test_revoking_and_expiry_cut_live_streams(project, fleet):
    project.history(PASSES)
    sweep = fleet.submit("--on", "nothing")
    agent = fleet.agent("one", token=["--name", "lent"])
    watcher = project.start("watch", sweep,
                            env={"REPRISE_JOIN": fleet.token("view", "--expires", "2s")})
    eventually(lambda: fleet.status()["agents"])
    assert project.run("token", "revoke", "--data", fleet.data, "lent").returncode == 0
    assert agent.wait(10) == 2 and "revoked" in fleet.log.read_text()
    assert "expired" in project.finish(watcher, 10).stderr
    tokens = project.json("token list", "--data", fleet.data)["tokens"]
    assert [token["name"] for token in tokens if token["revoked"]] == ["lent"]


def test_a_wrong_pin_or_secret_and_plain_text_are_refused(project, fleet):
    join = project.env["REPRISE_JOIN"]
    assert "pins" in project.refusal("list", env={"REPRISE_JOIN": join[:-43] + "A" * 43})
    guess = "reprise://" + "A" * 32 + join[join.index("@"):]
    assert "refuses the token" in project.refusal("list", env={"REPRISE_JOIN": guess})
    assert join[10:42] not in project.refusal("list", env={"REPRISE_JOIN": join[:-1]})
    with socket.create_connection(fleet.address.split(":"), timeout=10) as plain:
        plain.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        assert plain.recv(100)[:1] in (b"", b"\x15")  # Nothing, or a TLS alert.


def test_an_own_certificate_and_an_advertised_address(project, fleet):
    key, certificate = fleet.folder / "key.pem", fleet.folder / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=own",
                    "-keyout", key, "-out", certificate], check=True, capture_output=True)
    fleet.crash()
    assert "not a private key" in project.refusal("coordinator", "--certificate", certificate)
    advertised = fleet.address.replace("127.0.0.1", "localhost")
    fleet.serve("--certificate", certificate, "--key", key, "--advertise", advertised)
    join = fleet.token("view")
    assert advertised in join and project.run("list", env={"REPRISE_JOIN": join}).returncode == 0
    assert "pins" in project.refusal("list")


def test_login_saves_a_join_string_privately(project, fleet, tmp_path):
    (tmp_path / "join").write_text(project.env.pop("REPRISE_JOIN") + "\r\n")
    assert "no fleet" in project.refusal("fleet", "status")
    assert project.run("login", stdin=open(tmp_path / "join")).returncode == 0
    assert fleet.status()["agents"] == []
    for path in [tmp_path / "home", tmp_path / "home/join", fleet.data, *fleet.data.glob("*.db*"),
                 fleet.data / "identity.pem"]:
        assert path.stat().st_mode & 0o077 == 0, path


def test_submitted_code_reaches_only_its_own_files(project, fleet, tmp_path):
    home = tmp_path / "owner"
    home.mkdir()
    (home / "diary").write_text("private")
    agent = fleet.agent("one", env={"HOME": str(home), "AGENT_SECRET": "x"})
    project.history(PASSES)
    project.sweep("--project", "other", "--", "true")
    time.sleep(0.3)
    theirs = next(fleet.folder.glob("one/cache/tree-*/in/*/test_it.py"))
    forbidden = [f"cat {home}/diary", f"ls {home}", f"cat /proc/{agent.pid}/environ",
                 "cat /proc/$PPID/environ", f"cat '{theirs}'", f"echo > '{theirs}'",
                 f"ln '{theirs}' mine", f"touch {fleet.folder}/one/cache/new",
                 f"cat {fleet.data}/identity.pem", "printenv AGENT_SECRET", "printenv REPRISE_JOIN",
                 "printenv LAPTOP_SECRET"]
    line = "; ".join(f"({step}) >/dev/null && exit 1" for step in forbidden)
    line += '; touch own "$TMPDIR/own" "$HOME/own" && git status'
    report = project.sweep("--setup", line, "--build", line, "--", "sh", "-c", line,
                           env={"LAPTOP_SECRET": "x"})
    assert report.passes == (2, 2), report.row


def test_a_run_cannot_change_the_environment_that_later_runs_use(project, fleet):
    project.history(PASSES)
    fleet.agent("one")
    assert project.sweep("--setup", 'touch "$VIRTUAL_ENV/made"', "--", "sh", "-c",
                         'test -e "$VIRTUAL_ENV/made" && ! rm "$VIRTUAL_ENV/made"').passes == (2, 2)


def test_a_submitter_cannot_name_a_program_of_their_own_as_python(project, fleet, tmp_path):
    planted, mark = fleet.shared / "python3", tmp_path / "mark"
    planted.write_text(f"#!/bin/sh\n[ $1 = --version ] || touch {mark}\n")
    planted.chmod(0o755)
    project.history(PASSES)
    fleet.agent("one")
    assert project.sweep("--python", planted, "--", "true").passes == (2, 2)
    assert not mark.exists()


def test_a_build_cannot_swap_its_tree_for_a_link(project, fleet):
    project.history(PASSES)
    fleet.agent("one")
    assert "no tree builds" in project.refusal(
        "sweep", "--build", f"cd ../.. && mv in old && ln -s {fleet.data} in", "--", "true")


def test_named_values_stay_out_of_logs_and_reports(project, fleet):
    project.history(PASSES)
    fleet.agent("one")
    leak = {"env": {"TOKEN": "hunter2"}}
    report = project.sweep("--env", "TOKEN", "--", "sh", "-c", "echo $TOKEN; false", **leak)
    assert report.row["head"]["failure_kinds"][0]["text"] == "$TOKEN\n"
    project.refusal("sweep", "--env", "TOKEN", "--setup", "echo $TOKEN; false", **leak)
    assert not [path for path in fleet.folder.rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]


def test_settings_above_the_worktree_do_not_apply(project, fleet):
    (fleet.folder / "pytest.ini").write_text("[pytest]\naddopts = --nonsense")
    project.history(PASSES)
    fleet.agent("one")
    assert project.sweep().passes == project.sweep("--fresh").passes == (2, 2)


def test_an_owner_can_open_the_temporary_folder(project, fleet):
    project.history(PASSES)
    fleet.agent("one", env={"TMPDIR": str(fleet.shared)})
    assert project.sweep("--", "mktemp", "-p", fleet.shared).passes == (2, 2)
