"""Real Docker, Apptainer and Kubernetes for tests marked `lab`. They need root. Downloads are cached."""

import fcntl
import json
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.processes import free_port, listening, program, running, wait_until

CACHE = Path.home() / ".cache" / "ari-lab"
BASE_IMAGE = "local/base:12"
"""Debian 12 with python3, made here so that no registry is needed."""
NAMESPACE = "ari"


def _cached(name, make, marker=""):
    path = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path / marker).exists():
            make(path)
    return path


def rootfs():
    def make(path):
        draft, packages = path.with_suffix(".part"), "--include=ca-certificates,python3-minimal,libpython3-stdlib"
        shutil.rmtree(draft, ignore_errors=True)
        subprocess.run([program("debootstrap"), "--variant=minbase", packages, "bookworm", draft], check=True)
        for download in (draft / "var/cache/apt/archives").glob("*.deb"):
            download.unlink()
        draft.rename(path)

    return _cached("rootfs", make)


def conda_programs(name, *packages):
    """The `bin` folder of these packages from conda-forge."""

    def make(path):
        subprocess.run([program("micromamba"), "create", "-qy", "-p", path, "-c", "conda-forge", *packages], check=True)
        (path / "ready").touch()

    return _cached(name, make, "ready") / "bin"


def apptainer_programs():
    return conda_programs("apptainer", "apptainer")


def base_sif():
    def make(path):
        draft, uncompressed = path.with_suffix(".part"), ["--mksquashfs-args", "-noI -noD -noF -noX"]
        env = os.environ | {"PATH": f"{apptainer_programs()}:{os.environ['PATH']}"}
        subprocess.run(["apptainer", "-q", "build", "--force", *uncompressed, draft, rootfs()], env=env, check=True)
        draft.rename(path)

    return _cached("base.sif", make)


@contextmanager
def _stopped_gently(command, log):
    with log.open("w") as file, running(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)


@dataclass
class Docker:
    url: str
    pid: int
    """Published ports exist only in this process's network namespace: `nsenter -t PID -n`."""

    def run(self, *words, **options):
        command = [program("docker"), "-H", self.url, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, **options)


@contextmanager
def docker_daemon():
    """A daemon of our own, in its own network namespace, that holds `BASE_IMAGE`."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dockerd")))  # a socket's path is short
        url = f"unix://{folder}/docker.sock"
        prepare = 'mount -t tmpfs t /run; mount -t tmpfs t /etc/docker; ip link set lo up; exec "$@"'
        options = ["-H", url, "--data-root", folder / "data", "--exec-root", folder / "exec"]
        options += ["--pidfile", folder / "pid", "--cgroup-parent", "ari-lab"]
        command = ["unshare", "--net", "--mount", "sh", "-c", prepare, "sh", program("dockerd"), *options]
        process = stack.enter_context(_stopped_gently(command, folder / "log"))
        daemon = Docker(url, process.pid)
        wait_until(lambda: process.poll() is not None or (folder / "docker.sock").exists(), "dockerd")
        assert daemon.run("info").returncode == 0, (folder / "log").read_text()
        network = [program("slirp4netns"), "--configure", "--disable-host-loopback", process.pid, "tap0"]
        stack.enter_context(_stopped_gently(network, folder / "slirp.log"))
        with running(["tar", "-C", rootfs(), "-c", "."], stdout=subprocess.PIPE) as tar, tar.stdout:
            daemon.run("import", "-", BASE_IMAGE, stdin=tar.stdout, check=True)
        yield daemon


@dataclass
class Kubernetes:
    url: str
    account_folder: Path
    """`token`, `ca.crt` and `namespace`, as in a pod; also `kubeconfig`."""
    http: httpx.Client
    programs: Path

    def kubectl(self, *words, **options):
        command = [self.programs / "kubectl", "--kubeconfig", self.account_folder / "kubeconfig", *words]
        return subprocess.run(command, capture_output=True, text=True, **options)


@contextmanager
def kubernetes_api(folder):
    """An API server with no nodes or controllers. `NAMESPACE` enforces the `restricted` pod security standard."""
    programs = conda_programs("kubernetes", "kubernetes-server", "kubernetes-client", "etcd")
    token, port, store_port = secrets.token_hex(16), free_port(), free_port()
    url, store, key = f"https://127.0.0.1:{port}", f"http://127.0.0.1:{store_port}", folder / "sa.key"
    subprocess.run([program("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    etcd = [programs / "etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{free_port()}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}", "--unsafe-no-fsync"]
    server = [
        programs / "kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}",
        "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={folder}/certs",
        f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC",
        "--service-account-issuer=https://localhost", f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}", "--service-cluster-ip-range=10.96.0.0/24",
        "--disable-admission-plugins=ServiceAccount",
    ]  # fmt: skip
    with (folder / "log").open("w") as log, running(etcd, stderr=log), running(server, stderr=log):
        wait_until(lambda: listening(port) and (folder / "certs" / "apiserver.key").exists(), "kube-apiserver")
        _write_account(folder, url, token)
        trust, headers = ssl.create_default_context(cafile=folder / "ca.crt"), {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, verify=trust, headers=headers, timeout=120, trust_env=False) as http:
            wait_until(lambda: http.get("/readyz").is_success, "kube-apiserver to be ready")
            labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
            http.post("/api/v1/namespaces", json={"metadata": {"name": NAMESPACE, "labels": labels}}).raise_for_status()
            yield Kubernetes(url, folder, http, programs)


def _write_account(folder, url, token):
    shutil.copy(folder / "certs" / "apiserver.crt", folder / "ca.crt")
    (folder / "token").write_text(token)
    (folder / "namespace").write_text(NAMESPACE)
    config = {
        "clusters": [{"name": "lab", "cluster": {"server": url, "certificate-authority": str(folder / "ca.crt")}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin", "namespace": NAMESPACE}}],
        "current-context": "lab",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
