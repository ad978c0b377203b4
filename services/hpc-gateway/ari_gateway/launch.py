"""A command and its confinement, in the terms that sandboxes and containers share."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ari_gateway.attempt import Folder
from ari_gateway.executor import Ended, Mount, Site, Stop

FLOOD_FACTOR = 100
"""A job is stopped once it has printed this many times what is kept."""


@dataclass(frozen=True)
class Launch:
    site: Site
    folder: Folder
    command: str
    seconds: float
    variables: dict[str, str] = field(default_factory=dict)
    datasets: list[Mount] = field(default_factory=list)
    packages: Path | None = None
    """An installed environment, in the workspace."""
    prefix: Path | None = None
    """The user's own virtual or conda environment."""
    plotting: bool = False
    network: bool = False
    memory_mb: int | None = None
    cpus: int | None = None
    gpus: list[str] = field(default_factory=list)
    """The devices that are this job's."""
    run_id: str = ""
    alone: bool = False
    node: str = ""
    """For a runner that has several machines: the one on which its series began."""

    @property
    def output_bytes(self) -> int:
        return int(self.site.config.jobs.max_output_mb * 2**20)

    @property
    def out_of_time(self) -> Stop:
        return "timeout", f"it was stopped at its time limit of {self.seconds:g} s"

    @property
    def out_of_memory(self) -> Stop:
        limit = f" of {self.memory_mb:,} MB" if self.memory_mb else ""
        return "out_of_memory", f"it was stopped at its memory limit{limit}"

    @property
    def flooded(self) -> Stop:
        return "failed", f"it was stopped for printing more than {self.output_bytes * FLOOD_FACTOR / 2**20:,.0f} MB"

    def environment(self, temporary: str, path: str, packages: str | None) -> dict[str, str]:
        """Built from nothing. The arguments are paths as the job sees them; an empty `path` leaves an image's own."""
        variables = {"HOME": temporary, "TMPDIR": temporary, "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        variables |= {"MPLBACKEND": "Agg"} | ({"PATH": path} if path else {})
        if self.cpus:
            variables["OMP_NUM_THREADS"] = str(self.cpus)
        variables |= self.variables
        if packages:
            # The second way in serves a command that sets PYTHONPATH for itself.
            variables["PYTHONPATH"] = ":".join(filter(None, [variables.get("PYTHONPATH"), f"{packages}/site"]))
            variables["PYTHONUSERBASE"] = packages
        return variables

    def script(self) -> str:
        """On the command's first line, so that bash's messages keep its line numbers."""
        if self.prefix:
            return f'PATH={shlex.quote(f"{self.prefix}/bin")}:"$PATH"; {self.command}'
        return ('PATH="$PYTHONUSERBASE/site/bin:$PATH"; ' if self.packages else "") + self.command


class Runner(Protocol):
    """Starts one confined command, and writes its two logs in the launch's folder."""

    shares_machine: bool = True
    """Its jobs run on the gateway's machine, so the gateway shares out the GPUs and keeps a series alone."""

    async def execute(self, launch: Launch) -> Ended: ...

    async def identity(self, site: Site) -> str:
        """Changes when the software that jobs see may have changed. Raises if no job can start."""

    async def cancel(self, run_id: str) -> None:
        """Most runners have nothing to end: no job of theirs outlives the task that waits for it."""
        return


def dataset_binds(launch: Launch, directory: str) -> list[tuple[Path, str]]:
    """Read-only mounts, in order: each dataset, then something empty over each of its secrets."""
    binds = []
    for mount in launch.datasets:
        _empty_like(mount.source, launch.folder.directory / mount.name)  # or it would be a container runtime's own
        binds.append((mount.source, f"{directory}/{mount.name}"))
        for name in mount.masked:
            cover = launch.folder.root / ("empty-folder" if (mount.source / name).is_dir() else "empty-file")
            binds.append((_empty_like(mount.source / name, cover), f"{directory}/{mount.name}/{name}"))
    return binds


def _empty_like(model: Path, path: Path) -> Path:
    (path if model.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
    path.touch()
    return path
