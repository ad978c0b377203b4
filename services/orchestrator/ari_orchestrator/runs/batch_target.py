"""Whether a run that names no target goes to a batch scheduler, and to which."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from ari_shared.config.cluster import login_variables
from ari_shared.config.jobs import BATCH_KINDS
from ari_shared.config.run import RunConfig
from ari_shared.contracts.inputs import Goal

_SLURM_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf")


def with_profile(config: RunConfig, profile: str | None) -> RunConfig:
    """`laptop` and `cloud` keep a run off the scheduler. `hpc`, or a partition, asks for one."""
    if config.jobs.target:
        return config
    if profile in ("laptop", "cloud"):
        return config.changed("jobs", target="local")
    if profile == "hpc" and config.resources.executor not in BATCH_KINDS:
        config = config.changed("resources", executor="auto")
    return config.changed("jobs", target=_batch_target(config)) if _asks_for_batch(config) else config


def with_goal_hints(config: RunConfig, goal: Goal) -> RunConfig:
    """They beat the environment, but not a target that the user chose."""
    hints = {"partition": goal.partition, "cpus": goal.max_cpus, "max_cpus": goal.max_cpus}
    config = config.changed("resources", **{name: value for name, value in hints.items() if value is not None})
    is_asked = goal.wants_batch and not config.jobs.target
    return config.changed("jobs", target=_batch_target(config)) if is_asked else config


def batch_notices(config: RunConfig, goal: Goal) -> list[str]:
    if config.jobs.target or not (goal.wants_batch or _asks_for_batch(config)):
        return []
    return ["a batch scheduler is asked for, but none is here or under `targets`, so experiments run on this machine"]


def _asks_for_batch(config: RunConfig) -> bool:
    return bool(config.resources.partition) or config.resources.executor in (*BATCH_KINDS, "auto")


def _batch_target(config: RunConfig) -> str | None:
    """The first configured cluster, preferring one of the kind that is asked for; else this machine's scheduler."""
    clusters = {name: target.kind for name, target in config.targets.items() if target.kind in BATCH_KINDS}
    suited = [name for name, kind in clusters.items() if kind == config.resources.executor]
    return next(iter([*suited, *clusters]), None) or installed_scheduler()


def installed_scheduler() -> str | None:
    sbatch, variables = shutil.which("sbatch"), login_variables()
    configured = any(name.startswith("SLURM_CONF") for name in variables)
    configured |= any(Path(folder, "slurm.conf").exists() for folder in _SLURM_FOLDERS)
    if sbatch and (configured or not sbatch.startswith(("/usr/bin", "/bin"))):  # a package alone is no cluster
        return "slurm"
    if shutil.which("bsub"):
        return "lsf"
    qstat = shutil.which("qstat")
    if qstat is None or (sbatch and Path(qstat).parent == Path(sbatch).parent):  # SLURM's own imitation
        return None
    return _pbs_flavour(qstat)


@cache
def _pbs_flavour(qstat: str) -> str | None:
    """Grid Engine has a `qstat` too."""
    try:
        done = subprocess.run([qstat, "--version"], capture_output=True, text=True, timeout=20, env=login_variables())
    except (OSError, subprocess.TimeoutExpired):
        return None
    said = (done.stdout + done.stderr).lower()
    return "pbs" if "pbs_version" in said else "torque" if "version:" in said else None
