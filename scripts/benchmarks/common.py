"""Making projects, calling reprise, and timing contenders in turn."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
ENV = {name: value for name, value in os.environ.items()
       if not name.startswith(("PYTHON", "REPRISE", "CARGO_TARGET_DIR"))}


def git(repo: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=repo, check=True, capture_output=True)


@dataclass
class Bench:
    work: Path
    program: Path
    python: str
    turns: int

    @property
    def repo(self) -> Path:
        return self.work / "project"

    def commit(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        git(self.repo, "init", "-q")
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-m", "work")

    def start(self, *words: object, join: str = "", **options: Any) -> "subprocess.Popen[str]":
        env = {**ENV, "REPRISE_HOME": str(self.work / "home"), "REPRISE_PYTHON": self.python,
               "REPRISE_JOIN": join}
        return subprocess.Popen([self.program, *map(str, words)], cwd=self.repo, env=env,
                                text=True, **options)

    def output(self, *words: object, join: str = "") -> str:
        process = self.start(*words, join=join, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate()
        if process.returncode == 2:
            raise SystemExit(err)
        return out

    def sweep(self, rounds: int, *words: object, join: str = "") -> list[str]:
        """Gives the tests, each of which must have passed every run in both trees."""
        report = json.loads(self.output("sweep", "--format=json", "--base=HEAD~1",
                                        f"--runs={rounds}", *words, join=join))
        rows = [row for row in report["tests"] if "::" in row["test"]]
        if {row.get(arm, {}).get("passes") for row in rows for arm in ("base", "head")} != {rounds}:
            raise SystemExit("every test must pass in both trees")
        return [row["test"] for row in rows]

    def compare(self, title: str, contenders: Mapping[str, Callable[[], int]]) -> None:
        """Each contender gives the number of its runs. Ratios are taken within a turn."""
        rates: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(self.turns):
            for name, contender in contenders.items():
                start = time.perf_counter()
                rates[name].append(contender() / (time.perf_counter() - start))
        print(title)
        first, *_others = rates
        for name, found in rates.items():
            ratios = [ours / theirs for ours, theirs in zip(rates[first], found)]
            print(f"  {name:22}{statistics.median(found):8.1f} runs/s"
                  + (f"   the first is {spread(ratios)} times as fast" if name != first else ""),
                  flush=True)


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"
