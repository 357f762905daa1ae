"""What a coordinator offers to monitoring, and the dashboard's server."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import BREAK, LIB, PASSES, eventually, lines_in, needs
from web_support import ask, fetch, local_dashboard, secret_of, serve_with_dashboard

QUESTIONS = ["api/sweeps", "api/report?id=x", "api/series?sweep=x&test=y", "api/progress?id=x",
             "api/fleet", "api/projects", "api/ranking?project=x", "api/timeline?project=x&test=y",
             "api/schedules", "metrics"]


def sweeps(url, secret):
    return ask(url, secret, "sweeps", limit=10)["sweeps"]


@pytest.fixture
def url(fleet):
    fleet.crash()
    return serve_with_dashboard(fleet)


def test_no_data_without_a_token_that_may_view(project, fleet, url):
    project.history(PASSES)
    sweep = fleet.submit("--project", "shop")
    agent = secret_of(fleet.token("agent"))
    for question in QUESTIONS:
        statuses = [fetch(url + question, it)[0] for it in (None, "", "A" * 32, "caf\xe9", agent)]
        assert statuses == [401, 401, 401, 401, 403], question
    status, page = fetch(url)
    assert status == 200 and sweep not in page

    viewer = secret_of(fleet.token("view", "--name", "viewer"))
    assert [it["id"] for it in sweeps(url, viewer)] == [sweep]
    assert "waiting for an agent" in ask(url, viewer, "progress", id=sweep)["activity"]
    project.run("token", "revoke", "--data", fleet.data, "viewer")
    status, text = fetch(url + "api/sweeps", viewer)
    assert status == 401 and "revoked" in text

    other = secret_of(fleet.token("view", "--project", "other"))
    assert sweeps(url, other) == ask(url, other, "fleet")["queue"] == []
    for question in (f"report?id={sweep}", f"progress?id={sweep}", f"series?sweep={sweep}&test=x"):
        assert fetch(f"{url}api/{question}", other)[0] == 404


def test_it_is_read_only_and_survives_bad_requests(project, fleet, url):
    project.history(PASSES)
    sweep = fleet.submit()
    secret = secret_of(project.env["REPRISE_JOIN"])
    for method in ("POST", "PUT", "DELETE"):
        assert fetch(f"{url}api/report?id={sweep}", secret, method)[0] == 405
    for question, status in [(f"api/cancel?id={sweep}", 404), ("api/sweeps?limit=many", 400),
                             ("api/sweeps?limit=-1", 400), ("api/sweeps?%22=%5C", 400),
                             ("api/report?id=%FF%00%22", 404), ("identity.pem", 404)]:
        assert fetch(url + question, secret)[0] == status, question
    assert fetch(url, headers={"Range": "bytes=0-1,0-1"})[1].endswith("</html>\n")
    assert ask(url, secret, "report", id=sweep)["summary"]["state"] == "running"
    address = url.removeprefix("http://").rstrip("/")
    assert "port is in use" in project.refusal("dashboard", "--listen", address)
    assert "HOST:PORT" in project.refusal("dashboard", "--listen", "7412")
    assert "HOST:PORT" in project.refusal("coordinator", "--dashboard", "7412")


def test_the_local_dashboard_makes_its_own_token_and_follows_other_commands(project, tmp_path):
    project.history(PASSES)
    url, secret = local_dashboard(project)
    dashboard = project.started[-1]
    assert url.startswith("http://127.0.0.1:")
    for question in QUESTIONS:
        assert [fetch(url + question, it)[0] for it in (None, "A" * 32)] == [401, 401]
    assert ask(url, secret, "schedules") == {"schedules": []}
    assert "no fleet" in project.refusal("dashboard", "--fleet")

    go = tmp_path / "go"
    sweep = project.start("sweep", "--runs", 3, "--", "sh", "-c",
                          f"until [ -e '{go}' ]; do sleep 0.1; done")
    name = eventually(lambda: sweeps(url, secret))[0]["id"]
    eventually(lambda: ask(url, secret, "progress", id=name)["planned"] == 3)
    go.touch()
    project.finish(sweep)
    assert ask(url, secret, "progress", id=name) is None
    assert len(ask(url, secret, "series", sweep=name, test="")["points"]) == 6
    dashboard.send_signal(signal.SIGINT)
    assert dashboard.wait(20) == 0


def test_the_local_dashboard_shows_a_fleet_on_request(project, fleet):
    project.history(PASSES)
    sweep = fleet.submit()
    assert sweeps(*local_dashboard(project)) == []
    assert sweeps(*local_dashboard(project, "--fleet"))[0]["id"] == sweep


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("curl"), reason="needs root and curl")
def test_off_loopback_it_speaks_only_tls(project, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=own",
                    "-addext", "subjectAltName=IP:192.0.2.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    own_network = ["unshare", "--net", "sh", "-c",
                   'ip link set lo up && ip address add 192.0.2.1 dev lo && exec "$0" "$@"']
    for words, trust in [([], ["--insecure"]),
                         (["--certificate", certificate, "--key", key], ["--cacert", certificate])]:
        url, secret = local_dashboard(project, "--listen", "192.0.2.1:0", *words,
                                      prefix=own_network)
        curl = ["nsenter", "--net", "--target", str(project.started[-1].pid), "curl", "-si",
                "--max-time", "30", "--noproxy", "*", "--compressed", "--oauth2-bearer", secret]
        assert url.startswith("https://192.0.2.1:")
        reply = subprocess.run([*curl, *trust, url + "api/sweeps"], capture_output=True).stdout
        assert reply.endswith(b'{"sweeps":[]}') and b"Content-Encoding: gzip" in reply
        plain = subprocess.run([*curl, url.replace("https", "http")], capture_output=True)
        assert plain.returncode != 0 and plain.stdout == b""


@needs("prometheus_client")
def test_metrics_follow_the_work(project, fleet, url):
    from prometheus_client.parser import text_string_to_metric_families

    secret = secret_of(fleet.token("view"))

    def scrape():
        status, text = fetch(url + "metrics", secret)
        assert status == 200, text
        return {":".join([it.name.removeprefix("reprise_"), *it.labels.values()]): it.value
                for family in text_string_to_metric_families(text) for it in family.samples}

    project.history(PASSES)
    sweep = fleet.submit("--", "true")
    assert {"queue_sweeps:waiting": 1, "slots:free": 0, "runs_total": 0}.items() <= scrape().items()
    agent = fleet.agent("one")
    project.json("watch", sweep)
    now = scrape()
    assert {"queue_sweeps:waiting": 0, "agents:ready": 1, "runs_total": 4, "sweeps_ended_total": 1,
            "lost_leases_total": 0, "queue_wait_seconds_count": 1}.items() <= now.items()
    buckets = [value for name, value in now.items() if name.startswith("commit_seconds_bucket")]
    assert buckets == sorted(buckets) and buckets[-1] == now["commit_seconds_count"] > 0

    fleet.submit("--", "sh", "-c", f"touch '{fleet.shared}/began'; sleep 100")
    eventually((fleet.shared / "began").exists)
    assert {"slots:busy": 1, "queue_rounds": 2}.items() <= scrape().items()
    agent.kill()
    eventually(lambda: scrape()["lost_leases_total"] > 0)


@needs("grpc")
def test_the_standard_health_service_answers_without_a_token(fleet):
    import grpc

    pem = (fleet.data / "identity.pem").read_bytes()
    trust = grpc.ssl_channel_credentials(pem[:pem.index(b"-----BEGIN PRIVATE")])
    options = [("grpc.ssl_target_name_override", "reprise"), ("grpc.enable_http_proxy", 0)]
    with grpc.secure_channel(fleet.address, trust, options) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        assert check(b"", timeout=30) == b"\x08\x01"  # status: SERVING
        with pytest.raises(grpc.RpcError) as refusal:
            check(b"\x0a\x04none", timeout=30)  # service: "none"
        assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_logs_as_json(project, fleet):
    def records(event):
        return [it for it in map(json.loads, lines_in(fleet.log)) if it.get("event") == event]

    project.history(PASSES)
    fleet.crash()
    fleet.log.write_text("")
    fleet.spawn("coordinator", "--listen", fleet.address, "--data", fleet.data,
                "--log-format", "json")
    assert eventually(lambda: records("listening"))[0]["address"] == fleet.address
    name = 'a "café" {slots} \\'
    fleet.agent(name, "--log-format", "json")
    sweep = project.sweep("--", "true")["id"]
    (joined,) = records("agent_joined")
    assert (joined["agent"], joined["slots"], joined["level"]) == (name, 1, "info")
    assert name in joined["message"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", joined["time"])
    assert [(it["sweep"], it["state"]) for it in records("sweep_ended")] == [(sweep, "finished")]
    assert records("sweep_submitted")[0]["token"] == "laptop" and records("connected")
    refusal = project.refusal("coordinator", "--data", fleet.data, "--log-format", "json")
    assert "another coordinator" in json.loads(refusal)["message"]
    assert "text, json" in project.refusal("coordinator", "--log-format", "xml")


def test_html_holds_its_data_and_keeps_text_as_text(project):
    text = "</script><script>alert(1)</script><!-- @DATA@ @NONCE@"
    test = f"import lib\ndef test_it(): assert lib.N == 1, {text!r}"
    project.history({**LIB, "test_it.py": test}, BREAK)
    done = project.run("sweep", "--runs", 5, "--format", "html")
    assert done.returncode == 1 and "<script>alert" not in done.stdout
    data = json.loads(re.search(r'id="data">(.*?)</script>', done.stdout)[1])
    (row,) = data["report"]["tests"]
    assert row["verdict"] == "broken" and text in row["head"]["failure_kinds"][0]["text"]
    assert [(name, len(it["points"])) for name, it in data["series"]] == [(row["test"], 10)]
    assert "1 finding blocks" in re.search(r"<noscript>(.*)</noscript>", done.stdout, re.S)[1]


def test_a_gate_that_saves_a_baseline_also_plots_its_runs(project):
    project.commit(PASSES)
    page = project.run("gate", "--runs", 3, "--save", "kept", "--format", "html", "--", "true")
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.stdout)[1])
    assert [len(it["points"]) for _, it in data["series"]] == [3]
