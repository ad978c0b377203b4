"""A real Kubernetes of one node, with the pods on a network that only `Cluster.door` leads into. Needs cgroup v1."""

import json
import os
import secrets
import socketserver
import ssl
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support import lab
from tests.support.processes import program, running, wait_until

NAMESPACE, NODE_NAME, NODE_ADDRESS = "ari", "one", "10.200.0.1"
PAUSE_IMAGE = "local/pause"


def save_images(docker, path, *names):
    """For `Cluster.load`, with the image that every pod needs."""
    docker.build(PAUSE_IMAGE, f'FROM {lab.BASE_IMAGE}\nENTRYPOINT ["sleep", "infinity"]')
    docker.run("save", "-o", path, PAUSE_IMAGE, *names, check=True)
    return path


class Cluster:
    def __init__(self, folder, pid, programs, stack):
        self.account_folder = folder
        """`token`, `ca.crt` and `namespace`, as in a pod."""
        self.pid, self.programs, self._stack = pid, programs, stack
        self.url = f"https://127.0.0.1:{self.door(NODE_ADDRESS, 6443)}"
        _write_kubeconfig(folder / "outside.json", self.url)
        headers = {"Authorization": f"Bearer {(folder / 'token').read_text()}"}
        trust = ssl.create_default_context(cafile=folder / "ca.crt")
        self.http = stack.enter_context(
            httpx.Client(base_url=self.url, verify=trust, headers=headers, timeout=120, trust_env=False)
        )

    def kubectl(self, *words, **options):
        command = [self.programs / "kubectl", "--kubeconfig", self.account_folder / "outside.json", *words]
        command[1:1] = ["--cache-dir", self.account_folder / "kubectl"]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def must(self, *words, **options):
        done = self.kubectl(*words, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def apply(self, kind, name, api="v1", **fields):
        manifest = {"apiVersion": api, "kind": kind, "metadata": {"name": name}} | fields
        self.must("apply", "-f-", input=json.dumps(manifest))

    def items(self, kind, **query):
        return self.http.get(f"/api/v1/namespaces/{NAMESPACE}/{kind}", params=query).raise_for_status().json()["items"]

    def on_its_network(self, *words):
        return [program("nsenter"), "-t", str(self.pid), "-n", *map(str, words)]

    def load(self, images):
        importing = [program("ctr"), "-n", "k8s.io", "images", "import", images]
        subprocess.run(self.on_its_network("-U", "-m", "-p", *importing), check=True, stdout=subprocess.DEVNULL)

    def volume(self, name, path, size="1Gi", mode="ReadWriteMany", **spec):
        """No provisioner runs."""
        spec |= {"capacity": {"storage": size}, "accessModes": [mode], "hostPath": {"path": str(path)}}
        self.apply("PersistentVolume", name, spec=spec)

    def door(self, address, port, outer_port=0):
        """A port on this machine's loopback that leads to one in the cluster, as an ingress controller's would."""
        relay = self.on_its_network(program("busybox"), "nc", address, port)

        def connect(connection, *_):
            subprocess.run(relay, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL)

        server = socketserver.ThreadingTCPServer(("127.0.0.1", outer_port), connect, bind_and_activate=False)
        server.daemon_threads = server.allow_reuse_address = True  # `free_port` keeps its port bound
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self._stack.callback(server.server_close)
        self._stack.callback(server.shutdown)
        return server.server_address[1]


@contextmanager
def one_node():
    """`NAMESPACE` is there, and enforces the `restricted` pod security standard. Nothing enforces NetworkPolicies."""
    programs = lab.conda_programs("node", *(f"kubernetes-{part}=1.34" for part in ("server", "node", "client")), "etcd")
    path = f"{programs}:{lab.conda_programs('coredns', 'coredns')}:/usr/sbin:/usr/bin"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="node")))
        env = {"PATH": path, "HOME": str(folder), "NODE": NODE_ADDRESS, "TOKEN": _write_account(folder)}
        cluster = Cluster(folder, stack.enter_context(_namespaces(folder, env)), programs, stack)
        ready = ("wait", f"node/{NODE_NAME}", "--for=create", "--for=condition=Ready", "--timeout=60s")
        wait_until(lambda: (folder / "logs/kubelet").exists(), "the API server", 300)
        wait_until(lambda: cluster.kubectl(*ready).returncode == 0, "the node", 300, pause=1)
        cluster.must("apply", "-f", Path(__file__).parents[2] / "k8s/overlays/lab/namespace.yaml")
        wait_until(lambda: cluster.items("serviceaccounts"), "the controllers")
        yield cluster


def _write_account(folder):
    """One certificate is the API server's, the pods' authority and the kubelet's client."""
    names = f"subjectAltName=IP:127.0.0.1,IP:{NODE_ADDRESS},DNS:kubernetes.default.svc"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=lab", "-addext", names]
    request += ["-keyout", "ca.key", "-out", "ca.crt"]
    subprocess.run([program("openssl"), *request], cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(token := secrets.token_hex(16))
    (folder / "namespace").write_text(NAMESPACE)
    _write_kubeconfig(folder / "inside.json", f"https://{NODE_ADDRESS}:6443")
    return token


def _write_kubeconfig(path, url):
    server = {"server": url, "certificate-authority": str(path.with_name("ca.crt"))}
    config = {
        "clusters": [{"name": "lab", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": path.with_name("token").read_text()}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin", "namespace": NAMESPACE}}],
        "current-context": "lab",
    }
    path.write_text(json.dumps(config))


@contextmanager
def _namespaces(folder, env):
    """Yields their process 1, whose end takes every other process and mount with it."""
    others = "--net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc"
    script = Path(__file__).with_name("node.sh")
    command = ["unshare", "--user", "sh", "-c", f'read go; exec unshare {others} bash "$0" </dev/null', script]
    with _cgroups(folder.name) as groups, running(command, stdin=subprocess.PIPE, cwd=folder, env=env) as holder:
        process = Path(f"/proc/{holder.pid}")
        wait_until(lambda: (process / "ns/user").readlink() != Path("/proc/self/ns/user").readlink(), "a namespace")
        for group in groups:
            (group / "cgroup.procs").write_text(str(holder.pid))
        for ids in ("uid_map", "gid_map"):
            (process / ids).write_text("0 0 65536")
        holder.stdin.close()
        yield wait_until(psutil.Process(holder.pid).children, "the node's first process")[0].pid


@contextmanager
def _cgroups(name):
    """Below this process's own, so that its limits still hold."""
    own = (line.split(":") for line in Path("/proc/self/cgroup").read_text().split())
    groups = [Path(f"/sys/fs/cgroup/{kind.removeprefix('name=')}{path}", name) for _, kind, path in own if kind]
    assert groups, "the test cluster needs cgroup v1"
    for group in groups:
        group.mkdir()
        for inherited in ("cpuset.cpus", "cpuset.mems"):
            if (group / inherited).exists():
                (group / inherited).write_text((group.parent / inherited).read_text())

    def removed():
        for folder, _, _ in (found for group in groups for found in os.walk(group, topdown=False)):
            with suppress(OSError):  # its processes are still ending
                os.rmdir(folder)
        return not any(group.exists() for group in groups)

    try:
        yield groups
    finally:
        wait_until(removed, "the node's processes to end")
