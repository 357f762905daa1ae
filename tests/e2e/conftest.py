import pytest

pytest.register_assert_rewrite("support")

from support import Fleet, Project  # noqa: E402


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
