"""`fleet up --kubernetes`, against a real API server. It has no node, so no pod starts."""

import base64
import json
import subprocess
from contextlib import ExitStack

import pytest
from peers import TOOLS, agent_names, listens, private_network, secret_of, server, tool
from support import eventually

pytestmark = pytest.mark.slow

UP = ("fleet", "up", "--kubernetes", "--image", "example.org/reprise:1")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Gives the environment of kubectl."""
    folder = tmp_path_factory.mktemp("kubernetes")
    tool("openssl", "genrsa", "-out", folder / "key", 2048)
    (folder / "tokens").write_text("admin,admin,1,system:masters\nguest,guest,2\n")
    names = ("admin", "guest")
    (folder / "config").write_text(json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "admin",
        "clusters": [{"name": "test", "cluster": {
            "server": "https://127.0.0.1:16443",
            "certificate-authority": str(folder / "apiserver.crt")}}],
        "users": [{"name": name, "user": {"token": name}} for name in names],
        "contexts": [{"name": name, "context": {"cluster": "test", "user": name}}
                     for name in names]}))
    env = {"PATH": f"{TOOLS}:/usr/bin:/bin", "HOME": str(folder),
           "KUBECONFIG": str(folder / "config")}
    etcd = "http://127.0.0.1:23790"
    with ExitStack() as stack:
        def start(*words):
            stack.enter_context(server(folder / "log", *words, env=env, cwd=folder))

        stack.enter_context(private_network())
        start("etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd)
        start("kube-apiserver", "--etcd-servers", etcd, "--bind-address=127.0.0.1",
              "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
              "--secure-port=16443", "--cert-dir=.", "--token-auth-file=tokens",
              "--authorization-mode=RBAC", "--service-account-key-file=key",
              "--service-account-signing-key-file=key", "--service-account-issuer=test",
              "--service-cluster-ip-range=10.0.0.0/24")
        eventually(lambda: listens(16443) and subprocess.run(
            ["kubectl", "get", "--raw=/readyz"], env=env, capture_output=True).returncode == 0, 180)
        tool("kubectl", "create", "namespace", "ci", env=env)
        tool("kubectl", "label", "namespace", "ci", "pod-security.kubernetes.io/warn=restricted",
             env=env)
        yield env


@pytest.fixture(autouse=True)
def stored(cluster, project):
    """Gives the objects of some kinds in the namespace ci."""
    project.env.update(cluster)
    return lambda kinds: json.loads(
        tool("kubectl", "get", kinds, "--namespace=ci", "--output=json", env=cluster))["items"]


def test_the_stored_pod_would_join_and_down_removes_only_its_group(project, fleet, stored):
    join = fleet.token("agent")
    for words in (["--count", 3, "--slots", 2], ["--name", "no", "--leave-after", "10m"]):
        done = project.run(*UP, *words, "--", "--namespace", "ci", env={"REPRISE_JOIN": join})
        assert done.returncode == 0 and "PodSecurity" not in done.stderr, done.stderr
    deployment, job = stored("deployments,jobs")
    assert deployment["spec"]["replicas"] == 3
    assert "--leave-after=10m" in job["spec"]["template"]["spec"]["containers"][0]["args"]
    secrets = {secret["metadata"]["name"]: secret for secret in stored("secrets")}
    listed = json.dumps([deployment, job, [secret["metadata"] for secret in secrets.values()]])
    assert secret_of(join) not in listed and base64.b64encode(join.encode()).decode() not in listed

    # What the kubelet would start.
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    variables = {variable["name"]: variable for variable in container["env"]}
    source = variables["REPRISE_JOIN"]["valueFrom"]["secretKeyRef"]
    fleet.spawn(*container["command"][1:], *container["args"], env={
        "REPRISE_JOIN": base64.b64decode(secrets[source["name"]]["data"][source["key"]]).decode()})
    eventually(lambda: agent_names(fleet))
    assert fleet.status()["agents"][0]["slots"] == 2

    for name, left in (("reprise-agent", 2), ("no", 0)):
        done = project.run("fleet", "down", "--kubernetes", "--name", name, "--", "-n", "ci")
        assert done.returncode == 0 and len(stored("deployments,jobs,secrets")) == left


def test_a_dry_run_prints_a_manifest_that_keeps_flags_as_text(project, cluster):
    manifest = project.run(*UP, "--dry-run", "--allow-read", '/a: "b", #$(HOME) $COUNT\n').stdout
    taken = json.loads(tool("kubectl", "apply", "--dry-run=server", "--validate=strict",
                            "--output=json", "--filename=-", input=manifest, env=cluster))
    (container,) = taken["spec"]["template"]["spec"]["containers"]
    assert container["args"] == ['--allow-read=/a: "b", #$$(HOME) $$COUNT\n', "--slots=1"]


@pytest.mark.parametrize("words, message", [
    ("--context nowhere", '"nowhere" does not exist'),
    ("--context guest -n ci", "forbidden"),
    ("-n nowhere", 'namespaces "nowhere" not found')])
def test_a_refusal_gives_the_words_of_kubectl_and_leaves_nothing(project, fleet, stored, words,
                                                                 message):
    error = project.refusal(*UP, "--", *words.split(), env={"REPRISE_JOIN": fleet.token("agent")})
    assert message in error and words in error
    assert not stored("deployments,jobs,secrets")
