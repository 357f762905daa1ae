"""Runs disturb neither each other nor the machine."""

import os
import socket
from pathlib import Path

from support import PASSES, Report, lines_in, locked


def test_each_run_finds_a_pristine_tree_and_empty_folders(project):
    project.history({"data/kept": "as it was", "test_it.py": """
        import os, pathlib, pytest, shutil
        @pytest.mark.parametrize("n", range(3))
        def test_it(n, cache):
            assert pathlib.Path("data/kept").read_text() == "as it was\\n"
            assert cache.get("seen", None) is None
            cache.set("seen", 1)
            for folder in (".", os.environ["TMPDIR"], os.environ["XDG_CACHE_HOME"]):
                os.mkdir(f"{folder}/left", 0)
            shutil.rmtree("data")
        """})
    rows = project.sweep().rows.values()
    assert [(row["head"]["passes"], row["mode"]) for row in rows] == [(2, "forked")] * 3


def test_copies_that_collide_are_judged_alone(project):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    project.history({"test_it.py": f"""
        import socket, time
        def test_it():
            with socket.create_server(("127.0.0.1", {port})):
                time.sleep(0.4)
        """})
    report = project.sweep("--jobs", 2, runs=4)
    assert (report.status, report.passes, report.row["mode"]) == (0, (4, 4), "alone")
    assert "Address already in use" in " ".join(report.row["notes"])


def test_a_failure_that_any_load_brings_out_is_the_tests_own(project):
    project.history({"run.sh": "true"}, {"run.sh": """
        # Fails if the slot keeps another core busy, or another slot may.
        [ "$(ls /proc/$PPID/task | wc -l)" = 1 ] && [ "$REPRISE_SLOT" = 0 ] || exit 1
        sleep 0.02
        """})
    report = project.sweep("--jobs", 2, "--", "sh", "run.sh", runs=100)
    assert (report.row["verdict"], report.row["mode"]) == ("flaky", "fresh")


def test_serial_tests_never_overlap(project, tmp_path):
    project.history({"reprise.toml": 'serial = ["db"]', "db/test_it.py": f"""
        import os, time
        def test_it():
            os.mkdir("{tmp_path}/database")
            time.sleep(0.2)
            os.rmdir("{tmp_path}/database")
        """})
    report = project.sweep("--jobs", 2, runs=4)
    assert (report.passes, report.row["mode"]) == ((4, 4), "forked")


def test_nothing_outlives_a_run(project, tmp_path):
    lock = tmp_path / "lock"
    project.history({"run.sh": f"""
        flock -n {lock} true || exit 1
        (setsid flock -s {lock} sleep 60 &)
        sleep 0.1
        """})
    report = project.sweep("--jobs", 1, "--", "sh", "run.sh")
    assert report.passes == (2, 2) and report.row["head"]["max_seconds"] < 5 and not locked(lock)


def test_two_gigabytes_of_output_leave_memory_flat(project, tmp_path):
    project.history({"run.sh": "true"}, {"run.sh": f"""
        echo first; yes | head -c 1900M; yes | head -c 150M >&2; echo last >&2
        grep VmHWM /proc/$PPID/status > {tmp_path}/peak
        """})
    assert project.sweep("--", "sh", "run.sh", runs=1).passes == (1, 1)
    assert int((tmp_path / "peak").read_text().split()[1]) < 60_000
    assert sum(file.stat().st_size for file in (tmp_path / "home").glob("reprise.db*")) < 3e6


def test_commands_that_share_a_home_share_its_cores(project, tmp_path):
    log = tmp_path / "log"
    project.history({"run.sh": f"echo 1 >> {log}; sleep 0.05; echo -1 >> {log}"})
    sweeps = [project.start("sweep", "--format=json", "--runs=8", "--", "sh", "run.sh")
              for _ in range(3)]
    assert [Report(project.finish(sweep)).passes for sweep in sweeps] == [(8, 8)] * 3
    steps = list(map(int, lines_in(log)))
    assert max(sum(steps[:end]) for end in range(len(steps))) <= len(os.sched_getaffinity(0))
    assert len(project.json("list")["sweeps"]) == 3


def test_caches_are_bounded_and_can_be_emptied(project, tmp_path):
    def cached():
        return sum(f.stat().st_size for f in Path(tmp_path, "home/cache").rglob("*") if f.is_file())

    project.history({**PASSES, "big": os.urandom(2_000_000)})
    project.sweep("--cache-size", "5M", "--", "true")
    assert 0 < cached() < 5.3e6
    report = project.sweep("--", "true")
    assert project.run("clean").returncode == 0 and cached() == 0
    assert project.json("show", report["id"]).passes == (2, 2)
