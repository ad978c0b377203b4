"""Jobs in Apptainer or Singularity containers on this machine."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ari_gateway.attempt import Folder, scratch_folder
from ari_gateway.containers import apptainer_commands as commands
from ari_gateway.containers import images
from ari_gateway.direct import DirectExecutor
from ari_gateway.executor import Ended, Job, Site
from ari_gateway.faults import judge_preparation
from ari_gateway.launch import Launch, Runner
from ari_gateway.process import run_process, run_supervised
from ari_gateway.sandbox import bubblewrap
from ari_gateway.sandbox.software import find_software, toolchain
from ari_shared.base.errors import BadInput
from ari_shared.base.locks import locked
from ari_shared.contracts.jobs import Receipt
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.workspace import digest

PREPARE_SECONDS = 7200
_PREFIX, _SYSTEM_PATH = "/opt/apptainer", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
# Apptainer would unpack a base image in a container with a new /proc, which the sandbox does not allow root to mount.
_UNPACK = """offset=$({program} sif list /opt/{base}.sif | awk -F'[|]' '/Squashfs/ {{print $4 + 0; exit}}')
unsquashfs -no-progress -no-xattrs -offset "$offset" -dest /tmp/{base} /opt/{base}.sif >/dev/null 2>&1
"""
_LOCAL_BASE = re.compile(r"^From: *(/\S+\.sif)\s*$", re.M | re.I)


class ApptainerRunner(Runner):
    def __init__(self, runtime: Runtime) -> None:
        self._settings, self._workspace = runtime.settings, runtime.workspace
        self._cache = runtime.workspace.cache("images")
        self._refreshed: set[str] = set()

    def _program(self, site: Site) -> Path:
        if not (found := shutil.which(site.target.kind, path=self._settings.gateway.search_path)):
            raise BadInput(f"{site.target.kind} is not installed. Install it, or load its module before starting ARI")
        return Path(found)

    def _own_variables(self, site: Site, folder: Folder) -> dict[str, str]:
        path = f"{self._program(site).parent}:{_SYSTEM_PATH}"
        return {"PATH": path, "HOME": str(folder.root), "TMPDIR": str(folder.root)}

    async def identity(self, site: Site) -> str:
        image = await self._image(site)
        return f"{site.target.kind} {image} {image.stat().st_mtime_ns}"

    async def _image(self, site: Site) -> Path:
        name = images.image_of(site)
        self._program(site)
        if uri := commands.source_uri(name):
            return await self._pulled(site, uri)
        path = Path(name).absolute()
        configured = {site.config.container.image, self._settings.gateway.image}
        configured |= {target.defaults.image or "" for target in site.config.targets.values()}
        # A folder is an image too, so a job that could name any path could read any folder.
        if name not in configured and not (path.suffix == ".sif" and path.is_file()):
            raise BadInput(f"{name} is not an image that a job may name: give a URI, a .sif, or a .def among its files")
        if not path.exists():
            raise BadInput(f"the image {path} does not exist")
        return path

    async def _pulled(self, site: Site, uri: str) -> Path:
        path, policy = self._cache / f"{digest(uri)}.sif", site.config.container.pull
        may_pull = policy != "never" and not self._settings.offline
        async with locked(path.with_suffix(".lock")):
            if path.exists() and not (may_pull and policy == "always" and uri not in self._refreshed):
                return path
            if not may_pull:
                raise BadInput(f"the image {uri} is not here, and pulling is turned off. Name a .sif file instead")
            async with scratch_folder(self._workspace.cache("scratch"), "pull") as folder:
                argv = [str(self._program(site)), *commands.pull_arguments(uri)]
                # The user's registry logins are in their home; a pull runs none of the image's code.
                variables = self._own_variables(site, folder) | {"HOME": str(Path.home())}
                ended = await run_supervised(Launch(site, folder, "", PREPARE_SECONDS), argv, variables, "none")
                _keep(ended, folder, path, f"{uri} could not be pulled")
            self._refreshed.add(uri)
        return path

    async def with_own_image(self, job: Job) -> Job:
        """A `.sif` among the job's files is used as it is; a `.def` is built, once for what it names."""
        name, store = images.image_of(job.site), job.run.snapshots
        entries = store.entries(job.request.snapshot)
        if (name := name.removeprefix("./")) not in entries or not name.endswith((".sif", ".def")):
            return job
        definition = store.read(job.request.snapshot, name).decode(errors="replace") if name.endswith(".def") else ""
        named = {each: entry for each, entry in entries.items() if each == name or each.split("/")[0] in definition}
        bases = [base for base in map(Path, _LOCAL_BASE.findall(definition)) if base.is_file()]
        path = self._cache.resolve() / f"{digest(str([named, [(base, base.stat().st_mtime) for base in bases]]))}.sif"
        async with locked(path.with_suffix(".lock")):
            if not path.exists():
                async with scratch_folder(self._workspace.cache("scratch"), "build") as folder:
                    await asyncio.to_thread(store.restore, store.save(named), folder.directory)
                    if name.endswith(".def"):
                        await self._build(job, folder, name, bases, path)
                    else:
                        (folder.directory / name).replace(path)
        defaults = job.site.target.defaults.model_copy(update={"image": str(path)})
        return replace(job, site=replace(job.site, target=job.site.target.model_copy(update={"defaults": defaults})))

    async def _build(self, job: Job, folder: Folder, definition: str, bases: list[Path], path: Path) -> None:
        """Inside bubblewrap, since a definition's sections run on, and copy from, the machine that builds it."""
        settings, program = self._settings.gateway, self._program(job.site).resolve()
        if not (bwrap := shutil.which("bwrap", path=settings.search_path)):
            raise BadInput(f"{definition} is built inside bubblewrap: sudo apt-get install bubblewrap")
        readable = [*find_software(settings, self._workspace).readable, Path("/etc", program.name)]
        # Fakeroot covers /root, so base images, and an installation outside /usr, are shown somewhere else.
        moved = [] if program.is_relative_to("/usr") else [*toolchain(program), *_configuration(program)]
        options = ["--uid", str(images.NOBODY), "--gid", str(images.NOBODY), "--dir", "/var/tmp"]
        for part in moved:
            options += ["--ro-bind-try", str(part), f"{_PREFIX}/{part.relative_to(program.parents[1])}"]
        text, script = (folder.directory / definition).read_bytes(), ""
        for number, base in enumerate(bases):
            options += ["--ro-bind", str(base), f"/opt/base-{number}.sif"]
            text = text.replace(bytes(base), f"/tmp/base-{number}".encode())
            script += _UNPACK.format(program=shlex.quote(program.name), base=f"base-{number}")
        (folder.directory / definition).write_bytes(text)
        script += shlex.join([program.name, *commands.build_arguments(f"./{definition}")])
        launch = Launch(job.site, folder, script, PREPARE_SECONDS, network=job.network and not self._settings.offline)
        variables = launch.environment(bubblewrap.TEMPORARY, f"{_PREFIX}/bin:{_SYSTEM_PATH}", None)
        argv = bubblewrap.command(bwrap, launch, readable, variables, options)
        hint = "" if launch.network else ", with no network (ARI_JOB_NETWORK=1 allows it)"
        _keep(await run_process(launch, argv, "bubblewrap"), folder, path, f"{definition} could not be built{hint}")

    async def execute(self, launch: Launch) -> Ended:
        site, folder = launch.site, launch.folder
        arguments = commands.exec_arguments(
            str(await self._image(site)),
            launch.script(),
            folder,
            read_only=[(str(source), target) for source, target in images.read_only(launch)],
            variables=images.environment(launch) | {"CUDA_VISIBLE_DEVICES": ",".join(launch.gpus)},
            network=launch.network,
            gpu=bool(launch.gpus),
            flags=shlex.split(self._settings.gateway.apptainer_flags) + ([] if os.getuid() else ["--userns"]),
        )
        argv = [str(self._program(site)), *arguments]
        return await run_supervised(launch, argv, self._own_variables(site, folder), site.target.kind)


class ApptainerExecutor(DirectExecutor):
    def __init__(self, runtime: Runtime) -> None:
        self._apptainer = ApptainerRunner(runtime)
        super().__init__(runtime, self._apptainer)

    async def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        return await super().run([await self._apptainer.with_own_image(job) for job in jobs])


def _configuration(program: Path) -> list[Path]:
    return [program.parents[1] / parent / name for parent in ("etc", "var") for name in ("apptainer", "singularity")]


def _keep(ended: Ended, folder: Folder, path: Path, failure: str) -> None:
    made = folder.directory / "image.sif"
    if ended.state != "completed" or made.is_symlink() or not made.is_file():
        said = (folder.stdout.read_bytes()[-700:] + folder.stderr.read_bytes()[-1500:]).decode(errors="replace")
        judge_preparation(ended, said, failure)
        raise BadInput(f"{failure} ({ended.reason}):\n{said.strip()}")
    made.replace(path)


def open_executor(runtime: Runtime) -> nullcontext[DirectExecutor]:
    return nullcontext(ApptainerExecutor(runtime))
