"""What the engine itself costs: for a run, for a large repository, and over a slow link."""

import json
import shutil
import subprocess
import time

from benchmarks.common import CORES, ENV, ROOT, Bench, git, spread
from benchmarks.fleet import fleet
from benchmarks.repeats import generate


def command(bench: Bench) -> None:
    runs = 5000
    bench.commit({"README": "nothing"})

    def gate() -> int:
        report = json.loads(bench.output("gate", "--format=json", f"--runs={runs}", "--", "true"))
        return int(report["runs"])

    def peer(count: int, *words: str) -> int:
        subprocess.run([*words, f"-P{CORES}", "-n1", "true"], input=b"x\n" * count, env=ENV,
                       check=True)
        return count

    gate()
    contenders = {"reprise": gate, "xargs -P": lambda: peer(runs, "xargs")}
    if shutil.which("parallel"):
        contenders["GNU parallel"] = lambda: peer(runs // 5, "parallel")
    bench.compare(f"`true` x {runs}", contenders)


def edit(bench: Bench) -> None:
    stamps = bench.work / "stamps"
    test = f"import lib, time\ndef test_it(): print(time.time(), file=open({str(stamps)!r}, 'a'))"
    bench.commit({f"src/{n // 1000}/{n // 20}/m{n}.py": f"N = {n}\n" * 10 for n in range(50_000)})
    bench.commit({"lib.py": "N = 0", "test_it.py": test})
    bench.commit({"lib.py": "N = 1"})
    git(bench.repo, "repack", "-ad")  # As a clone is.
    git(bench.repo, "status")
    bench.sweep(CORES, "test_it.py")
    waits, sizes = [], []
    for turn in range(bench.turns):
        (bench.repo / "lib.py").write_text(f"N = {turn + 2}")
        preview = bench.output("sweep", "--format=json", "--base=HEAD~1", "--dry-run", "test_it.py")
        sizes.append(json.loads(preview)["preview"]["bytes_to_send"] / 1000)
        (bench.repo / "lib.py").write_text(f"N = -{turn + 2}")
        stamps.unlink()
        start = time.time()
        bench.sweep(CORES, "test_it.py")
        waits.append(float(stamps.read_text().split()[0]) - start)
    print("a sweep after a one-line edit among 50,000 files\n"
          f"  first run after {spread(waits)} s; {spread(sizes)} kB sent", flush=True)


def link(bench: Bench) -> None:
    generate(bench, 5)
    with fleet(bench, "near", 0) as near, fleet(bench, "far", 0.025) as far:
        def sweep(join: str) -> int:
            return 2 * 20 * len(bench.sweep(20, "tests", "--setup=", join=join))

        for join in (near, far):
            bench.sweep(CORES, "tests", "--setup=", join=join)
        bench.compare("100 light tests x 2 trees x 20 runs on an agent with 2 slots",
                      {"over loopback": lambda: sweep(near), "50 ms away": lambda: sweep(far)})


def agents(bench: Bench) -> None:
    print("100 simulated agents of mixed speed")
    found = subprocess.check_output([ROOT / "build/tests/scheduler_test",
                                     "--gtest_filter=*KeptBusy"], text=True)
    print("".join(f"  {line}\n" for line in found.splitlines() if "%" in line), end="", flush=True)


CASES = {case.__name__: case for case in (command, edit, link, agents)}
