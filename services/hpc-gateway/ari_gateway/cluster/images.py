"""Images are pulled or built once, on the login node, since compute nodes may be offline."""

import re
import shlex

from ari_gateway.cluster.batch import FIND_RUNTIME
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.containers import apptainer_commands as commands
from ari_gateway.executor import Job, Site
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.store.workspace import digest

PREPARE_SECONDS = 7200
_OUTSIDE_THE_IMAGE = re.compile(r"^\s*%\s*(pre|setup|files|appfiles|arguments)\b", re.MULTILINE | re.IGNORECASE)
_HEADER = re.compile(r"^\s*(bootstrap|from)\s*:\s*(\S*)", re.MULTILINE | re.IGNORECASE)


async def job_image(node: LoginNode, job: Job, step: str, *, offline: bool) -> str | None:
    """A `.sif` among the job's files is used as it is, and a `.def` is built."""
    name, store = (job.request.resources.image or "").removeprefix("./"), job.run.snapshots
    if name not in store.entries(job.request.snapshot) or not name.endswith((".sif", ".def")):
        return await named_image(node, job.site, offline=offline)
    if name.endswith(".sif"):
        return f"{step}/job/{name}"
    definition = store.read(job.request.snapshot, name).decode(errors="replace")
    if check_definition(name, definition) and offline:
        raise BadInput(f"the base of {name} must be pulled, which ARI_OFFLINE forbids")
    path = f"{await node.root()}/images/{digest(definition)}.sif"
    await _make(node, job.site, path, commands.build_arguments(f"{step}/job/{name}"), name)
    return path


def check_definition(name: str, definition: str) -> bool:
    """Refuses one that would run on, or read from, the login node itself. Returns whether its base is downloaded."""
    if section := _OUTSIDE_THE_IMAGE.search(definition):
        raise BadInput(f"{name} is built on the login node, so it may not have %{section[1]}; use %post")
    headers = [(key.lower(), value) for key, value in _HEADER.findall(definition)]
    agents = {value.lower() for key, value in headers if key == "bootstrap"}
    from_files = all(value.endswith(".sif") for key, value in headers if key == "from")
    if not agents or not agents <= {"docker", "library", "oras", *(["localimage"] if from_files else [])}:
        raise BadInput(f"{name} must start from `Bootstrap: docker`, `library`, `oras`, or `localimage` with a .sif")
    return agents != {"localimage"}


async def named_image(node: LoginNode, site: Site, *, offline: bool) -> str | None:
    """The path on the cluster of the target's image."""
    name = site.target.defaults.image
    if name is None:
        return None
    if uri := commands.source_uri(name):
        path = f"{await node.root()}/images/{digest(uri)}.sif"
        if (offline or site.config.container.pull == "never") and not await node.has(path):
            raise BadInput(f"{uri} must be pulled, which ARI_OFFLINE or container.pull forbids")
        await _make(node, site, path, commands.pull_arguments(uri), uri)
        return path
    configured = [site.config.container.image, *(target.defaults.image for target in site.config.targets.values())]
    if not name.endswith(".sif") and name not in configured:  # a folder is an image too, and any could be named
        raise BadInput(f"{name} is not an image that a job may name: give a URI, a .sif, or a .def among its files")
    if not name.startswith("/") or not await node.has(name):
        raise NotFound(f"there is no image {name} on target {site.name}; give its absolute path there")
    return name


async def _make(node: LoginNode, site: Site, path: str, arguments: list[str], what: str) -> None:
    """With these arguments, Apptainer writes `image.sif` in the folder where it runs."""
    lines = [
        node.prologue(site.target.defaults.modules),
        FIND_RUNTIME,
        f'image={shlex.quote(path)}; mkdir -p "$image.$$" && cd "$image.$$" || exit',
        """trap 'rm -rf "$image.$$"' EXIT""",
        f'"$runtime" {shlex.join(arguments)} && mv image.sif "$image"',
    ]
    async with node.locks[path]:
        if not await node.has(path):
            await node.must("\n".join(lines), f"prepare the image {what}", PREPARE_SECONDS)
