"""A local sweep, from the command line to the report."""

import hashlib
import os
import pty
import signal
import sqlite3
import sys

import pytest
from support import BREAK, LIB, PASSES, eventually, lines_in, locked


def test_each_plain_verdict(project):
    project.history({"test_it.py": """
        import pytest, time
        def test_ok(): pass
        def test_broken(): pass
        def test_fixed(): assert False
        def test_inherited(): assert False
        def test_slower(): time.sleep(0.01)
        def test_faster(): time.sleep(0.15)
        def test_silenced(): pass
        def test_silenced_by_deletion(): assert False
        def test_removed(): pass
        def test_skipped(): pytest.skip()
        """}, {"test_it.py": """
        import pytest, time
        def test_ok(): pass
        def test_broken(): assert 1 + 1 == 3
        def test_fixed(): pass
        def test_inherited(): assert False
        def test_slower(): time.sleep(0.15)
        def test_faster(): time.sleep(0.01)
        def test_silenced(): pytest.skip("later")
        def test_skipped(): pytest.skip()
        def test_ok_and_new(): pass
        """})
    report = project.sweep(runs=5)
    assert report.status == 1 and len(report.rows) == 11
    assert report.verdicts == {name: name.split("_")[1] for name in report.verdicts}
    assert "base" not in report.rows["test_it.py::test_ok_and_new"]
    assert "head" not in report.rows["test_it.py::test_removed"]
    slower = report.rows["test_it.py::test_slower"]
    assert slower["min_ratio"] > 4 and slower["head"]["p50_cpu_seconds"] < 0.05
    assert slower["head"]["peak_memory_bytes"] > 5e6

    text = project.run("watch", report["id"]).stdout
    assert text.index("silenced") < text.index("broken") < text.index("inherited")
    assert "assert 1 + 1 == 3" in text and "4 findings block" in text and "\x1b" not in text
    assert project.json("show", report["id"]) == report
    (entry,) = project.json("list")["sweeps"]
    # The four tests that always fail in a tree were each checked once in a fresh process.
    assert (entry["id"], entry["summary"]["runs"]) == (report["id"], 95 + 7)


def test_the_repository_stays_byte_for_byte(project):
    def contents():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    project.history(LIB)
    project.write({"lib.py": "from extra import N", "extra.py": "N = 2"})
    before = contents()
    assert project.sweep().passes == (2, 0)
    assert contents() == before


def test_the_runs_of_a_pair_are_adjacent_and_take_turns_to_go_first(project, tmp_path):
    log = tmp_path / "log"
    test = f"""
        import lib, pytest
        @pytest.mark.parametrize("n", "ab")
        def test_it(n): print(n, lib.N, file=open({str(log)!r}, "a"))
        """
    project.history({**LIB, "test_it.py": test}, BREAK)
    project.sweep("--jobs", 1, runs=4)
    runs = [line.split() for line in lines_in(log)]
    pairs = list(zip(runs[::2], runs[1::2]))
    assert all(first[0] == second[0] and first[1] != second[1] for first, second in pairs)
    assert sorted("".join(first) for first, _ in pairs) == sorted(["a1", "a2", "b1", "b2"] * 2)


def test_rounds_differ_in_their_seeds_and_a_seed_repeats_them(project, tmp_path):
    log = tmp_path / "log"
    project.history({"test_it.py": f"""
        import os, random, subprocess, sys
        def test_it():
            print(hash("x"), random.random(), file=open({str(log)!r}, "a"))
            inner = [sys.executable, "-c", "print(hash('x'))"]
            assert (subprocess.check_output(inner) == subprocess.check_output(inner)) == (
                "PYTHONHASHSEED" in os.environ)
        """})

    def seen(*words, **options):
        log.write_text("")
        assert project.sweep("--seed", 7, *words, runs=3, **options).passes == (3, 3)
        return sorted(line.split() for line in lines_in(log))

    first = seen()
    assert [len(set(column)) for column in zip(*first)] == [3, 6]
    assert seen("--fresh") == first
    assert len({line[0] for line in seen(env={"PYTHONHASHSEED": "5"})}) == 1


def test_a_command_is_judged_by_its_status_and_fingerprinted(project):
    project.history({"sub/check.sh": "pwd; echo warn >&2"}, {"sub/check.sh": "echo bad; exit 3"})
    report = project.sweep("--", "sh", "check.sh", runs=5, cwd="sub")
    assert (report.row["test"], report.row["verdict"]) == ("sh check.sh", "broken")
    assert report.row["base"]["distinct_fingerprints"] == 1
    (failure,) = report.row["head"]["failure_kinds"]
    assert (failure["summary"], failure["text"]) == ("exit status 3", "bad\n")
    assert failure["fingerprint"] == hashlib.sha256(b"bad\n\0").hexdigest()[:16]


def test_no_port_is_opened(project):
    project.history({"look.py": """
        import os, pathlib
        slot = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text()
        fds = pathlib.Path(f"/proc/{slot.rpartition(')')[2].split()[1]}/fd")
        sockets = {os.path.realpath(fd).partition("socket:")[2][1:-1] for fd in fds.iterdir()}
        tcp = "".join(table.read_text() for table in pathlib.Path("/proc/net").glob("tcp*"))
        assert len(sockets) > 1 and not sockets & set(tcp.split())
        """})
    assert project.sweep("--", sys.executable, "look.py").passes == (2, 2)


def test_a_dry_run_lists_the_tests_and_stores_nothing(project, tmp_path):
    project.history({"test_it.py": f"def test_it(): open({str(tmp_path / 'ran')!r}, 'w')"})
    preview = project.sweep("--dry-run", runs=7)["preview"]
    assert (preview["tests"], preview["runs"]) == (["test_it.py::test_it"], 14)
    assert preview["objects_to_send"] > 0 and preview["expected_seconds"] > 0
    assert not (tmp_path / "ran").exists() and project.json("list")["sweeps"] == []


def test_only_missing_objects_are_sent(project):
    project.history({f"d{n % 10}/f{n}": str(n) for n in range(200)})
    project.sweep("--", "true")
    project.write({"d3/f3": "edited"})
    assert project.sweep("--dry-run", "--", "true")["preview"]["objects_to_send"] == 3


@pytest.mark.parametrize("how", ["interrupt", "kill", "cancel"])
def test_a_stopped_sweep_leaves_no_process_and_keeps_its_runs(project, tmp_path, how):
    count, lock = tmp_path / "count", tmp_path / "lock"
    project.history({"run.sh": f"""
        echo >> {count}
        [ $(wc -l < {count}) -le 6 ] || {{ sleep 0.5; setsid -w flock -s {lock} sleep 60; }}
        """})
    sweep = project.start("sweep", "--jobs", 1, "--runs", 50, "--", "sh", "run.sh")
    eventually(lambda: locked(lock))
    (entry,) = project.json("list")["sweeps"]
    if how == "cancel":
        assert project.run("cancel", entry["id"]).returncode == 0
    else:
        sweep.send_signal(signal.SIGINT if how == "interrupt" else signal.SIGKILL)
    done = project.finish(sweep, 20)
    assert done.returncode == {"interrupt": 130, "kill": -9, "cancel": 2}[how]
    assert how == "kill" or ("3/3" in done.stdout and not locked(lock))
    eventually(lambda: not locked(lock), 10)
    shown = project.run("show", entry["id"])
    assert shown.returncode == 2 and "3/3 -> 3/3" in shown.stdout


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_bar_and_colour_but_no_escapes_of_the_users(project, no_color):
    project.history({"run.sh": "sleep 0.1"}, {"run.sh": r"printf '\033]0;title\007'; exit 1"})
    near, far = pty.openpty()
    project.run("sweep", "--runs", 10, "--", "sh", "run.sh", stdout=far, stderr=far,
                env={"TERM": "xterm", "NO_COLOR": no_color})
    screen = os.read(near, 1 << 16)
    assert b"[#" in screen and b" left" in screen and b"\x1b]0;" not in screen
    assert (b"\x1b[31m" in screen) == (not no_color)


def test_settings_come_from_flags_then_variables_then_the_file(project):
    project.history(PASSES)
    assert project.run("init").returncode == 0
    assert "there already" in project.refusal("init")
    template = (project.root / "reprise.toml").read_text()
    project.write({"reprise.toml": b"\xef\xbb\xbf" + f"{template}\r\nruns = 3\r\n".encode()})
    assert project.sweep("--", "true", runs=None).passes == (3, 3)
    assert project.sweep("--", "true", runs=None, env={"REPRISE_RUNS": "4"}).passes == (4, 4)
    assert project.sweep("--", "true", runs=1, env={"REPRISE_RUNS": "4"}).passes == (1, 1)


def test_bad_input_is_refused_with_its_cause_and_a_next_step(project, tmp_path):
    project.history(PASSES)
    bare = tmp_path / "bare-python"
    bare.mkdir()
    os.system(f"{sys.executable} -m venv --without-pip {bare}")
    for words, cause in [
        (["--base", "nowhere"], "nowhere"), (["--head", "nowhere"], "nowhere"),
        (["missing.py"], "missing.py"), (["test_it.py::test_other"], "test_other"),
        (["../x.py"], "outside"), (["-k", "nothing"], "no tests"),
        (["--python", bare], "no pytest"), (["--python", "/no/python"], "/no/python"),
        (["--pytest-args=--nonsense"], "--nonsense"), (["--nonsense"], "--nonsense"),
        (["--runs", 0], "--runs"), (["--runs", 10**12], "limit"), (["--runs", "2.5"], "2.5"),
        (["--threshold", "-5"], "--threshold"), (["--timeout", "nan"], "--timeout"),
        (["--for", 0], "--for"), (["--rule-out", "100%"], "--rule-out"), (["--jobs", 0], "--jobs"),
        (["--format", "xml"], "xml"), (["--env", "NOT_SET_HERE"], "NOT_SET_HERE"),
        (["--detach"], "fleet"), (["--", "no-such-program"], "no-such-program"),
    ]:
        message = project.refusal("sweep", *words)
        assert cause in message and "next:" in message, words
    assert "git repository" in project.refusal("sweep", cwd=bare)
    assert "no sweep" in project.refusal("show", "abc")
    for text, cause in [("\nrunz = 3", "runz in reprise.toml, line 2"), ("runs = [", "line 1"),
                        ('runs = "many"', "runs in reprise.toml"), ("#" * 11_000_000, "10 MiB")]:
        project.write({"reprise.toml": text.encode()})
        assert cause in project.refusal("sweep")


def test_every_run_is_stored_with_its_agent(project, tmp_path):
    project.history(PASSES)
    project.sweep("--", "true", runs=200)
    store = sqlite3.connect(tmp_path / "home/reprise.db")
    assert store.execute("PRAGMA user_version").fetchone() == (2,)
    assert store.execute("SELECT count(*), count(DISTINCT round), max(agent) FROM runs"
                         ).fetchone() == (400, 200, 0)


def test_a_flag_with_an_empty_value_leaves_the_next_word_alone(project):
    project.history({"test_it.py": "def test_it(): pass", "test_other.py": "def test_no(): pass"})
    assert project.sweep("--setup=", "test_it.py").verdicts == {"test_it": "ok"}


def test_a_value_that_looks_like_a_flag_stays_whole(project):
    project.history(PASSES)
    assert project.json("gate", "--filter", "--seed=", "--", "true")["filters"] == ["--seed="]


def test_runs_to_rule_out_a_rate_are_counted_beforehand(project):
    project.history({"test_it.py": "def test_a(): pass\ndef test_b(): pass"})
    words = ["--rule-out", "1%", "--", "true"]
    planned = project.sweep("--dry-run", *words, runs=None)["preview"]["runs"]
    assert planned == sum(project.sweep(*words, runs=None).passes)
    assert "10 million" in project.refusal("sweep", "--rule-out", "0.0001%")


def test_words_that_would_have_no_effect_are_refused(project):
    project.history(PASSES)
    sweep = project.sweep("--", "true")["id"]
    for words, cause in [(["swep"], "unknown command swep"),
                         (["list", "--jobs", "1"], "unknown flag --jobs"),
                         (["gate", "--writes", "out", "test_it.py"], "is for a command"),
                         (["show", sweep, "--csv", "times.csv"], "--format csv")]:
        assert cause in project.refusal(*words)
