"""Tiny projects for each runner but pytest, and the marks for tests that need a toolchain."""

import json
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
NODE_MODULES = Path(os.environ.get("TEST_NODE_MODULES", CACHE / "reprise-dev/node/node_modules"))

NEEDS = {"gtest": ["cmake", "c++"], "go": ["go"], "cargo": ["cargo"],
         "jest": ["node"], "vitest": ["node"]}


def marks(runner):
    missing = [tool for tool in NEEDS[runner] if not shutil.which(tool)]
    if "node" in NEEDS[runner] and not (NODE_MODULES / runner).is_dir():
        missing.append(runner)
    return [pytest.mark.slow,
            pytest.mark.skipif(bool(missing), reason=f"run scripts/install-toolchains: {missing}")]


def each(*runners):
    return pytest.mark.parametrize("runner", [pytest.param(r, marks=marks(r)) for r in runners])


def install_node_modules(folder):
    """Real folders, as npm leaves them."""
    for options in ("-al", "-a"):
        shutil.rmtree(folder / "node_modules", ignore_errors=True)
        if subprocess.run(["cp", options, NODE_MODULES, folder / "node_modules"],
                          stderr=subprocess.DEVNULL).returncode == 0:
            return


CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(it CXX)
    find_package(GTest REQUIRED)
    enable_testing()
    add_executable(it it_test.cc)
    target_link_libraries(it GTest::gtest_main)
"""
CARGO = '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n'

# What a test does, in each language. `flaky` fails every other time, by a count of bytes in the
# file that COUNT names.
BODIES = {
    "gtest": {
        "pass": 'std::printf("no newline");',
        "fail": 'FAIL() << "on purpose";',
        "skip": "GTEST_SKIP();",
        "crash": "std::abort();",
        "exit": "std::exit(0);",
        "hang": "for (;;) sleep(1);",
        "wait": "usleep(300000);",
        "flaky": 'FILE* f = fopen(getenv("COUNT"), "a"); fputc(1, f); long n = ftell(f); fclose(f);'
                 " ASSERT_TRUE(n % 2);"},
    "go": {
        "pass": 'os.Stdout.WriteString("no newline")',
        "fail": 't.Fatal("on purpose")',
        "skip": "t.Skip()",
        "crash": "syscall.Kill(os.Getpid(), syscall.SIGUSR2); panic(1)",
        "exit": "syscall.Exit(0)",
        "hang": "time.Sleep(time.Hour)",
        "wait": "time.Sleep(300 * time.Millisecond)",
        "flaky": 'old, _ := os.ReadFile(os.Getenv("COUNT"))\n'
                 'os.WriteFile(os.Getenv("COUNT"), append(old, 1), 0o600)\n'
                 "if len(old)%2 == 0 { t.Fail() }"},
    "cargo": {
        "pass": 'print!("no newline");',
        "fail": 'panic!("on purpose");',
        "skip": "",
        "crash": "std::process::abort();",
        "exit": "std::process::exit(0);",
        "hang": "std::thread::sleep(std::time::Duration::from_secs(3600));",
        "wait": "std::thread::sleep(std::time::Duration::from_millis(300));",
        "flaky": 'let path = std::env::var("COUNT").unwrap();'
                 " let mut old = std::fs::read(&path).unwrap_or_default(); old.push(1);"
                 " std::fs::write(&path, &old).unwrap(); assert!(old.len() % 2 == 0);"},
    "node": {
        "pass": 'process.stdout.write("no newline");',
        "fail": 'throw new Error("on purpose");',
        "skip": "",
        "crash": 'process.kill(process.pid, "SIGSEGV"); await new Promise(() => {});',
        "exit": "process.exit(0);",
        "hang": "for (;;);",
        "wait": "await new Promise((done) => setTimeout(done, 300));",
        "flaky": 'fs.appendFileSync(process.env.COUNT, "x");'
                 " expect(fs.statSync(process.env.COUNT).size % 2).toBe(0);"},
}
TEST_FILE = {"gtest": "it_test.cc", "go": "it_test.go", "cargo": "src/lib.rs",
             "jest": "it.test.js", "vitest": "it.test.js"}
PREFIX = {"gtest": "it::It.", "go": ".::Test_", "cargo": "src/lib.rs::",
          "jest": "it.test.js::", "vitest": "it.test.js::"}


def files_of(runner, tests):
    """A project whose tests, by name, do what BODIES has under the given word."""
    bodies = BODIES.get(runner, BODIES["node"])
    if runner == "gtest":
        text = "#include <gtest/gtest.h>\n#include <unistd.h>\n" + "".join(
            f"TEST(It, {name}) {{ {bodies[kind]} }}\n" for name, kind in tests.items())
        others = {"CMakeLists.txt": textwrap.dedent(CMAKE) + "add_test(NAME it COMMAND it)"}
    elif runner == "go":
        text = ('package it\nimport ("os"; "syscall"; "testing"; "time")\n'
                "var _, _, _ = os.Args, syscall.Exit, time.Now\n") + "".join(
            f"func Test_{name}(t *testing.T) {{ {bodies[kind]} }}\n"
            for name, kind in tests.items())
        others = {"go.mod": "module example.org/it\ngo 1.18"}
    elif runner == "cargo":
        text = "".join(
            f"#[test] {'#[ignore]' * (kind == 'skip')} fn {name}() {{ {bodies[kind]} }}\n"
            for name, kind in tests.items())
        others = {"Cargo.toml": CARGO}
    else:
        text = ('const fs = require("fs");\n' if runner == "jest" else
                'import fs from "node:fs";\nimport { expect, test } from "vitest";\n') + "".join(
            f"test{'.skip' * (kind == 'skip')}({name!r}, async () => {{ {bodies[kind]} }});\n"
            for name, kind in tests.items())
        others = {"package.json": json.dumps({"scripts": {"test": runner}}),
                  ".gitignore": "node_modules"}
    return {TEST_FILE[runner]: text, **others}


def start(project, runner, base, head=None):
    project.history(base, head)
    if runner in ("jest", "vitest"):
        install_node_modules(project.root)


def verdicts(report, prefix):
    assert all(name.startswith(prefix) for name in report.rows), list(report.rows)
    return {name[len(prefix):]: row["verdict"] for name, row in report.rows.items()}


def reason(row):
    return row["head"]["failure_kinds"][0]["summary"]
