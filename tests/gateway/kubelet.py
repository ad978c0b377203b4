"""Stands in for a cluster's Job controller and one node: it makes real Pods, and runs their containers in Docker."""

import json
import re
import threading
from contextlib import contextmanager

from tests.support.lab import NAMESPACE

JOBS, PODS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs", f"/api/v1/namespaces/{NAMESPACE}/pods"


class Kubelet:
    def __init__(self, api, docker, volume):
        self.http, self.docker, self.volume = api.http, docker, volume
        self.started, self.finished, self.specs = set(), set(), []

    def step(self):
        jobs = {job["metadata"]["name"]: job["spec"]["template"] for job in self.http.get(JOBS).json()["items"]}
        for name in self.started - jobs.keys():
            self.docker.run("rm", "-f", name)
            self.http.delete(f"{PODS}/{name}", params={"gracePeriodSeconds": 0})
            self.started.remove(name)
        for name in jobs.keys() - self.started:
            self.start(name, jobs[name])
        for name in self.started - self.finished:
            self.report(name)

    def start(self, name, template):
        spec, (container,) = template["spec"], template["spec"]["containers"]
        pod = {"metadata": {"name": name, "labels": template["metadata"]["labels"]}, "spec": spec | {"nodeName": "one"}}
        self.http.post(PODS, json=pod).raise_for_status()  # where pod security is enforced
        memory = container["resources"]["limits"]["memory"].removesuffix("i")
        user = "{runAsUser}:{runAsGroup}".format_map(spec["securityContext"])
        words = ["--name", name, "--user", user, "--memory", memory, "--memory-swap", memory, "--network", "none"]
        words += ["--read-only", "--cap-drop", "ALL", "--workdir", container["workingDir"]]
        for mount in container["volumeMounts"]:
            mode = "ro" if mount.get("readOnly") else "rw"
            words += ["-v", f"{self.volume / mount['subPath']}:{mount['mountPath']}:{mode}"]
        for variable in container["env"]:
            words += ["-e", f"{variable['name']}={expanded(variable.get('value', ''))}"]
        self.docker.run("run", "-d", *words, container["image"], *map(expanded, container["command"]), check=True)
        self.started.add(name)
        self.specs.append(spec)

    def report(self, name):
        found = json.loads(self.docker.run("inspect", name).stdout)[0]["State"]
        phase, state = "Running", {"running": {"startedAt": found["StartedAt"]}}
        if not found["Running"]:
            self.finished.add(name)
            phase, reason = "Failed" if found["ExitCode"] else "Succeeded", "OOMKilled" if found["OOMKilled"] else ""
            times = {"startedAt": found["StartedAt"], "finishedAt": found["FinishedAt"]}
            state = {"terminated": {"exitCode": found["ExitCode"], "reason": reason, **times}}
        status = {"phase": phase, "containerStatuses": [{"name": "job", "state": state}]}
        headers = {"Content-Type": "application/merge-patch+json"}
        self.http.patch(f"{PODS}/{name}/status", json={"status": status}, headers=headers)


def expanded(text):
    return re.sub(r"\$\$|\$\(HOME\)", lambda found: "$" if found[0] == "$$" else "/tmp", text)


@contextmanager
def running_kubelet(api, docker, volume):
    kubelet, stopping = Kubelet(api, docker, volume), threading.Event()

    def work():
        while not stopping.wait(0.1):
            kubelet.step()
        api.http.delete(JOBS, params={"propagationPolicy": "Background"})
        kubelet.step()

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield kubelet
    finally:
        stopping.set()
        thread.join()
