"""`reprise scan` on real repositories."""

import json
import shlex
import sys

import pytest

# For each file and rule, lines that are each one hit.
ADDED = {
    "app/net.py": {
        "sleep": ["time.sleep(DELAY)", "await asyncio.sleep(0.5)", "STARTUP_DELAY = 3"],
        "retry": ["Session(max_retries=5)", "stop = stop_after_attempt(5)", "@flaky(max_runs=3)",
                  "@backoff.on_exception(backoff.expo, OSError)", "for attempt in range(3):",
                  "options = {'retries': 3}", "@pytest.mark.flaky(reruns=2)"],
        "timeout": ["wait(timeout=DEADLINE)", "t.join(10)", "@pytest.mark.timeout(60)",
                    "sock.settimeout(limit)", "def get(timeout: float = 2.5): pass",
                    "await asyncio.wait_for(job(), 5)", "wait(timeout=remaining)"],
        "poll": ["wait_until(ready)", "POLL_INTERVAL = 2"],
        "skip": ["pytest.skip('later')", "self.skipTest('later')", "@pytest.mark.xfail",
                 "@unittest.skipIf(CI, 'later')", "pytest.param(1, marks=pytest.mark.skip)"],
        None: ["self.timeout = timeout", "get(url, timeout=timeout)", "timeout = None",
               "raise TimeoutError('retry in 5')", "def sleep(self, seconds):", "retries = 0",
               "log('time.sleep(1) was here')", "skip_blank = True", "', '.join(names)",
               "from time import sleep", "entries = 5", "if should_retry(error): pass",
               "timeout = timeout_ms / 1000", "for job in retry_queue:"],
    },
    "web/a.test.ts": {
        "sleep": ["setTimeout(done, 500);", "await new Promise((r) => setTimeout(r, 50));",
                  "await page.waitForTimeout(100);", "cy.wait(200);", "await helpers.delay(5);"],
        "retry": ["jest.retryTimes(3);", "this.retries(2);", "test('a', { retry: 2 }, f);"],
        "timeout": ["jest.setTimeout(30000);", "this.timeout(5000);", "get({ timeout: 100 });",
                    "const timeoutMs = given ?? 500;"],
        "poll": ["await waitFor(() => ready());", "await expect.poll(f).toBe(1);"],
        "skip": ["it.skip('a', f);", "xit('a', f);", "describe.only('a', f);"],
        None: ["clearTimeout(timer);", "let timeout: number;", "rows.skip(3);", "model.fit(x);"],
    },
    "pump_test.go": {
        "sleep": ["time.Sleep(time.Second)", "<-time.After(pause)"],
        "retry": ["retry.Do(f)", "for attempt := 0; attempt < 3; attempt++ {"],
        "timeout": ["ctx, stop := context.WithTimeout(ctx, limit)", "c := Client{Timeout: 5 * s}",
                    "case <-time.After(time.Second):"],
        "poll": ["require.Eventually(t, ready, time.Second, tick)"],
        "skip": ["t.Skip(`later`)"],
        None: ["func wait(timeout time.Duration) {", "return ErrTimeout", "reader.Skip(4)",
               "cache.Set(key, time.Minute)", "for _, job := range wantRetry {"],
    },
    "src/lib.rs": {
        "sleep": ["thread::sleep(Duration::from_millis(5));"],
        "retry": ["const MAX_RETRIES: u32 = 5;"],
        "timeout": ["time::timeout(limit, job).await;", "rx.recv_timeout(limit);"],
        "skip": ["#[ignore]", "#[cfg_attr(miri, ignore)]"],
        None: ["items.iter().skip(1);", "future.poll(cx);", "pub timeout: Duration,"],
    },
    "src/test/java/PumpTest.java": {
        "sleep": ["Thread.sleep(100);", "TimeUnit.SECONDS.sleep(1);"],
        "retry": ["@RetryingTest(3)"],
        "timeout": ["@Test(timeout = 500)", "@Timeout(5)", "latch.await(5, TimeUnit.SECONDS);"],
        "poll": ["await().until(ready);"],
        "skip": ["@Disabled", "assumeTrue(fast);"],
        None: ["queue.poll();", "void run() throws TimeoutException {"],
    },
    "src/pump.cc": {
        "sleep": ["std::this_thread::sleep_for(10ms);", "usleep(100);", "absl::SleepFor(pause);"],
        "retry": ["constexpr int kMaxRetries = 3;"],
        "timeout": ["#define READ_TIMEOUT 30", "ready.wait_for(lock, 5s);",
                    "queue.pop(std::chrono::seconds(1));", 'put(SEND_TIMEOUT_MS, "500");'],
        "skip": ["GTEST_SKIP();", "TEST(Pump, DISABLED_Fills) {"],
        None: ["void sleep_ms(int ms);", "errno = ETIMEDOUT;"],
    },
    "pytest.ini": {"retry": ["addopts = --reruns 3"], "timeout": ["timeout = 60"],
                   None: ["# reruns = 3"]},
    ".config/nextest.toml": {"retry": ["retries = 2"]},
    "pom.xml": {"retry": ["<rerunFailingTestsCount>2</rerunFailingTestsCount>"]},
    "cypress.json": {"retry": ['{"retries": {"runMode": 2}}']},
    "package.json": {"retry": ['"test": "mocha --retries 2"']},
    ".github/workflows/ci.yml": {"retry": ["run: ctest --repeat until-pass:3"],
                                 "sleep": ["run: sleep 5"], "timeout": ["timeout-minutes: 30"]},
    "README.md": {None: ["We retry, with time.sleep(1)."]},
}


def hits(project, *words, **options):
    report = project.json("scan", *words, **options)
    found = [(h["file"], h["line"], h["rule"], h["class"])
             for h in report["hits"] if h["class"] != "benign"]
    assert report.status == bool(found)
    return found


def state(project):
    return {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}


@pytest.mark.parametrize("file", ADDED)
def test_the_rules(project, file):
    lines = [(line, rule) for rule, some in ADDED[file].items() for line in some]
    project.history({}, {file: "\n".join(line for line, _ in lines)})
    found = hits(project)
    assert [(lines[n - 1][0], rule) for _, n, rule, _ in found] == [it for it in lines if it[1]]
    usual = "product" if file in ("app/net.py", "src/lib.rs", "src/pump.cc") else "test-only"
    for _, _, rule, kind in found:
        assert kind == ("oracle-removed" if rule == "skip" else usual)


def test_head_is_the_work_tree_and_nothing_is_written(project):
    project.history({"a.py": "sleep(1)", "old.py": "sleep(7)", ".gitignore": "out/"},
                    {"b.py": "sleep(2)"})
    project.write({"a.py": "sleep(3)", "sub/é \"c\"\n.py": "sleep(4)", "out/d.py": "sleep(5)",
                   "env/pyvenv.cfg": "", "env/e.py": "sleep(6)",
                   "old.py": None, "new.py": "sleep(7)"})
    (project.root / "link.py").symlink_to("out/d.py")
    before = state(project)
    assert [hit[0] for hit in hits(project, cwd="sub")] == ["a.py", "b.py", "sub/é \"c\"\n.py"]
    assert [hit[0] for hit in hits(project, "--head", "HEAD")] == ["b.py"]
    assert state(project) == before


def test_the_change_starts_at_the_merge_base(project):
    project.history({"test_a.py": "assert a"}, {"b.py": "x = 1"})
    project.git("checkout", "-q", "main")
    project.commit({"test_a.py": "assert a\nassert b"})
    assert hits(project, "--head", "feature") == []
    assert "nowhere" in project.refusal("scan", "--base", "nowhere")


def test_encodings_and_diff_settings_change_nothing(project):
    code = "# café\r\nsleep(1)\r\n"
    encodings = ["latin-1", "utf-16", "utf-8-sig"]
    project.history({".gitattributes": "*.py -diff"},
                    {**{f"{it}.py": code.encode(it) for it in encodings},
                     "binary.py": bytes(range(256)) + b"\nsleep(1)\n"})
    for setting in ["diff.noprefix=true", "diff.external=false", "color.ui=always",
                    "diff.relative=true", "diff.renames=copies", "diff.orderFile=missing"]:
        project.git("config", *setting.split("="))
    expected = [(f"{it}.py", 2, "sleep", "product") for it in encodings]
    assert hits(project) == hits(project, "--head", "HEAD") == expected


def test_a_partial_clone_is_read_and_not_written(project, tmp_path):
    project.history({"a.py": "sleep(1)"}, {"a.py": "sleep(2)"})
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), tmp_path / "clone")
    clone = project.at(tmp_path / "clone")
    before = state(clone)
    (hit,) = clone.json("scan", "--base", "origin/main")["hits"]
    assert (hit["old_value"], hit["new_value"]) == ("1", "2")
    assert state(clone) == before


def test_the_text_shows_values_and_stays_text(project):
    project.history({"a.py": "sleep(1)"}, {"a.py": "sleep(5)  # \x1b[2J\n# no retry here"})
    text = project.run("scan").stdout
    assert "a.py:1  1 -> 5" in text and "1 hit to review, and 1 benign" in text
    assert "\x1b" not in text and "no retry here" not in text
    assert "no retry here" in project.run("scan", "--benign").stdout


def test_users_extend_the_rules(project):
    project.history({"reprise.toml": r"""
        [[scan_rules]]
        rule = "settle"
        pattern = 'settle\((\d+)'

        [[scan_rules]]
        rule = "assertion"
        pattern = '^Then '
        files = '\.feature$'
        on = "removed"

        [[scan_rules]]
        rule = "sleep"
        pattern = 'clock\.sleep\('
        class = "benign"
        """, "a.feature": "When a\nThen b"},
                    {"a.py": "settle(3)\nclock.sleep(1)\n# settle(4)", "a.feature": "When a"})
    assert hits(project) == [("a.feature", 2, "assertion", "oracle-removed"),
                             ("a.py", 1, "settle", "product")]


@pytest.mark.parametrize("line, cause", [
    ("pattern = '('", "RE2"), ("patern = 'a'", "'patern' is not one of"),
    ('pattern = "\\bwait"', "single quotes"), ("languages = ['cobol']", "cobol"),
    ("class = 'bad'", "test-only"), ("pattern = ''", "empty"), ("words = 'a'", "no pattern")])
def test_a_bad_rule_is_refused_with_its_line(project, line, cause):
    project.history({"reprise.toml": f"[[scan_rules]]\n{line}\nrule = 'x'"})
    message = project.refusal("scan")
    assert cause in message and "line " in message


def test_a_classifier_labels_hits_and_lifts_no_block(project):
    project.history({"label.py": """
        import json, sys
        report = json.load(sys.stdin)
        for hit in report["hits"]:
            hit.update({"label": "fine", "reason": "saw " + hit["text"], "class": "benign"})
        json.dump(report, sys.stdout)
        """}, {"a.py": "sleep(1)"})
    report = project.json("scan", "--classifier", shlex.join([sys.executable, "label.py"]))
    (hit,) = report["hits"]
    assert (hit["label"], hit["reason"], hit["class"]) == ("fine", "saw sleep(1)", "product")
    assert report.status == 1


@pytest.mark.parametrize("command, seconds, cause", [
    ("echo no key >&2; exit 3", 60, "no key"), ("echo fine", 60, "not JSON"),
    ("""echo '{"hits": []}'""", 60, "answered for 0"), ("sleep 60", 0.2, "did not end")])
def test_a_failing_classifier_loses_no_hit(project, command, seconds, cause):
    project.history({}, {"a.py": "sleep(1)"})
    done = project.run("scan", "--format", "json", "--classifier", command,
                       "--classifier-timeout", seconds)
    assert (done.returncode, len(json.loads(done.stdout)["hits"])) == (1, 1)
    assert cause in done.stderr
