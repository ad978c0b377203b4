"""From a target's name to its executor, and from what a job asks to what it gets."""

import importlib
import math
import re
import shutil
from typing import Any, cast, get_args

from ari_gateway.executor import Executor, Site, usual_pod_size
from ari_shared.base.errors import BadInput
from ari_shared.base.text import suggestion
from ari_shared.config.cluster import BatchResources, walltime_seconds
from ari_shared.config.jobs import BATCH_KINDS, GatewaySettings, Kind, Target
from ari_shared.config.run import RunConfig
from ari_shared.contracts.jobs import JobRequest, Resources
from ari_shared.runtime.runtime import Runtime

_MODULES = {
    "local": "ari_gateway.sandbox.local",
    "docker": "ari_gateway.containers.docker",
    "apptainer": "ari_gateway.containers.apptainer",
    "singularity": "ari_gateway.containers.apptainer",
    "kubernetes": "ari_gateway.containers.kubernetes",
} | dict.fromkeys(BATCH_KINDS, "ari_gateway.cluster.executor")
"""Each has `open_executor(runtime)`, an async context manager, and is imported only when it is used."""
MAX_BYTES = 120_000
"""Linux passes a program no longer argument than 128 KiB."""
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


async def executor_for(runtime: Runtime, site: Site) -> Executor:
    return cast(Executor, await runtime.resource(importlib.import_module(_MODULES[site.target.kind]).open_executor))


def own_site(config: RunConfig, settings: GatewaySettings) -> Site:
    """Where papers are built, whatever the run's target."""
    image = None if settings.executor == "local" else settings.image or None
    return Site("local", Target(kind=settings.executor, defaults=Resources(image=image)), config)


def find_site(config: RunConfig, settings: GatewaySettings, name: str | None, image: str | None = None) -> Site:
    """Every kind is also the name of a target that needs no configuration."""
    name = name or config.jobs.target or "local"
    if name not in config.targets and name not in get_args(Kind):
        known = sorted({*config.targets, *get_args(Kind)})
        raise BadInput(f"there is no target {name} (there are {', '.join(known)}){suggestion(name, known)}")
    usual = config.jobs.target or ""
    if name not in config.targets and usual in config.targets and config.targets[usual].kind == name:
        name = usual  # naming its kind is no way around the limits of the run's target
    target = config.targets.get(name) or Target(kind=cast(Kind, name))
    if target.kind in BATCH_KINDS:
        target = _with_run_resources(target, config.resources)
    image = image or target.defaults.image or (config.container.image if config.container.mode != "none" else None)
    kind = target.kind
    if kind == "local":
        kind = _container_kind(config, settings, image) if image and settings.executor == "local" else settings.executor
    if kind != "local" and kind not in BATCH_KINDS:
        image = image or settings.image
    defaults = target.defaults.model_copy(update={"image": image or None})
    return Site(name, target.model_copy(update={"kind": kind, "defaults": defaults}), config)


def _with_run_resources(target: Target, run: BatchResources) -> Target:
    """The run's `resources` replace a batch target's defaults, but can only tighten its limits."""
    memory_mb = run.memory_gb and math.ceil(run.memory_gb * 1024)
    given = {"queue": run.partition, "cpus": run.cpus, "gpus": run.gpus, "memory_mb": memory_mb}
    defaults = target.defaults.model_copy(update={name: value for name, value in given.items() if value is not None})
    walltime = walltime_seconds(run.walltime) if run.walltime else None
    seconds = _least(target.limits.seconds, walltime, (run.timeout_minutes or 0) * 60)
    limits = target.limits.model_copy(update={"seconds": seconds, "cpus": _least(target.limits.cpus, run.max_cpus)})
    export = [f"--export={run.export_mode}"] if run.export_mode and target.kind == "slurm" else []
    return target.model_copy(update={"defaults": defaults, "limits": limits, "directives": target.directives + export})


def _least(*limits: float | None) -> float | None:
    return min(filter(None, limits), default=None)


def _container_kind(config: RunConfig, settings: GatewaySettings, image: str) -> Kind:
    mode = config.container.mode
    if mode == "none":
        raise BadInput(f"the image {image} is asked for, but ARI_CONTAINER_MODE is none")
    if mode != "auto":
        return mode
    kinds: list[Kind] = ["apptainer", "singularity"]
    if not (image.endswith((".sif", ".def")) or image.startswith(("/", "library://", "oras://"))):
        kinds.insert(0, "docker")
    for kind in kinds:
        if shutil.which(kind, path=settings.search_path):
            return kind
    raise BadInput(f"the image {image} needs {' or '.join(kinds)}, and none is installed")


def held_to_limits(request: JobRequest, site: Site) -> JobRequest:
    """The receipt shows the result, so what was cut down is on record."""
    for name, value in request.variables.items():
        if not _VARIABLE.fullmatch(name) or "\0" in value:
            raise BadInput(f"{name!r} is not a valid environment variable")
    if "\0" in request.command:
        raise BadInput("a command cannot hold a NUL character")
    if sum(len(text.encode(errors="replace")) for text in (request.command, *request.variables.values())) > MAX_BYTES:
        raise BadInput(f"the command and its variables are too long: at most {MAX_BYTES:,} bytes; use a file")
    limits = site.target.limits
    granted: dict[str, Any] = site.target.defaults.model_dump() | request.resources.model_dump(exclude_defaults=True)
    granted["modules"] = list(dict.fromkeys(site.target.defaults.modules + request.resources.modules))
    if site.target.kind == "kubernetes":
        cpus, memory_mb = usual_pod_size(site.target)
        granted |= {"cpus": granted["cpus"] or cpus, "memory_mb": granted["memory_mb"] or memory_mb}
    for name in ("cpus", "memory_mb", "nodes", "ranks"):
        if (most := getattr(limits, name)) and (granted[name] or 0) > most:
            granted[name] = most
    if limits.gpus is not None and (granted["gpus"] or 0) > limits.gpus:
        raise BadInput(f"{granted['gpus']} GPUs are asked for, but the target {site.name} allows {limits.gpus}")
    if limits.queues:
        granted["queue"] = granted["queue"] or limits.queues[0]
        if granted["queue"] not in limits.queues:
            raise BadInput(f"the target {site.name} allows only the queues {', '.join(limits.queues)}")
    if site.target.kind in BATCH_KINDS and granted["account"] not in (site.target.defaults.account, *limits.accounts):
        raise BadInput(
            f"the target {site.name} does not let a job charge the account {granted['account']}: "
            "leave it unset, or add it to the target's limits.accounts"
        )
    seconds = min(request.seconds, limits.seconds or request.seconds)
    return request.model_copy(update={"resources": Resources(**granted), "seconds": seconds})
