"""Repeats under another runner: reprise, and each installed peer that also gives every run a
process of its own. Builds are warm for all."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import CORES, Bench

NODE_MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
                    "reprise-dev/node/node_modules")
TOOLS = {"gtest": "cmake", "go": "go", "cargo": "cargo", "jest": "node", "vitest": "node"}
NODE_WORDS = {"jest": ["--runInBand", "--coverage=false"], "vitest": ["run"]}

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(it CXX)
find_package(GTest REQUIRED)
enable_testing()
add_executable(it it_test.cc)
target_link_libraries(it GTest::gtest_main)
add_test(NAME it COMMAND it)
"""

# A runner's command in a folder, and the last word of each run of it.
Batches = dict[tuple[Path, tuple[str, ...]], list[str]]


def run(folder: Path, *command: object, text: str = "") -> str:
    done = subprocess.run([str(word) for word in command], cwd=folder, input=text, text=True,
                          capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed in {folder}:\n{done.stdout[-3000:]}{done.stderr}")
    return done.stdout


def generate(bench: Bench, runner: str, tests: int) -> None:
    def repeat(head: str, test: str) -> str:
        return head + "".join(test.replace("@", str(n)) + "\n" for n in range(tests))

    script = 'test("t@", () => expect(String(@)).toBe("@"));'
    files = {
        "gtest": {"CMakeLists.txt": CMAKE, "it_test.cc": repeat(
            "#include <gtest/gtest.h>\n", 'TEST(It, T@) { EXPECT_EQ(std::to_string(@), "@"); }')},
        "go": {"go.mod": "module it\ngo 1.18\n", "it_test.go": repeat(
            'package it\nimport ("fmt"; "testing")\n',
            'func Test@(t *testing.T) { if fmt.Sprint(@) != "@" { t.Fail() } }')},
        "cargo": {"Cargo.toml": '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n',
                  "src/lib.rs": repeat("", '#[test] fn t@() { assert_eq!(@.to_string(), "@") }')},
        "jest": {"package.json": "{}", "it.test.js": repeat("", script)},
        "vitest": {"package.json": "{}",
                   "it.test.js": repeat('import { expect, test } from "vitest";\n', script)},
    }[runner]
    if TOOLS[runner] == "node":
        bench.repo.mkdir()
        (bench.repo / "node_modules").symlink_to(NODE_MODULES)
    bench.commit({**files, ".gitignore": "node_modules\n"})


class Race:
    def __init__(self, bench: Bench, runner: str) -> None:
        self.bench, self.runner, self.repo, self.runs = bench, runner, bench.repo, 100
        self.ids = self.reprise(2)
        self.tree = bench.work / "tree"
        run(bench.work, "git", "clone", "-q", self.repo, self.tree)
        self.batches: Batches = {}
        {"gtest": self.gtest, "go": self.go, "cargo": self.cargo}.get(runner, self.node)()

    def reprise(self, runs: int) -> list[str]:
        """Half of the runs fall to each of two equal trees."""
        rows = json.loads(self.bench.output(
            "sweep", "--format=json", "--all-tests", "--base=HEAD", "--head=HEAD",
            f"--runner={self.runner}", f"--runs={runs // 2}"))["tests"]
        if not rows or any(row[arm]["failures"] for row in rows for arm in ("base", "head")):
            raise SystemExit(f"there must be tests in {self.repo}, and none may fail")
        return [row["test"] for row in rows]

    def each(self) -> list[tuple[str, str]]:
        return [(test.partition("::")[0], test.partition("::")[2]) for test in self.ids]

    def add(self, folder: Path, command: list[object], last: str) -> None:
        self.batches.setdefault((folder, tuple(map(str, command))), []).append(last)

    def gtest(self) -> None:
        run(self.tree, "cmake", "-B", "out")
        run(self.tree, "cmake", "--build", "out", "--parallel", CORES,
            "--target", *{Path(binary).name for binary, _ in self.each()})
        for binary, name in self.each():
            self.add(self.tree / "out", [self.tree / "out" / binary], f"--gtest_filter={name}")

    def go(self) -> None:
        for folder, name in self.each():
            binary = self.tree / folder / "bench.test"
            if not binary.exists():
                run(binary.parent, "go", "test", "-c", "-o", binary)
            self.add(binary.parent, [binary, "-test.run"],
                     "/".join(f"^{re.escape(level)}$" for level in name.split("/")))

    def cargo(self) -> None:
        lines = run(self.tree, "cargo", "test", "--no-run", "--workspace", "--message-format=json")
        built = {Path(it["target"]["src_path"]): it for it in map(json.loads, lines.splitlines())
                 if it.get("profile", {}).get("test")}
        for file, name in self.each():
            it = built[self.tree / file]
            self.add(Path(it["manifest_path"]).parent, [it["executable"], "--exact"], name)

    def node(self) -> None:
        if not (self.tree / "node_modules").exists():
            (self.tree / "node_modules").symlink_to(self.repo / "node_modules")
        program = ["node_modules/.bin/" + self.runner, *NODE_WORDS[self.runner]]
        for file, name in self.each():
            title = re.sub(r"([\\^$.*+?()[\]{}|])", r"\\\1", name.replace("::", " "))
            self.add(self.tree, [*program, file, "-t"], f"^{title}$")

    def xargs(self) -> None:
        for (folder, command), words in self.batches.items():
            subprocess.run(["xargs", "-0", "-n1", f"-P{CORES}", *command], cwd=folder, check=True,
                           input="\0".join(words * self.runs), text=True,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def contenders(self) -> dict[str, Callable[[], object]]:
        found: dict[str, Callable[[], object]] = {
            "reprise": lambda: self.reprise(self.runs), "xargs -P": self.xargs}
        if self.runner == "gtest" and shutil.which("gtest-parallel"):
            found["gtest-parallel"] = lambda: run(
                self.tree / "out", "gtest-parallel", f"--repeat={self.runs}", f"--workers={CORES}",
                *(command[0] for _, command in self.batches))
        if self.runner == "cargo" and shutil.which("cargo-nextest"):
            nextest = ["cargo", "nextest", "run", "--workspace"]
            run(self.tree, *nextest)
            found["cargo-nextest"] = lambda: run(
                self.tree, *nextest, f"--stress-count={self.runs}", f"--test-threads={CORES}")
        return found

    def measure(self, title: str) -> None:
        def counted(contender: Callable[[], object]) -> Callable[[], int]:
            return lambda: (contender(), len(self.ids) * self.runs)[1]

        self.bench.compare(f"{self.runner}, {title}: {len(self.ids)} x {self.runs} runs",
                           {name: counted(it) for name, it in self.contenders().items()})


def generated(runner: str) -> Callable[[Bench], None]:
    def case(bench: Bench) -> None:
        is_node = TOOLS[runner] == "node"
        if not shutil.which(TOOLS[runner]) or (is_node and not (NODE_MODULES / runner).is_dir()):
            print(f"{runner} is not installed; scripts/install-toolchains installs it")
            return
        generate(bench, runner, 1 if is_node else 20)
        Race(bench, runner).measure("generated")
    return case


CASES = {runner: generated(runner) for runner in TOOLS}
