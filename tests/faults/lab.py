"""A lab on this machine: each service a process of its own, on real NATS with the accounts that we ship."""

import os
import secrets
import shutil
import subprocess
from contextlib import suppress

import httpx

from ari.host.services import PACKAGES
from ari_shared.store.workspace import Workspace
from tests.faults.naming import name_records
from tests.support.forks import Forked
from tests.support.processes import ROOT, clean_environment, free_port, listening, program, wait_until

LEASE_SECONDS = 3
# The test's own account, which may listen to everything.
_OBSERVER = '  users: [\n    {user: "observer", password: $NATS_OBSERVER}'


class Nats:
    def __init__(self, folder, size=1, more=""):
        self.folder, self.size, self.servers = folder, size, {}
        self.passwords = {user: f"p{secrets.token_hex(12)}" for user in (*PACKAGES, "client", "observer")}
        self.ports = [[free_port() for _ in ("clients", "monitor", "cluster")] for _ in range(size)]
        self.url = ",".join(f"nats://127.0.0.1:{ports[0]}" for ports in self.ports)
        shipped = (ROOT / "k8s/base/nats.conf").read_text()
        folder.mkdir(parents=True)
        config = shipped.replace("  users: [", _OBSERVER).replace("store_dir: /data", "store_dir: $STORE")
        (folder / "nats.conf").write_text(config + more)

    def start(self, number):
        clients, monitor, cluster = self.ports[number]
        words = [program("nats-server"), "-c", "nats.conf", "-a", "127.0.0.1", "-p", clients, "-m", monitor]
        words += ["-n", f"n{number}", "-l", f"n{number}.log"]
        if self.size > 1:
            routes = ",".join(f"nats://127.0.0.1:{ports[2]}" for ports in self.ports)
            words += ["--cluster_name", "ari", "--cluster", f"nats://127.0.0.1:{cluster}", "--routes", routes]
        env = {f"NATS_{user.upper().replace('-', '_')}": password for user, password in self.passwords.items()}
        env["STORE"] = f"store{number}"
        self.servers[number] = subprocess.Popen(list(map(str, words)), env=env, cwd=self.folder)
        wait_until(lambda: listening(clients), "nats-server")

    def kill(self, number):
        server = self.servers.pop(number)
        server.kill()
        server.wait()

    def start_all(self):
        for number in set(range(self.size)) - set(self.servers):
            self.start(number)

    def kill_all(self):
        for number in list(self.servers):
            self.kill(number)

    def wipe(self):
        for store in self.folder.glob("store*"):
            shutil.rmtree(store)

    def leader(self):
        """The name of the server that leads JetStream, if one does."""
        for number in self.servers:
            with suppress(httpx.TransportError):
                state = httpx.get(f"http://127.0.0.1:{self.ports[number][1]}/jsz", trust_env=False).json()
                if state.get("meta_cluster", {}).get("leader") == f"n{number}":
                    return f"n{number}"
        return None

    def account(self, user):
        return {"url": self.url, "user": user, "password": self.passwords[user], "lease_seconds": LEASE_SECONDS}

    def denials(self):
        lines = [line for log in self.folder.glob("*.log") for line in log.read_text().splitlines()]
        return [line for line in lines if "Violation" in line]


class Replica:
    def __init__(self, service, env, log):
        self.service, self.log, self.port = service, log, free_port()
        self._env = env | {"ARI_HEALTH_PORT": str(self.port)}
        self.start()

    def start(self):
        with open(os.devnull) as nothing, open(self.log, "ab") as log:
            words = ["serve", self.service, "--grace", 1]
            self.process = Forked(words, self._env, self._env["HOME"], (nothing, log, log), name_records)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self.port}{path}", timeout=60, trust_env=False)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return listening(self.port) and self.get("/readyz").is_success


class Lab:
    def __init__(self, home, model, *, servers=1, **variables):
        self.home, self.model, self.replicas = home, model, []
        self.nats, self.workspace = Nats(home / "nats", servers), Workspace.at(home / "workspace")
        shared = {"ARI_NATS_URL": self.nats.url, "ARI_NATS_REPLICAS": servers, "ARI_LEASE_SECONDS": LEASE_SECONDS}
        self._variables = shared | {"ARI_API_PORT": 0} | variables

    def add(self, service, **variables):
        account = {"ARI_NATS_USER": service, "ARI_NATS_PASSWORD": self.nats.passwords[service]}
        env = clean_environment(self.home, self.model, **(self._variables | account | variables))
        self.replicas.append(Replica(service, env, self.home / f"{service}-{len(self.replicas)}.log"))
        return self.replicas[-1]

    def wait_until_ready(self):
        for replica in self.replicas:
            wait_until(replica.is_ready, replica.service)

    def __enter__(self):
        self.nats.start_all()
        return self

    def __exit__(self, *_):
        for replica in self.replicas:
            replica.kill()
        self.nats.kill_all()
