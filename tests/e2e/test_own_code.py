"""Each arm runs its own code, however the project is installed."""

import os
import subprocess
import sys

import pytest
from support import lines_in

SHOP = {".gitignore": ".venv\n_version.py\nlocal_settings.py\n.env\n*.so",
        "src/shop/__init__.py": "PRICE = 1",
        "tests/test_it.py": """
            import os, subprocess, sys
            CHECK = "import shop; assert shop.PRICE == 1"
            def test_here(): exec(CHECK)
            def test_child(tmp_path): subprocess.check_call([sys.executable, "-c", CHECK], cwd="/")
            def test_no_variables(): subprocess.check_call([sys.executable, "-c", CHECK], env={})
            def test_isolated(): subprocess.check_call([sys.executable, "-I", "-c", CHECK])
            """}
# Of the same size, so that only a file's time tells its bytecode apart.
DEARER = {"src/shop/__init__.py": "PRICE = 2"}
HOOK = """
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.insert(0, Finder)
"""


def install(project, how):
    site = project.venv()
    if how == "path file":
        (site / "shop.pth").write_text(str(project.root / "src"))
    elif how == "hook":
        (site / "finder.py").write_text(HOOK.format(str(project.root / "src/shop/__init__.py")))
        (site / "shop.pth").write_text("import finder")
    elif how == "copy":
        (site / "shop").mkdir()
        (site / "shop/__init__.py").write_text("PRICE = 1")
    elif how == "variable":
        (project.root.parent / "link").symlink_to(project.root)
        project.env["PYTHONPATH"] = str(project.root.parent / "link/src")
    else:
        project.git("clone", "-q", "-b", "main", ".", "../other")
        project.env["PYTHONPATH"] = str(project.root.parent / "other/src")
    return site


@pytest.mark.parametrize("how", ["path file", "hook", "copy", "variable", "other clone"])
def test_an_install_stands_in_for_neither_tree(project, how):
    project.history(SHOP, DEARER)
    install(project, how)
    rows = project.sweep(runs=1).rows
    assert [(row["base"]["passes"], row["head"]["passes"]) for row in rows.values()] == [(1, 0)] * 4
    assert project.sweep("--", ".venv/bin/python", "-c", "import shop; exit(shop.PRICE - 1)"
                         ).passes == (2, 0)


def test_a_reused_worktree_runs_no_stale_bytecode(project):
    project.history(SHOP)
    for price, passes in [(1, 2), (2, 0), (1, 2)]:
        project.write({"src/shop/__init__.py": f"PRICE = {price}"})
        assert project.sweep("-k", "here", "--jobs", 1).passes == (2, passes)


def test_code_from_the_checkout_voids_the_sweep(project):
    project.history({**SHOP, "conftest.py": f"""
        import sys
        sys.path.insert(0, {str(project.root / "src")!r})
        """}, DEARER)
    assert "shop was imported from" in project.refusal("sweep", "-k", "here")


def test_a_module_that_head_deleted_does_not_come_from_the_installed_copy(project):
    project.history({"pyproject.toml": '[project]\nname = "The.Shop"', "till.py": "",
                     "test_it.py": "def test_it(): import till", ".gitignore": ".venv"},
                    {"till.py": None})
    site = project.venv()
    (site / "till.py").touch()
    (site / "the_shop-1.0.dist-info").mkdir()
    (site / "the_shop-1.0.dist-info/RECORD").write_text("till.py,,\n")
    assert "till was imported from" in project.refusal("sweep")


def test_a_sibling_project_of_a_monorepo_is_each_arms_own(project):
    project.history({"libs/core/pyproject.toml": '[project]\nname = "core"', ".gitignore": ".venv",
                     "libs/core/core/__init__.py": "N = 1",
                     "app/test_it.py": "import core\ndef test_it(): assert core.N == 1"},
                    {"libs/core/core/__init__.py": "N = 2"})
    site = project.venv()
    for folder in ("core", "core-1.0.dist-info"):
        (site / folder).mkdir()
    (site / "core/__init__.py").write_text("N = 1")
    report = project.sweep(cwd="app")
    assert (report.row["test"], report.passes) == ("app/test_it.py::test_it", (2, 0))


def test_ignored_modules_come_along_locally_and_only_versions_and_named_files_to_a_fleet(
        project, fleet):
    project.history({**SHOP, "look.sh": f"ls -A src/shop > {fleet.shared}/seen"})
    project.write({f"src/shop/{name}": "" for name in ("_version.py", "local_settings.py", ".env")})
    fleet.agent("one")

    def seen(*words):
        project.sweep(*words, "--", "sh", "look.sh", runs=1)
        return set(lines_in(fleet.shared / "seen")) - {"__init__.py"}

    assert seen("--local") == {"_version.py", "local_settings.py"}
    assert seen() == {"_version.py"}
    assert seen("--include", "src/shop/.env") == {"_version.py", ".env"}


def test_a_compiled_extension_serves_only_the_sources_that_it_was_built_from(project):
    build = "cc -shared -o price.so price.c"
    project.history({".gitignore": "*.so", "price.c": "int price(void) { return 1; }",
                     "test_it.py": """
                         import ctypes
                         def test_it(): assert ctypes.CDLL("./price.so").price() == 1
                         """})
    subprocess.run(build, shell=True, cwd=project.root, check=True)
    assert project.sweep().passes == (2, 2)

    os.utime(project.root / "price.so", (0, 0))
    assert "has changed since it was built" in project.refusal("sweep")
    project.write({"price.c": "int price(void) { return 2; }"})
    subprocess.run(build, shell=True, cwd=project.root, check=True)
    assert "--build" in project.refusal("sweep")
    assert project.sweep("--build", build).passes == (2, 0)


def test_an_installed_extension_is_not_borrowed(project):
    project.history({**SHOP, "src/shop/__init__.py": """
        try:
            from . import fast
        except ImportError:
            PRICE = 1
        """})
    (install(project, "copy") / "shop/fast.abi3.so").touch()
    assert "--build" in project.refusal("sweep", "-k", "here")


def test_a_script_that_a_test_starts_by_name_is_each_arms_own(project):
    project.history({**SHOP, "tests/test_it.py": """
        import os, subprocess, sys
        def test_it(): subprocess.check_call(["till"], env={"PATH": f"{sys.prefix}/bin"})
        """}, DEARER)
    install(project, "path file")
    script = project.root / ".venv/bin/till"
    script.write_text("#!/usr/bin/env python\nimport shop\nassert shop.PRICE == 1")
    script.chmod(0o755)
    assert project.sweep().passes == (2, 0)


def test_a_source_folder_that_is_not_installed_hides_no_dependency(project):
    project.history({"src/pluggy.py": "", "src/mine.py": "", "test_it.py": """
        import mine, pluggy
        def test_it(): assert pluggy.HookimplMarker
        """})
    assert project.sweep().passes == (2, 2)


def test_the_users_own_sitecustomize_still_runs(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 1")
    project.history(SHOP)
    assert project.sweep("--", sys.executable, "-c", "import sitecustomize; sitecustomize.MARK",
                         env={"PYTHONPATH": str(tmp_path)}).passes == (2, 2)
