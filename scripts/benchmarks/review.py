"""The commands that read source or traces, on a usual input and on ten times that."""

import os
import statistics
import subprocess
import time
from dataclasses import replace

from benchmarks.common import ROOT, Bench, git

CALLS = """import price
for n in range({calls} // 2):
    price.total([price.parse_row(f"tea,{{n}},3.50")], tax="0.1")
"""
CLASS = '''

class Ledger{n}:
    """Adds up rows."""

    def __init__(self, rows):
        self.rows = [row for row in rows if row.get("count", 0) > {step}]

    def total(self, tax=Decimal("0.2")):
        net = sum(row["count"] * row["each"] for row in self.rows)
        if net < 0:
            raise ValueError(f"negative: {{net}}")
        return round(net * (1 + tax), 2)
'''


def measure(bench: Bench, size: str, *words: str, status: int = 0) -> None:
    """Prints the time, and the peak memory of the largest process."""
    seconds = []
    for _ in range(bench.turns):
        start = time.perf_counter()
        _, ended, use = os.wait4(bench.start(*words, stdout=subprocess.DEVNULL).pid, 0)
        seconds.append(time.perf_counter() - start)
        if os.waitstatus_to_exitcode(ended) != status:
            raise SystemExit(f"reprise {' '.join(words)} did not exit with {status}")
    print(f"  {' '.join(words[:2]):22}{size:44}{statistics.median(seconds):6.3f} s"
          f"{use.ru_maxrss / 1024:5.0f} MiB", flush=True)


def scan(bench: Bench) -> None:
    def files(lines: int, every: int, version: int) -> dict[str, str]:
        rows = [f"value{n} = compute(item, {version})\n" if n % every else
                f"time.sleep({n}.{version})\n" if n // every % 2 else f"assert f{n} == {version}\n"
                for n in range(lines // 2)]
        return {f"test_{at}.py": "".join(rows[at:at + 500]) for at in range(0, len(rows), 500)}

    for lines, every in [(200, 10), (10_000, 10), (100_000, 10), (100_000, 1)]:
        own = replace(bench, work=bench.work / f"{lines}-{every}")
        for version in (1, 2):
            own.commit(files(lines, every, version))
        measure(own, f"{lines:,} changed lines, 1 in {every} a match", "scan", "--base=HEAD~1",
                status=1)


def trace(bench: Bench) -> None:
    for calls in (10_000, 100_000):
        bench.commit({"price.py": (ROOT / "examples/refactor/price.py").read_text(),
                      "app.py": CALLS.format(calls=calls)})
        measure(bench, f"{calls:,} calls", "trace", "record", "--module=price", "--",
                bench.python, "app.py")
        measure(bench, f"{calls:,} calls", "trace", "replay")


def budget(bench: Bench) -> None:
    def modules(numbers: range, step: int, classes: int = 16) -> dict[str, str]:
        return {f"shop/part{number // 50}/module{number}.py": "from decimal import Decimal\n"
                + "".join(CLASS.format(n=f"{number}_{n}", step=step) for n in range(classes))
                for number in numbers}

    for files in (100, 1_000):
        own = replace(bench, work=bench.work / str(files))
        own.commit(modules(range(files), 0))
        git(own.repo, "tag", "start")
        for number in range(files // 10):
            own.commit(modules(range(number, number + 1), 1))
        measure(own, f"{files // 10} commits", "budget", "--per-commit", "--base=start")
        measure(own, f"{files:,} modules of 200 lines", "surface", "shop")
        own.commit(modules(range(files), 2, classes=15))
        measure(own, f"{files:,} modules that each lose a class", "budget", "--strict",
                "--base=start", status=1)


CASES = {case.__name__: case for case in (scan, trace, budget)}
