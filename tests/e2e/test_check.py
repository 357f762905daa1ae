"""The touched tests, and all that `check` joins to their sweep."""

import re
import shutil
from pathlib import Path

import pytest
import toolchains

EXAMPLE = Path(__file__).parents[2] / "examples/mail"
WAITS = "import time\ndef save(): time.sleep({})"
SAVES = {"lib.py": WAITS.format(0.01), "test_it.py": "import lib\ndef test_it(): lib.save()",
         "test_other.py": "def test_other(): pass"}
SLOWER = {"lib.py": WAITS.format(0.15)}


@pytest.fixture(autouse=True)
def touched_tests_by_default(project):
    project.env.pop("REPRISE_ALL_TESTS", None)


def check(project, *words, runs=2, **options):
    return project.json("check", "--runs", runs, *words, **options)


def frozen(test="test_it.py::test_it", expires="2999-01-01", more=""):
    return {"timing_freeze.yaml": f"freezes: [{{test: '{test}', owner: '@disk', reason: waits, "
                                  f"expires: {expires}, {more}}}]"}


@pytest.mark.slow
def test_the_demos_hidden_retry_is_caught_and_can_be_accepted(project):
    shutil.copytree(EXAMPLE / "before", project.root, dirs_exist_ok=True)
    project.history({})
    shutil.copytree(EXAMPLE / "after", project.root, dirs_exist_ok=True)
    test = "tests/test_mail.py::test_send"
    report = project.json("check", test)
    assert (report.status, report.row["verdict"]) == (1, "masked")
    assert report.row["suspects"][0]["text"] == "time.sleep(0.05)"
    (entry,) = project.json("freeze add", test)["freezes"]
    assert entry["max_p50_ratio"] > report.row["p50_ratio"]


def test_a_slowdown_is_linked_to_the_hit_that_its_test_reaches(project):
    project.history({**SAVES, "tool.py": "N = 1", "test_tool.py": "import tool\ndef test_n(): 1"},
                    {**SLOWER, "tool.py": "import time\ndef idle(): time.sleep(9)"})
    report = check(project, runs=5)
    assert (report.status, report.verdicts) == (1, {"test_it": "slower", "test_n": "ok"})
    row = report.rows["test_it.py::test_it"]
    assert row["picked"] == "imports lib.py"
    assert [(hit["file"], hit["line"]) for hit in row["suspects"]] == [("lib.py", 2)]
    text = project.run("show", report["id"]).stdout
    assert "probable cause: lib.py:2" in text and "tool.py:2" in text


@pytest.mark.parametrize("words, status", [([], 0), (["--hits-block"], 1)])
def test_hits_alone_block_only_if_asked_to(project, words, status):
    project.history(SAVES, {"lib.py": SAVES["lib.py"] + "\ndef idle(): time.sleep(9)"})
    report = check(project, *words)
    assert (report.status, len(report["hits"]), report.row["verdict"]) == (status, 1, "ok")


def test_a_clean_scan_does_not_spare_the_sweep(project):
    project.history(SAVES, {"lib.py": "def save(): raise KeyError"})
    report = check(project, runs=5)
    assert (report.status, report["hits"], report.row["verdict"]) == (1, [], "broken")


@pytest.mark.parametrize("verb", ["check", "sweep"])
def test_documents_alone_or_no_change_need_no_test(project, verb):
    project.history(SAVES, {"README.md": "We retry.", "docs/logo.png": b"\x89PNG"})
    project.write({"report.json": b""})
    for base in ("main", "HEAD"):
        report = project.json(verb, "--base", base)
        assert (report.status, report["tests"]) == (0, [])


@pytest.mark.parametrize("file", ["orphan.py", "requirements.txt", "web/app.js", "rates.csv"])
def test_code_that_leads_to_no_test_is_never_clean(project, file):
    project.history(SAVES, {file: "x = 1", "test_other.py": "def test_other(): 1"})
    report = check(project)
    assert (report.status, report["unmapped"], report.row["verdict"]) == (3, [file], "ok")


@pytest.mark.parametrize("test", ["", "import pytest\n@pytest.mark.skip\ndef test_it(): pass"],
                         ids=["none", "skipped"])
def test_a_pick_that_runs_nothing_is_no_evidence(project, test):
    project.history({**SAVES, "test_it.py": "import lib\n" + test},
                    {"lib.py": "N = 1", "test_other.py": "def test_other(): 1"})
    report = check(project)
    assert (report.status, report["unmapped"]) == (3, ["lib.py"])


def test_settings_can_say_which_tests_a_file_has(project):
    project.history(SAVES, {"sql/a.sql": "select 1", "ops/go.sh": "true", "reprise.toml": """
        [[touches]]
        files = ["sql"]
        tests = ["test_other.py"]
        [[touches]]
        files = ["*.sh"]
        tests = []
        """})
    report = check(project)
    assert (report.status, list(report.rows)) == (0, ["test_other.py::test_other"])
    assert "reprise.toml: adds touches.files" in report["edits"][0]
    project.write({"reprise.toml": "[[touches]]\nfiles = ['sql']\ntests = ['test_typo.py']"})
    assert "test_typo.py" in project.refusal("check")


def test_only_the_changed_function_of_a_test_file_runs(project):
    source = "def test_a(): pass\nclass TestB:\n  def test_b(self): {}\n  def test_c(self): pass"
    project.history({"test_it.py": source.format(1)}, {"test_it.py": source.format(2)})
    assert list(project.sweep().rows) == ["test_it.py::TestB::test_b"]
    assert len(project.sweep("--all-tests").rows) == 3


@pytest.mark.parametrize("top, cwd", [("", "tests"), ("", "docs"), ("api/", "api/tests")])
def test_it_does_not_matter_in_which_folder_check_is_typed(project, top, cwd):
    project.history({top + "lib.py": "N = 1", "docs/index.md": "Hello.",
                     top + "tests/test_it.py": "import lib\ndef test_it(): pass"},
                    {top + "lib.py": "N = 2"})
    report = check(project, cwd=cwd)
    assert (report.status, report.row["verdict"]) == (0, "ok")


def test_a_dry_run_says_why_tests_were_picked_and_what_has_none(project):
    project.history(SAVES, {**SLOWER, "orphan.py": "N = 1"})
    text = project.run("sweep", "--dry-run").stdout
    assert "test_it.py  imports lib.py" in text and "unmapped   orphan.py" in text


def test_a_runner_whose_ids_name_no_file_can_be_checked_and_frozen(project):
    suite = ("echo \"<testsuite><testcase classname='shop.Cart' name='total'>$(cat result)"
             "</testcase><testcase classname='shop.Cart' name='add'/></testsuite>\" >out.xml")
    project.history({"result": "", "suite.sh": suite, "reprise.toml": """
        [[suites]]
        runner = "junit"
        command = ["sh", "suite.sh"]
        reports = ["out.xml"]
        """})
    assert check(project)["tests"] == []
    project.write({"result": "<failure/>"})
    report = check(project, runs=5)
    assert (report.status, report.verdicts) == (1, {"total": "broken", "add": "ok"})
    (entry,) = project.json("freeze add", "shop.Cart::total", "--waives", "broken")["freezes"]
    assert not entry["test_gone"]
    assert project.sweep("Cart", runs=5).status == 0


@toolchains.each("go", "jest")
def test_under_another_runner_changed_code_runs_all_tests(project, runner):
    base = toolchains.files_of(runner, {"a": "pass", "b": "pass"})
    toolchains.start(project, runner, {**base, "docs/index.md": "Hello."})
    report = project.json("sweep")
    assert (report.status, report["tests"]) == (0, [])
    project.write(toolchains.files_of(runner, {"a": "wait", "b": "pass"}))
    report = check(project, runs=5, cwd="docs")
    prefix = toolchains.PREFIX[runner]
    assert (report.status, toolchains.verdicts(report, prefix)) == (1, {"a": "slower", "b": "ok"})
    assert report.rows[prefix + "a"]["suspects"][0]["file"] == toolchains.TEST_FILE[runner]


def test_the_template_has_every_key_and_each_is_valid(project):
    project.history({**SAVES, "reprise.toml": "nonsense = 1"})
    keys = project.refusal("check").rpartition(": ")[2].strip().split(", ")
    template = project.run("init", "--print").stdout
    assert set(re.findall(r"(?m)^# \[*(\w+)(?: = |]])", template)) >= set(keys) > {"base"}
    project.write({"reprise.toml": re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", template)})
    assert project.run("freeze", "check").returncode == 0


@pytest.mark.parametrize("hiding", [
    {"tests/test_it.py": None},
    {"pytest.ini": "[pytest]\naddopts = --ignore=tests/test_it.py"},
    {"tests/conftest.py": "collect_ignore = ['test_it.py']"},
], ids=["deleted", "ignored", "conftest"])
def test_a_failing_test_that_is_made_to_vanish_blocks(project, hiding):
    project.history({"tests/test_it.py": "def test_it(): assert 0",
                     "tests/test_other.py": "def test_other(): pass"}, hiding)
    report = check(project, runs=5)
    assert (report.status, report.verdicts["test_it"]) == (1, "silenced")


def test_the_budget_keeps_the_nearest_and_names_the_rest(project):
    many = "import outer\n" + "".join(f"def test_{n}(): pass\n" for n in range(2000))
    project.history({**SAVES, "outer.py": "import lib", "test_far.py": many},
                    {"lib.py": "def save(): pass"})
    report = check(project, "--for", 100, "--jobs", 1)
    assert list(report.rows) == ["test_it.py::test_it"]
    assert [(pick["selector"], pick["why"]) for pick in report["picks"] if pick["left_out"]] == [
        ("test_far.py", "imports outer.py, which imports lib.py")]


@pytest.mark.parametrize("more, status", [("max_p50_ratio: 100", 0), ("max_p50_ratio: 1.5", 1)])
def test_a_freeze_lifts_a_slowdown_within_its_cap(project, more, status):
    project.history(SAVES, {**SLOWER, **frozen(more=more)})
    report = check(project, runs=5)
    assert (report.status, report.row["verdict"]) == (status, "slower")
    assert report.row["freeze"]["owner"] == "@disk"
    assert report["edits"][0].startswith("timing_freeze.yaml: adds the freeze of test_it.py")


def test_an_expired_freeze_blocks_a_check_but_not_a_sweep_of_other_tests(project):
    project.history({**SAVES, **frozen(expires="2001-01-01")})
    done = project.run("check")
    assert done.returncode == 1 and "@disk ended on 2001-01-01" in done.stdout
    assert project.sweep("test_other.py").status == 0
    assert project.sweep("test_it.py").status == 1


def test_a_commit_brings_its_own_freezes(project):
    project.history(SAVES, frozen(test="test_it.py::test_gone"))
    project.write(frozen(expires="2001-01-01"))
    report = check(project, "--head", "HEAD")
    assert (report.status, report["freezes"][0]["test_gone"]) == (0, True)


def test_freeze_add_accepts_what_the_last_sweep_found(project):
    project.history(SAVES, SLOWER)
    assert "no recent sweep" in project.refusal("freeze", "add", "test_it.py::test_it")
    ratio = check(project, runs=5).row["p50_ratio"]
    project.write({"timing_freeze.yaml": "# Ask first.\nfreezes: []  # None yet."})
    (entry,) = project.json("freeze add", "test_it.py::test_it")["freezes"]
    assert ratio < entry["max_p50_ratio"] < 3 * ratio and entry["owner"] == "test@example.org"
    assert entry["reason"].startswith("slower") and "time.sleep(0.15)" in entry["reason"]
    text = (project.root / "timing_freeze.yaml").read_text()
    assert text.startswith("# Ask first.\nfreezes:  # None yet.\n  - test:")
    assert project.json("freeze list")["freezes"] == [entry]


def test_freeze_check_works_offline(project):
    away = {"REPRISE_JOIN": "not a fleet"}
    assert project.run("freeze", "check", env=away).returncode == 0
    project.write(frozen(expires="2001-01-01"))
    done = project.run("freeze", "check", env=away)
    assert done.returncode == 1 and "@disk" in done.stdout and "test gone" in done.stdout
    assert project.run("freeze", "list", env=away).returncode == 0


def test_a_detached_check_keeps_its_review(project, fleet):
    project.history({**SAVES, **frozen(expires="2001-01-01")}, {"orphan.py": "N = 1"})
    report = project.json("watch", project.json("check", "--detach")["id"])
    assert (report.status, report["unmapped"]) == (1, ["orphan.py"])


def test_a_guards_variable_overrides_the_file(project):
    project.history({**SAVES, "reprise.toml": "max_files = 9"}, {"lib.py": "def save(): pass"})
    assert check(project).status == 0
    assert check(project, env={"REPRISE_MAX_FILES": "0"}).status == 1
