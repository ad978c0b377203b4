"""One batch job: the requests that it runs, one after another, and the scripts that say so. Nothing here does I/O."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ari_gateway import probe
from ari_gateway.attempt import Folder
from ari_gateway.cluster import confinement
from ari_gateway.cluster.dialects.base import Allocation
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.containers import images
from ari_gateway.containers.apptainer_commands import exec_arguments
from ari_gateway.executor import Job
from ari_gateway.launch import FLOOD_FACTOR, Launch
from ari_shared.base.errors import BadInput
from ari_shared.base.prompts import templates
from ari_shared.config.jobs import Target

render = templates(__file__, "scripts")
MARGIN_SECONDS = 60
"""Asked for beyond the commands' own limits, so that it is ours which stops them, to the second."""
FIND_RUNTIME = (
    "runtime=$(command -v apptainer || command -v singularity) || "
    "{ echo 'an image is asked for, but neither apptainer nor singularity is on the PATH' >&2; exit 127; }"
)
_RUNTIME_VARIABLES = """\
unset {APPTAINER,SINGULARITY}_{BIND,BINDPATH,MOUNT}
[ -z "$CUDA_VISIBLE_DEVICES" ] || export {APPTAINER,SINGULARITY}ENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES"""
_PLAIN_WORDS = re.compile(r"[\w ./=+,:@%*-]+")


@dataclass(frozen=True)
class Software:
    """Paths on the cluster."""

    image: str | None = None
    packages: str | None = None
    prefix: Path | None = None


def allocation(name: str, jobs: Sequence[Job]) -> Allocation:
    """Room for the largest of them."""
    asked = [job.request.resources for job in jobs]
    if len({(one.queue, one.account, one.qos, one.constraint) for one in asked}) > 1:
        raise BadInput("the jobs of a series must share one queue, account, QoS and constraint")
    seconds, limit = sum(job.request.seconds for job in jobs), jobs[0].site.target.limits.seconds
    nodes = max(one.nodes or 1 for one in asked)
    return Allocation(
        name,
        min(seconds + MARGIN_SECONDS, limit) if limit else seconds + MARGIN_SECONDS,
        cpus=max(one.cpus or 1 for one in asked),
        gpus=max(one.gpus or 0 for one in asked),
        memory_mb=max(one.memory_mb or 0 for one in asked) or None,
        nodes=nodes,
        ranks=max(one.ranks or nodes for one in asked),
        queue=asked[0].queue,
        account=asked[0].account,
        qos=asked[0].qos,
        exclusive=any(one.exclusive for one in asked),
        constraint=asked[0].constraint,
    )


def suits_login_node(job: Job) -> bool:
    """Only listed programs with plain arguments, joined by `&&`. A measurement always queues."""
    parts, allowed = job.request.command.strip().split("&&"), job.site.target.login_commands
    listed = all(_PLAIN_WORDS.fullmatch(part) and next(iter(part.split()), "") in allowed for part in parts)
    return listed and job.request.purpose == "work"


def launch_of(job: Job, folder: str, *, on_login_node: bool = False) -> Launch:
    request, target = job.request, job.site.target
    return Launch(
        job.site,
        Folder(Path(folder)),
        request.command,
        min(request.seconds, target.login_seconds) if on_login_node else request.seconds,
        variables=request.variables,
        datasets=job.datasets,
        network=job.network,
        memory_mb=request.resources.memory_mb,
        cpus=request.resources.cpus or 1,
    )


def job_script(node: LoginNode, target: Target, wanted: Allocation, folder: str, launches: Sequence[Launch]) -> str:
    prefix = node.dialect.prefix
    options = [*node.dialect.directives(wanted), *(line.removeprefix(prefix).strip() for line in target.directives)]
    script = render(
        "job.sh",
        directives=[f"{prefix} {option}" for option in options],
        dialect=node.dialect,
        name=wanted.name,
        folder=shlex.quote(folder),
        limits=[f"{launch.seconds:.3f}" for launch in launches],
        flood_bytes=launches[0].output_bytes * FLOOD_FACTOR,
    )
    return f"{script}\n"


def step_scripts(
    node: LoginNode, job: Job, launch: Launch, software: Software, datasets: list[str], scratch: str
) -> dict[str, str]:
    """`enter.sh NAME` sets the scene and runs the script of that name."""
    root, resources = str(launch.folder.root), job.request.resources
    launch = replace(launch, packages=Path(software.packages) if software.packages else None, prefix=software.prefix)
    variables = launch.environment(str(launch.folder.temporary), "", software.packages)
    start = f'exec bash {shlex.quote(root)}/scripts/"$1"'
    if software.image:
        variables, read_only = images.environment(launch), [(f"{root}/scripts", "/ari")]
        read_only += [(software.packages, images.PACKAGES)] if software.packages else []
        for mount, source in zip(job.datasets, datasets, strict=True):
            inside = f"{images.DIRECTORY}/{mount.name}"
            read_only.append((source, inside))
            for name in mount.masked if node.shares_files else ():
                cover = f"{root}/scripts" if (mount.source / name).is_dir() else "/dev/null"
                read_only.append((cover, f"{inside}/{name}"))
        options = {"network": job.network, "gpu": bool(resources.gpus)}
        start = in_image(node, software.image, 'exec bash "/ari/$1"', launch.folder, read_only, **options) + ' "$1"'
    if software.image or node.config.unconfined:
        enter = f"{node.prologue(resources.modules)}\ncd {shlex.quote(str(launch.folder.directory))} || exit\n{start}"
    else:
        enter = confinement.confined(
            node,
            shlex.quote(f"exec bash {shlex.quote(root)}/scripts/") + '"$1"',
            launch.folder,
            scratch=scratch,
            modules=resources.modules,
            network=job.network,
            gpu=bool(resources.gpus),
            read_only=[f"{root}/scripts", *filter(None, [software.packages])],
            datasets=list(zip(job.datasets, datasets, strict=True)),
            later_modules=confinement.modules_loaded_by(job.request.command),
            setup=replace(launch, command="export PATH").script() if software.prefix else "",  # which puts it in sight
            facts=f"{launch.folder.root.parent}/facts",
            fact=f"{launch.folder.root.name}/sandbox",
        )
    exports = "".join(f"export {name}={_before_own(name, value)}\n" for name, value in variables.items())
    return {
        f"{root}/enter.sh": f"{enter}\n",
        f"{root}/scripts/command.sh": f"{exports}exec bash -c {shlex.quote(launch.script())}\n",
        f"{root}/scripts/probe.sh": replace(launch, command=probe.SCRIPT).script(),
    }


def _before_own(name: str, value: str) -> str:
    """Our packages go ahead of those that a module or an image provides, not in their place."""
    return shlex.quote(value) + ('"${PYTHONPATH:+:$PYTHONPATH}"' if name == "PYTHONPATH" else "")


def in_image(
    node: LoginNode,
    image: str,
    script: str,
    folder: Folder,
    read_only: Sequence[tuple[str, str]] = (),
    *,
    network: bool,
    gpu: bool = False,
) -> str:
    """Shell text that runs `script` where it sees no other file of the cluster's."""
    flags = node.config.container_options
    words = exec_arguments(
        image, script, folder, read_only=read_only, variables={}, network=network, gpu=gpu, flags=flags
    )
    return f'{FIND_RUNTIME}\n{_RUNTIME_VARIABLES}\nexec "$runtime" {shlex.join(words)}'
