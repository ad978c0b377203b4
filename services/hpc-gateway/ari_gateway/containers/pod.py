"""The Kubernetes Job for one launch. Its pod meets the `restricted` security standard."""

import math
from pathlib import Path
from typing import Any

from ari_gateway.containers import images
from ari_gateway.executor import POD_MEMORY_MB
from ari_gateway.launch import Launch
from ari_shared.config.jobs import KubernetesSettings
from ari_shared.store.workspace import digest

RUN, JOB, ATTEMPT, NETWORK = "ari/run", "ari/job", "ari/attempt", "ari/network"
START_SECONDS = 900
"""Allowed for pulling the image."""
# Kubernetes merges a pod's two streams, so they go to files on the volume, through pipes that are drained at the end.
# Its times have whole seconds, so ours are left as the termination message, once no process of the job can change it.
_WRAPPER = """exec 3> >(exec cat >>/logs/stdout); out=$!
exec 4> >(exec cat >>/logs/stderr 3>&-); err=$!
began=$(date +%s.%N)
timeout -s KILL "$2" bash -c "$1" bash >&3 2>&4 3>&- 4>&-; code=$?
ended=$(date +%s.%N)
exec 3>&- 4>&-
for process in /proc/[0-9]*; do
  case ${process#/proc/} in 1|$out|$err) ;; *) kill -9 "${process#/proc/}" 2>/dev/null;; esac
done
wait $out $err; echo "$began $ended" >/dev/termination-log; exit $code"""


def name_for(attempt_folder: Path) -> str:
    return f"ari-{digest(attempt_folder.name, 24)}"


def resources(launch: Launch) -> dict[str, str]:
    sizes = {"cpu": str(launch.cpus or 1), "memory": f"{launch.memory_mb or POD_MEMORY_MB}Mi"}
    return sizes | ({"nvidia.com/gpu": str(len(launch.gpus))} if launch.gpus else {})


def job_manifest(launch: Launch, image: str, root: Path, settings: KubernetesSettings) -> dict[str, Any]:
    name = name_for(launch.folder.root)
    labels = {
        RUN: digest(launch.run_id),
        JOB: launch.folder.root.stem,
        ATTEMPT: name,
        NETWORK: "allowed" if launch.network else "none",
    }
    container = _container(launch, image, root)
    user, group = images.hand_over(launch)
    launch.folder.root.chmod(0o711)  # on NFS the kubelet is nobody, and must pass through to mount what is inside
    spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "activeDeadlineSeconds": math.ceil(launch.seconds) + START_SECONDS,
        "terminationGracePeriodSeconds": 0,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": group,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "affinity": _affinity(launch),
        "containers": [container],
        "volumes": [{"name": "workspace", "persistentVolumeClaim": {"claimName": settings.claim}}],
        "imagePullSecrets": [{"name": secret} for secret in settings.pull_secrets.replace(",", " ").split()],
    }
    template = {"metadata": {"labels": labels}, "spec": spec}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": 3600, "template": template},
    }


def _container(launch: Launch, image: str, root: Path) -> dict[str, Any]:
    folder = launch.folder
    writable = [(folder.directory, images.DIRECTORY), (folder.temporary, images.TEMPORARY)]
    writable += [(folder.stdout, "/logs/stdout"), (folder.stderr, "/logs/stderr")]
    read_only = images.read_only(launch)
    words = ["bash", "-c", _WRAPPER, "bash", launch.script(), f"{launch.seconds:f}"]
    return {
        "name": "job",
        "image": image,
        "imagePullPolicy": {"always": "Always", "never": "Never"}.get(
            launch.site.config.container.pull, "IfNotPresent"
        ),
        "command": [_literal(word) for word in words],
        "workingDir": images.DIRECTORY,
        "env": [{"name": name, "value": _literal(value)} for name, value in images.environment(launch).items()],
        "resources": {"requests": resources(launch), "limits": resources(launch)},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {
                "name": "workspace",
                "mountPath": target,
                "subPath": str(images.inside_workspace(source, root)),
                "readOnly": (source, target) in read_only,
            }
            for source, target in writable + read_only
        ],
    }


def _literal(text: str) -> str:
    """Kubernetes expands `$(NAME)`, and turns `$$` into `$`."""
    return text.replace("$", "$$")


def _affinity(launch: Launch) -> dict[str, Any]:
    required, affinity = "requiredDuringSchedulingIgnoredDuringExecution", dict[str, Any]()
    if launch.alone:
        others = {"matchExpressions": [{"key": ATTEMPT, "operator": "Exists"}]}
        affinity["podAntiAffinity"] = {required: [{"labelSelector": others, "topologyKey": "kubernetes.io/hostname"}]}
    if launch.node:
        named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [launch.node]}]}
        affinity["nodeAffinity"] = {required: {"nodeSelectorTerms": [named]}}
    return affinity


def cuts_off_jobs(policies: list[dict[str, Any]]) -> bool:
    """Whether jobs that have no network are denied all egress. Policies add up, so one that allows any undoes that."""
    specs = [one["spec"] for one in policies if "Egress" in one["spec"].get("policyTypes", [])]
    denied = any(one.get("podSelector", {}) in ({}, {"matchLabels": {NETWORK: "none"}}) for one in specs)
    return denied and not any(one.get("egress") and _may_select(one.get("podSelector", {})) for one in specs)


def _may_select(selector: dict[str, Any]) -> bool:
    """Some job without a network."""
    needed = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    for one in selector.get("matchExpressions", []):
        if one["operator"] in ("In", "Exists"):
            needed[one["key"]] = one.get("values") or ["none"]
        elif one["key"] == NETWORK and "none" in (one.get("values") or ["none"]):
            return False
    return all(key in (RUN, JOB, ATTEMPT) or (key == NETWORK and "none" in values) for key, values in needed.items())
