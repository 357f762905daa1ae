import pytest

pytest.register_assert_rewrite("support")

from support import Fleet, Project  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a tool")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and report.when == "setup" and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "the café", tmp_path / "home")
    made.root.mkdir()
    made.git("init", "-q", "-b", "main")
    yield made
    made.stop()


@pytest.fixture
def fleet(tmp_path, project):
    made = Fleet(tmp_path / "fleet", project)
    try:
        made.serve()
        project.env["REPRISE_JOIN"] = made.token("submit", "--name", "laptop")
        yield made
    finally:
        made.stop()
