"""The determinism gate, shuffled rounds, and rerunning a recorded run."""

import hashlib
import json
import re
import shlex
import sys

import pytest
from support import PASSES, eventually, lines_in

POLLUTED = {
    "state.py": "MODE = 'plain'",
    "test_a.py": "import state\ndef test_reads(): assert state.MODE == 'plain'",
    "test_b.py": "import state\ndef test_writes(): state.MODE = 'odd'",
}


def shell(project, script, *words):
    project.commit({"it.sh": script})
    return project.json("gate", *words, "--", "sh", "it.sh")


def counting(tmp_path, script):
    """A script in which $n is the number of runs before this one."""
    return f"n=$(flock {tmp_path}/n sh -c 'wc -l <$0; echo >>$0' {tmp_path}/n)\n{script}"


def test_the_digest_is_of_stdout_a_zero_and_stderr(project):
    report = shell(project, "echo a; echo b >&2")
    digest = hashlib.sha256(b"a\n\0b\n").hexdigest()[:16]
    assert (report.status, report["cmd"], report["runs"]) == (0, "sh it.sh", 20)
    assert (report["stable"], report["groups"]) == (True, {f"0:{digest}": 20})


def test_a_baseline_is_kept_through_an_unstable_result(project, tmp_path):
    saved = tmp_path / "baseline.json"
    assert shell(project, "echo a", "--save", saved).status == 0
    before = saved.read_text()
    assert shell(project, "echo $$", "--save", saved).status == 1
    assert saved.read_text() == before
    changed = shell(project, "echo b", "--against", saved)
    assert (changed.status, changed["stable"]) == (1, True)
    project.write({"it.sh": "echo a"})
    saved.write_bytes(b"\xef\xbb\xbf" + before.replace("\n", "\r\n").encode())
    assert project.run("gate", "--against", saved).returncode == 0


def test_a_result_that_departs_does_not_replace_the_baseline(project, tmp_path):
    saved = tmp_path / "baseline.json"
    shell(project, "echo a", "--save", saved)
    before = saved.read_text()
    report = shell(project, "echo b", "--against", saved, "--save", saved, "--until-failure")
    assert (report.status, saved.read_text()) == (1, before)


def test_a_baseline_records_the_folder_and_exit_status_of_its_command(project, tmp_path):
    project.commit({"tool/it.sh": "cat data; exit 4", "tool/data": "a", "other/data": "b"})
    saved = tmp_path / "baseline.json"
    project.run("gate", "--save", saved, "--expect-exit", 4, "--", "sh", "it.sh", cwd="tool")
    assert json.loads(saved.read_text())["directory"] == "tool"
    for folder in (".", "other"):
        assert project.json("gate", "--against", saved, cwd=folder).status == 0
    report = project.json("gate", "--against", saved, "--", "sh", "../tool/it.sh", cwd="other")
    assert report.status == 1 and "another folder" in report["notes"][0]


@pytest.mark.parametrize("text, cause", [
    ('{"directory": "a/../.."}', "outside"),
    ("", "JSON"), ("{}", "groups"), ('{"groups": {"0:ab": 1}}', "EXIT:DIGEST"),
    ('{"groups": {"0:a": 1, "0:b": 1}}', "not stable")])
def test_a_bad_baseline_is_refused(project, text, cause):
    project.commit({"baseline.json": text})
    assert cause in project.refusal("gate", "--against", "baseline.json", "--", "true")


def test_a_baseline_of_tests_notices_a_lost_test(project, tmp_path):
    project.commit({**PASSES, "test_more.py": "def test_more(): pass"})
    assert project.json("gate", "--runs", 2, "--save", tmp_path / "b.json").status == 0
    assert list(json.loads((tmp_path / "b.json").read_text())["test_groups"]) == [
        "test_it.py::test_it", "test_more.py::test_more"]
    project.write({"test_more.py": None})
    report = project.json("gate", "--runs", 2, "--against", tmp_path / "b.json")
    assert (report.status, report.verdicts) == (1, {"test_it": "ok", "test_more": "silenced"})


def test_the_variables_of_gate_scripts(project, tmp_path):
    project.commit(PASSES)
    env = {"GATE_CMD": "echo a | tr a b", "GATE_RUNS": "3", "GATE_OUT": str(tmp_path / "out")}
    assert project.run("gate", env=env).returncode == 0
    saved = json.loads((tmp_path / "out").read_text())
    assert (saved["cmd"], saved["runs"]) == ("echo a | tr a b", 3)
    env = {"GATE_CMD": "sleep 9", "GATE_RUNS": "2", "GATE_TIMEOUT": "0.1"}
    report = project.json("gate", env=env)
    assert (report.status, report["groups"]) == (1, {"timeout": 2})
    assert "nowhere" in project.refusal("gate", env={"GATE_CMD": "nowhere --at all"})


def test_a_stable_failure_blocks_unless_it_is_expected(project):
    assert shell(project, "exit 4").status == 1
    assert shell(project, "exit 4", "--expect-exit", 4).status == 0
    assert shell(project, "exit 0", "--expect-exit", 4).status == 1


@pytest.mark.parametrize("script, shape", [
    ('[ $n = 7 ] && echo odd; echo end', "one_stray_run"),
    ("echo $((n % 3))", "few_groups"),
    ("echo $n", "every_run_differs"),
    ("if [ $((n % 2)) = 0 ]; then echo a; echo b; else echo b; echo a; fi", "same_lines_reordered"),
    ("echo same; exit $((n % 2))", "exit_status_only")])
def test_the_shape_is_read(project, tmp_path, script, shape):
    report = shell(project, counting(tmp_path, script), "--jobs", 1)
    assert (report.status, report["stable"], report["unstable"][0]["shape"]) == (1, False, shape)


def test_the_proposed_filters_make_it_stable(project):
    project.commit({"it.py": """
        import datetime, os, random, uuid
        print(datetime.datetime.now(), "start, pid", os.getpid(), uuid.uuid4(), object())
        print(f"7 rows in {random.random():.4f}s")"""})
    command = ["--runs", 5, "--", sys.executable, "it.py"]
    text = project.run("gate", *command).stdout
    assert set(re.findall(r"# (\w+)", text)) >= {"timestamp", "pid", "uuid", "duration"}
    project.write({"reprise.toml": re.search(r"filter = \[\n.*?\n +\]\n", text, re.S)[0]})
    report = project.json("gate", *command)
    assert report.status == 0 and report["filters"]
    assert "bad filter" in project.refusal("gate", "--filter", "(?<=a)", "--", "true")


@pytest.mark.parametrize("first, second", [
    ("Sat Jan  2 17:17:17 UTC 2027", "Sun Feb 14 09:01:02 UTC 2028"),
    ("[02/Jan/2027:17:17:17 +0000]", "[03/Feb/2027:09:01:02 +0000]"),
    ("run_20270102_171717.log", "run_20270103_090102.log"),
    ("id 140234234234234", "id 139999234234000")])
def test_other_spellings_of_noise_are_recognised(project, tmp_path, first, second):
    script = counting(tmp_path, f"[ $n = 0 ] && echo '{first}' || echo '{second}'")
    (unstable,) = shell(project, script, "--runs", 2)["unstable"]
    assert len(unstable["proposed_filters"]) == 1


def test_the_elapsed_lines_of_all_runners_are_not_noise(project):
    assert shell(project, r"""
        t=$(($$ % 90 + 10)); seq 30; echo 1s
        printf '%b\n' "=== 1 xfailed, 2 warnings in 1.${t}s ===" "no tests ran in 0.${t}s" \
          "Ran 2 tests in 0.0${t}s" "ok  \tshop\t0.0${t}s" "    --- PASS: TestA/b (0.${t}s)" \
          "test result: ok. 1 passed; finished in 0.${t}s" "[       OK ] A.B ($t ms)" \
          "    Finished test target(s) in 0.${t}s" "[==========] 1 test ran. ($t ms total)" \
          "Time:        0.$t s" "   Duration  ${t}ms (tests ${t}ms)" """)["stable"]


def test_only_the_test_runners_own_time_is_not_noise(project):
    project.commit({"test_it.py": """
        import random, time, unittest
        class It(unittest.TestCase):
            def test_it(self): time.sleep(random.random() / 20)"""})
    for runner in ("pytest", "unittest"):
        assert project.json("gate", "--runs", 4, "--", sys.executable, "-m", runner)["stable"]
    assert not shell(project, "echo done in 0.$$s")["stable"]


def test_written_files_join_the_fingerprint(project, tmp_path):
    script = "mkdir out; echo a >out/a.txt; echo $$ >out/b.log"
    assert shell(project, script, "--writes", "out/*.txt").status == 0
    (unstable,) = shell(project, script, "--writes", "out")["unstable"]
    assert "out/b.log" in unstable["groups"][1]["diff"]
    assert shell(project, script, "--writes", "typo").status == 1
    (tmp_path / "secret").write_text("hidden")
    done = shell(project, f"ln -s {tmp_path}/secret link; echo $$", "--writes", "link")
    assert done.status == 1 and "hidden" not in json.dumps(done)


def test_what_tests_print_counts_on_request(project):
    project.commit({"test_it.py": """
        import os
        def test_pid(): print(os.getpid())
        def test_paths(tmp_path): print(tmp_path, os.getcwd())"""})
    assert project.json("gate", "--runs", 3).status == 0
    report = project.json("gate", "--runs", 3, "--with-output")
    assert report.verdicts == {"test_pid": "flaky", "test_paths": "ok"}


def test_until_failure_and_for(project, tmp_path):
    report = shell(project, counting(tmp_path, "[ $n -lt 60 ]"), "--until-failure")
    assert report.status == 1 and 60 < report["runs"] < 300
    report = shell(project, "sleep 0.01", "--for", "1s")
    assert report.status == 0 and report["runs"] > 2
    assert shell(project, "sleep 0.3", "--for", "0.1s", "--runs", 50).status == 3


def test_a_sweep_says_when_stable_outputs_differ(project):
    project.history({"it.sh": "echo old"}, {"it.sh": "echo new"})
    (note,) = project.sweep("--", "sh", "it.sh").row["notes"]
    assert "each stable" in note and "-old\n+new" in note


def test_shuffle_shows_order_dependence_and_rerun_repeats_the_order(project):
    project.commit(POLLUTED)
    assert project.json("gate", "--runs", 3).status == 0
    report = project.json("gate", "--shuffle", "--runs", 8, "--seed", 1)
    assert report.verdicts == {"test_reads": "flaky", "test_writes": "ok"}
    (failure,) = report.rows["test_a.py::test_reads"]["head"]["failure_kinds"]
    done = project.run(*shlex.split(failure["rerun"])[1:])
    assert done.returncode == 1 and "1 failed, 1 passed" in done.stdout


def test_a_shuffled_round_goes_on_after_a_crash_or_a_bad_file(project):
    project.history({"test_bad.py": "import nowhere", "test_it.py": """
        import os, time, pytest
        def test_dies(): os.abort()
        def test_hangs(): time.sleep(60)
        def test_skips(): pytest.skip()
        @pytest.mark.parametrize("n", range(3))
        def test_fine(n): pass"""})
    report = project.sweep(".", "--shuffle", "--timeout", 1, "--jobs", 1, runs=1)
    passed = {name for name, row in report.rows.items() if row["head"]["passes"]}
    assert passed == {f"test_it.py::test_fine[{n}]" for n in range(3)}
    assert report.verdicts["test_skips"] == "skipped"


def test_rerun_has_the_recorded_tree_and_seeds_and_a_debugger(project):
    project.history({"test_it.py": """
        import random
        def test_it(): assert not f"{hash('a')} {random.random()}" """})
    report = project.sweep("test_it.py")
    project.write({"test_it.py": None})
    for arm in ("base", "head"):
        for failure in report.row[arm]["failure_kinds"]:
            done = project.run(*shlex.split(failure["rerun"])[1:])
            assert done.returncode == 1 and "This run failed: " + failure["summary"] in done.stderr
    process = project.start("rerun", report["id"], "--", "--pdb", stdin=-1)
    assert "(Pdb) 42" in process.communicate("p 6 * 7\nc\n", timeout=60)[0]
    assert "no such run" in project.refusal("rerun", report["id"], "--round", 99)


def test_rerun_under_another_program(project):
    report = shell(project, "echo $MARK; exit 3", "--runs", 1)
    done = project.run("rerun", report["id"], "--under", "env MARK=here")
    assert (done.returncode, done.stdout) == (1, "here\n")


def test_every_agent_names_the_machine_that_disagrees(project, fleet):
    for name, kind in (("one", "a"), ("two", "a"), ("odd", "b")):
        fleet.agent(name, "--env", "KIND", env={"KIND": kind})
    eventually(lambda: len(fleet.status()["agents"]) == 3)
    report = shell(project, f"echo $KIND | tee -a {fleet.shared}/runs; [ $KIND = a ]",
                   "--every-agent", "--runs", 4)
    (unstable,) = report["unstable"]
    assert unstable["shape"] == "follows_agent"
    assert [(group["agents"], group["count"]) for group in unstable["groups"]] == [
        (["one", "two"], 8), (["odd"], 4)]
    # Failures in company are also tried alone, which adds runs that no group counts.
    assert len(lines_in(fleet.shared / "runs")) == int(report["summary"]["runs"])
    project.write({"it.sh": None})
    assert project.run("rerun", report["id"], env={"KIND": "c"}).stdout == "c\n"
    viewer = {"REPRISE_JOIN": fleet.token("view")}
    assert "submit" in project.refusal("rerun", report["id"], env=viewer)
