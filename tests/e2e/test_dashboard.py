"""The pages, in headless Chromium, on real sweeps."""

import json
import re
import shutil
import time

import pytest

from support import Fleet, Project, eventually, needs
from web_support import Browser, local_dashboard, secret_of, serve_with_dashboard

pytestmark = [pytest.mark.slow, needs("selenium"),
              pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromedriver")]

TAB, ENTER = "\ue004", "\ue007"
MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
BROKEN = f"test_it.py::test_marked[{MARKUP}]"
SLOWER = "test_it.py::test_waits"
BASE = {"lib.py": "import time\nN = 1\ndef wait():\n    time.sleep(0.01)",
        "test_it.py": f"""
            import lib, pytest
            def test_calm(): pass
            def test_waits(): lib.wait()
            @pytest.mark.parametrize("text", [{MARKUP!r}])
            def test_marked(text):
                print(text)
                assert lib.N == 1, text
            """}
HEAD = {"lib.py": "import time\nN = 2\ndef wait():\n    time.sleep(0.01)\n    time.sleep(0.3)"}


def new_project(folder):
    project = Project(folder / "shop", folder / "home")
    project.root.mkdir()
    project.git("init", "-q", "-b", "main")
    del project.env["REPRISE_ALL_TESTS"]
    project.history(BASE, HEAD)
    return project


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A project with one checked change, and its dashboard."""
    project = new_project(tmp_path_factory.mktemp("site"))
    try:
        project.report = project.json("check", "--runs", 6, "--head", "HEAD")
        project.url, project.secret = local_dashboard(project)
        yield project
    finally:
        project.stop()


@pytest.fixture(scope="module")
def chromium(site):
    browser = Browser()
    try:
        browser.open(f"{site.url}#token={site.secret}", "Sweeps")
        yield browser
    finally:
        browser.close()


@pytest.fixture
def browser(chromium):
    chromium.screen()
    yield chromium
    assert chromium.errors() == []
    assert chromium.run("return window.ran ?? document.images.length") == 0


def open_sweep(browser, site, name, awaiting):
    browser.open(f"{site.url}#/sweep?id={name}", awaiting)


def test_a_sweep_leads_with_what_blocks_and_shows_the_evidence(browser, site):
    browser.open(f"{site.url}#token={site.secret}", "2 blocking")
    assert site.secret not in browser.driver.current_url
    browser.find(f"a[href$='{site.report['id']}']").click()
    browser.see("2 findings block")
    assert browser.texts("h2")[0] == "Blocking findings 2"
    assert browser.texts(".test .name") == [BROKEN, SLOWER, "test_it.py::test_calm"]

    broken = browser.plotted("test_marked")
    assert {name: len(it) for name, it in broken.items()} == {"base": 6, "head failed": 6}
    slower = browser.plotted("test_waits")
    assert min(slower["head"]) == pytest.approx(site.report.rows[SLOWER]["head"]["min_seconds"],
                                                abs=1e-6)
    assert browser.texts(".labelled-rate")[:2] == ["base100% 6/661% to 100%", "head0% 0/60% to 39%"]
    assert f"AssertionError: {MARKUP}" in browser.texts(".failure .output")[0]
    assert "lib.py:5" in browser.texts(".suspects")[-1] and "picked: " in browser.text
    assert "Lines that may hide a flaky test" in browser.texts("h2")
    failing, passing = browser.texts(".details .command code")
    assert failing == site.report.rows[BROKEN]["head"]["failure_kinds"][0]["rerun"]
    assert site.run(*passing.split()[1:]).returncode == 0


def test_history_ranks_tests_and_plots_one(browser, site):
    browser.open(site.url + "#/history", "flakiest")
    assert browser.texts("td .name") == [BROKEN]
    browser.find("td a").click()
    browser.see("Results, newest first")
    assert browser.texts("h1") == [BROKEN]
    assert browser.plotted("Pass rate")["commits"] == [1, 0]
    assert site.git("rev-parse", "HEAD")[:7] in browser.texts(".first-bad")[0]
    browser.driver.back()
    browser.find("input[type=search]").send_keys("calm")
    eventually(lambda: browser.texts("td .name") == ["test_it.py::test_calm"])


def test_a_gate_shows_how_its_fingerprints_differ(browser, site, tmp_path):
    mark = tmp_path / "mark"
    site.json("gate", "--runs", 4, "--jobs", 1, "--", "sh", "-c",
              f"echo same; [ -e '{mark}' ] || echo '{MARKUP}'; touch '{mark}'")
    open_sweep(browser, site, site.json("list")["sweeps"][0]["id"], "The runs differ")
    assert browser.texts(".group .badge") == ["3 runs", "1 run"]
    assert f"+{MARKUP}\n" in browser.texts(".output .added")


def test_a_bisection_and_an_explanation(browser, site):
    site.commit({"README": "later"})
    found = site.json("bisect", BROKEN, "--good", "main", "--bad", "HEAD")
    open_sweep(browser, site, found["id"], f"The culprit is {found['culprit'][:7]}")
    assert any("culprit" in row and found["culprit"][:7] in row for row in browser.texts("tr"))
    site.write({"test_hash.py": "def test_it(): assert hash('a') % 2"})
    explained = site.json("explain", "test_hash.py::test_it")
    open_sweep(browser, site, explained["id"], "1 cause found")
    assert browser.texts("h3 .badge") == ["hash-seed"]
    assert browser.texts(".command code") == [explained["causes"][0]["reproduce"]]


def test_calibration_curves(browser, site):
    browser.open(site.url + "#/calibration", "No calibration yet")
    (work,) = site.json("calibrate", "--runs", 40, "--", "sleep", "0.01")["calibration"]["works"]
    browser.open(site.url + "#/calibration", "False alarms")
    median = next(it for it in work["statistics"] if it["name"] == "median")
    assert browser.plotted("False alarms")["median"] == [
        it["false_alarms"]["count"] / it["false_alarms"]["comparisons"] for it in median["scores"]]


def test_a_fleet_signs_in_and_shows_live_progress(browser, tmp_path):
    project = new_project(tmp_path)
    fleet = Fleet(tmp_path / "fleet", project)
    try:
        url = serve_with_dashboard(fleet)
        project.env["REPRISE_JOIN"] = fleet.token("submit")
        sweep = fleet.submit("--", "sh", "-c",
                             f"until [ -e '{fleet.shared}/go' ]; do sleep 0.1; done")
        browser.open(url + "#/fleet", "Sign in")
        assert sweep not in browser.text
        browser.press(secret_of(fleet.token("agent")), ENTER)
        browser.see("needs a token with the role view")
        browser.press(fleet.token("view", "--name", "viewer"), ENTER)
        browser.see("waiting for an agent")
        fleet.spawn("agent", "--data", tmp_path / "agent", "--name", MARKUP, "--slots", 1,
                    "--allow-write", fleet.shared, env={"REPRISE_JOIN": fleet.token("agent")})
        browser.see("1 of 1")
        assert MARKUP in browser.texts("td .title")

        browser.open(url, "0 of 2 rounds")
        browser.open(f"{url}#/sweep?id={sweep}", "Still running")
        (fleet.shared / "go").touch()
        browser.see("Nothing blocks")

        browser.open(url, "clean")
        fleet.crash()
        browser.see("does not answer")
        fleet.serve("--dashboard", url.removeprefix("http://").rstrip("/"))
        eventually(lambda: "does not answer" not in browser.text)
        project.run("token", "revoke", "--data", fleet.data, "viewer")
        browser.see("it was revoked")
        assert sweep not in browser.text
    finally:
        project.stop()


def test_a_schedule_shows_its_nights_and_findings(browser, tmp_path):
    project = new_project(tmp_path)
    fleet = Fleet(tmp_path / "fleet", project)
    try:
        url = serve_with_dashboard(fleet)
        browser.open(f"{url}#token={secret_of(fleet.token('view'))}", "No sweeps yet")
        browser.open(url + "#/schedules", "No schedules")
        fleet.agent("one")
        owner = ("--data", fleet.data)
        project.json("schedule add", "n", "gate", "--cron", "0 0 29 2 *", "--runs", 2, *owner,
                     "--repository", project.root, "--", "sh", "-c", f"echo '{MARKUP}'; false")
        browser.see("no night yet")
        browser.find("a.title").click()
        project.json("schedule run", "n", *owner)
        browser.see("1 change")
        assert MARKUP in browser.texts("td .name")[0]
        assert browser.texts(".change .badge") == ["broken"]
        browser.find(".change a").click()
        browser.see("1 finding blocks")
    finally:
        project.stop()


def test_the_hits_of_a_scan_make_a_page(browser, site, tmp_path):
    site.run("scan", "--format", f"html={tmp_path}/scan.html")
    browser.open((tmp_path / "scan.html").as_uri(), "lib.py:5")
    assert browser.texts("h1") == ["Scan"] and "Invalid Date" not in browser.text


def test_the_keyboard_reaches_and_opens_a_test(browser, site):
    open_sweep(browser, site, site.report["id"], "2 findings block")
    browser.press(TAB, ENTER)
    assert browser.run("return document.activeElement.tagName") == "MAIN"
    for _ in range(30):
        browser.press(TAB)
        if browser.run("return document.activeElement.dataset.key") == "test_it.py::test_calm":
            break
    browser.press(ENTER)
    assert len(browser.plotted("test_calm")["head"]) == 6


def test_themes_and_a_narrow_screen(browser, site):
    def is_dark():
        colour = browser.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    browser.screen(width=360, scheme="dark")
    for page, awaiting in [("", "2 blocking"), ("history", "flakiest"), ("fleet", "Queue"),
                           ("schedules", "No schedules"),
                           (f"sweep?id={site.report['id']}", "log scale")]:
        browser.open(f"{site.url}#/{page}", awaiting)
        assert browser.run("return document.documentElement.scrollWidth") <= 360, page
    assert is_dark()
    browser.find("[data-key=theme]").click()
    browser.driver.refresh()
    assert not is_dark()
    browser.find("[data-key=theme]").click()
    open_sweep(browser, site, "%3Cimg%20src=x%3E", "there is no sweep <img src=x>")


def test_the_html_file_works_offline(browser, site, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(site.run("show", site.report["id"], "--format", "html").stdout)
    browser.open(file.as_uri(), "2 findings block")
    assert browser.texts(".test .name")[0] == BROKEN
    assert len(browser.plotted("test_waits")["base"]) == 6
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    assert browser.texts("a[href]") == []


def test_ten_thousand_tests_stay_quick(browser, site, tmp_path):
    """The rows are copies of a real one, as so many real ones take minutes to make."""
    page = site.run("show", site.report["id"], "--format", "html").stdout
    text = re.search(r'id="data">(.*?)</script>', page)[1]
    data = json.loads(text)
    calm = next(row for row in data["report"]["tests"] if row["verdict"] == "ok")
    data["report"]["tests"] += [{**calm, "test": f"many.py::test_{n}"} for n in range(10_000)]
    file = tmp_path / "large.html"
    file.write_text(page.replace(text, json.dumps(data).replace("<", "\\u003c")))
    began = time.monotonic()
    browser.open(file.as_uri(), "Other tests 10,001")
    print(f"10,000 tests: shown after {time.monotonic() - began:.2f} s")
    assert browser.run("return document.querySelectorAll('*').length") < 2_000
    browser.find("button.more").click()
    assert len(browser.texts(".test")) == 2 + 100
    browser.press("/", "test_9999")
    assert browser.texts(".test .name")[2:] == ["many.py::test_9999"]
    browser.press(TAB, TAB, ENTER)
    browser.see("does not hold this test's single runs")
