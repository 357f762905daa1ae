"""Checkouts as people have them. A command compares what a run sees with what it should."""

import subprocess

import pytest

BASE = {"kept/value": "1", "far/away": "here"}
HEAD = {"kept/value": "2"}
CHECK = ["--", "sh", "-c", 'test "$(cat kept/value far/away | tr -d "\\n")" = 1here']


def state(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def passes(project, *words):
    before = state(project)
    found = project.sweep(*words, runs=1).passes
    assert state(project) == before
    return found


@pytest.mark.parametrize("options, steps", [
    (["--depth=2", "--no-single-branch"], []),
    (["--filter=blob:none"], []),
    (["--filter=tree:0"], []),
    (["--filter=blob:none", "--sparse"], [["sparse-checkout", "set", "--sparse-index", "kept"]]),
    ([], [["update-index", "--split-index"]]),
    ([], [["checkout", "--detach"]]),
], ids=["shallow", "no blobs", "no trees", "sparse", "split index", "detached"])
def test_kinds_of_clone(project, tmp_path, options, steps):
    project.commit({"first": ""})
    project.history(BASE, HEAD)
    project.git("clone", "-q", *options, project.root.as_uri(), tmp_path / "clone")
    clone = project.at(tmp_path / "clone")
    for step in steps:
        clone.git(*step)
    assert passes(clone, "--base", "origin/main", *CHECK) == (1, 0)
    clone.write({"kept/value": "1", "kept/untracked": ""})
    assert passes(clone, "--base", "origin/main", *CHECK) == (1, 1)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_an_edit_outside_a_sparse_checkouts_cone(project, index):
    project.history(BASE)
    project.git("sparse-checkout", "set", index, "kept")
    project.write({"far/away": "edited"})
    assert passes(project, *CHECK) == (1, 0)


def test_edits_that_change_the_kind_of_a_path(project):
    project.history({"folder/file": "1", "file": "1", "linked/file": "1", "gone": "1"})
    project.write({"folder/file": None, "file": None, "gone": None, "linked/file": None})
    for folder in ("folder", "linked"):
        (project.root / folder).rmdir()
    project.write({"folder": "2", "file/file": "2", "promised": "2"})
    (project.root / "linked").symlink_to("file")
    project.git("add", "--intent-to-add", "promised")
    line = 'test ! -e gone -a -L linked -a "$(cat folder linked/file promised | xargs)" = "2 2 2"'
    assert passes(project, "--", "sh", "-c", line) == (0, 1)


def test_a_merge_in_progress_is_taken_as_it_stands(project):
    project.history(BASE, HEAD)
    project.git("checkout", "-q", "main")
    project.commit({"kept/value": "3"})
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "feature")
    project.write({"kept/value": "1"})
    assert passes(project, *CHECK) == (0, 1)


def test_objects_that_are_borrowed_by_a_relative_path(project, tmp_path):
    project.history(BASE, HEAD)
    project.git("clone", "-q", "--shared", project.root, tmp_path / "clone")
    clone = project.at(tmp_path / "clone")
    clone.write({".git/objects/info/alternates": f"../../../{project.root.name}/.git/objects"})
    assert passes(clone, "--base", "origin/main", *CHECK) == (1, 0)


def test_a_linked_worktree(project, tmp_path):
    project.commit(BASE)
    project.git("worktree", "add", "-q", tmp_path / "linked")
    linked = project.at(tmp_path / "linked")
    linked.write(HEAD)
    assert passes(linked, *CHECK) == (1, 0)


def test_base_is_where_the_branch_left_it_and_head_can_be_a_commit(project):
    project.history(BASE, HEAD)
    project.git("checkout", "-q", "main")
    project.commit({"far/away": "moved on"})
    assert passes(project, "--head", "feature", *CHECK) == (1, 0)


def test_a_clone_that_is_too_shallow_says_so(project, tmp_path):
    project.history(BASE, HEAD)
    project.git("clone", "-q", "--depth=1", "--no-single-branch", project.root.as_uri(),
                tmp_path / "clone")
    assert "--deepen" in project.at(tmp_path / "clone").refusal("sweep", "--base", "origin/main")


def test_submodules_with_their_own_commits_and_uncommitted_edits(project, tmp_path):
    (tmp_path / "inner").mkdir()
    origin = project.at(tmp_path / "inner")
    origin.git("init", "-q")
    origin.commit({"value": "1"})
    project.git("submodule", "add", "-q", "--name", "unlike/its.path", origin.root, "kept")
    project.history({"far/away": "here"})
    inner = project.at(project.root / "kept")
    assert passes(project, *CHECK) == (1, 1)
    inner.write({"value": "2"})
    assert passes(project, *CHECK) == (1, 0)
    inner.commit({})
    project.commit({})
    assert passes(project, *CHECK) == (1, 0)
    project.git("rm", "-q", "-f", "kept")
    assert passes(project, *CHECK) == (1, 0)


def test_lfs_content(project):
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "kept/*")
    project.history(BASE, HEAD)
    assert passes(project, *CHECK) == (1, 0)
    project.write({"kept/value": "3"})
    assert passes(project, "--", "grep", "-x", "3", "kept/value") == (0, 1)
    assert passes(project, "--", "git", "diff", "--quiet") == (1, 1)


@pytest.mark.parametrize("skip", ["variable", "filter", "exclusion"])
def test_lfs_content_that_was_skipped_at_checkout_and_pulled(project, skip):
    project.git("lfs", "install", "--local", *["--skip-smudge"] * (skip == "filter"))
    project.git("lfs", "track", "kept/*")
    project.history(BASE, HEAD)
    project.env["GIT_LFS_SKIP_SMUDGE"] = str(int(skip == "variable"))
    project.git("config", "lfs.fetchexclude", "kept" if skip == "exclusion" else "other")
    assert passes(project, *CHECK) == (1, 0)


@pytest.mark.parametrize("file", [".git/info/attributes", ".git/own-attributes"])
def test_attributes_outside_the_tree_are_applied_both_ways(project, file):
    for key, value in {"filter.case.clean": "tr a-z A-Z", "filter.case.smudge": "tr A-Z a-z",
                       "core.attributesFile": project.root / ".git/own-attributes",
                       "core.autocrlf": "true"}.items():
        project.git("config", key, value)
    project.write({file: "away filter=case"})
    project.history(BASE, HEAD)
    assert passes(project, *CHECK) == (1, 0)


def test_links_modes_line_ends_and_odd_names(project):
    project.write({"run me.sh": "#!/bin/sh\ntest -L link && grep -q \"$(printf '\\r')\" link",
                   ".gitattributes": "*.txt text eol=crlf", "naïve\nname.txt": "line"})
    (project.root / "run me.sh").chmod(0o755)
    (project.root / "link").symlink_to("naïve\nname.txt")
    project.history({})
    assert passes(project, "--", "./run me.sh") == (1, 1)


@pytest.mark.parametrize("tag", [["v1.2"], ["-a", "-m", "release", "v1.2"]], ids=["light", "full"])
def test_git_describes_a_worktree_as_it_does_the_checkout(project, tag):
    project.commit({"old": ""})
    project.git("branch", "side")
    project.commit(BASE)
    project.git("tag", *tag)
    project.git("checkout", "-q", "side")
    project.commit({"side": ""})
    project.git("checkout", "-q", "-b", "feature", "main")
    project.git("merge", "-q", "--no-edit", "side")
    for edit in [{"untracked": ""}, HEAD]:
        project.write(edit)
        expected = project.git("describe", "--tags", "--dirty")
        line = (f'git log >/dev/null && test "$(git describe --tags --dirty)" = {expected} && '
                "git commit -q --allow-empty -m 'gone by the next run'")
        assert project.sweep("--jobs", 1, "--", "sh", "-c", line).passes == (0, 2)


def test_a_renamed_tag_still_describes_a_worktree(project):
    project.commit(BASE)
    project.git("tag", "-a", "-m", "release", "1.0")
    project.git("tag", "v1.0", "1.0")
    project.git("tag", "-d", "1.0")
    project.history({"later": ""})
    line = f'test "$(git describe)" = {project.git("describe")}'
    assert passes(project, "--", "sh", "-c", line) == (0, 1)


def test_an_unignored_virtual_environment_and_a_nested_repository_stay_behind(project):
    project.history(BASE)
    project.write({"env/pyvenv.cfg": "", "env/lib/big": "", "nested/file": ""})
    project.git("init", "-q", "nested")
    report = project.sweep("--", "sh", "-c", "! test -e env && ! test -e nested")
    assert report.passes == (2, 2) and "nested/" in report["notes"][0]


@pytest.mark.parametrize("file", ["untracked", "kept/value"])
def test_a_tree_past_the_limit_is_refused_at_once(project, file):
    project.history(BASE)
    subprocess.run(["truncate", "-s", "5G", project.root / file], check=True)
    assert "4 GiB" in project.refusal("sweep", "--", "true")


def test_a_sha256_repository_is_refused(project, tmp_path):
    project.git("init", "-q", "--object-format=sha256", tmp_path / "new")
    assert "sha256" in project.at(tmp_path / "new").refusal("sweep")
