"""The run's `resources` block (`ARI_SLURM_*`, and the goal's hints) laid over a batch target."""

import math

from ari_shared.config.cluster import BatchResources, walltime_seconds
from ari_shared.config.jobs import Target


def with_run_resources(target: Target, run: BatchResources) -> Target:
    """They replace the target's defaults, but can only tighten its limits."""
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
