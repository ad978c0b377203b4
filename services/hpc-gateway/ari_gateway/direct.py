"""The executor for everything but batch schedulers: jobs that work directly in the workspace."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import psutil

from ari_gateway import probe
from ari_gateway.attempt import attempt, scratch_folder
from ari_gateway.environments import Environments
from ari_gateway.executor import CannotStart, Interrupted, Job, Probe, Site
from ari_gateway.launch import Launch, Runner
from ari_gateway.pins import own_prefix
from ari_gateway.sharing import Sharing
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.text import one_line
from ari_shared.contracts.checks import Check
from ari_shared.contracts.jobs import PLOTTING, Environment, Receipt
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.workspace import Run

MEMORY_SHARE = 0.8
"""Of the machine, for a job whose target sets no limit."""


class DirectExecutor:
    def __init__(self, runtime: Runtime, runner: Runner) -> None:
        self._runner, self._workspace = runner, runtime.workspace
        self._sharing = Sharing(runtime.workspace.cache("locks"), runtime.settings.gateway)
        self._environments = Environments(runtime, runner)
        self._probes: dict[str, Probe] = {}
        self._probing = asyncio.Lock()
        self._memory_mb = int(psutil.virtual_memory().total * MEMORY_SHARE / 2**20) if runner.shares_machine else None

    async def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        first = jobs[0].request
        alone = jobs[0].alone or first.resources.exclusive or (first.timed and self._runner.shares_machine)
        for job in jobs:
            if (job.request.resources.nodes or 1) > 1 or job.request.resources.modules:
                raise BadInput(f"the target {job.site.name} is one machine: it has no further nodes and no modules")
        receipts, asked = list[Receipt](), time.monotonic()
        apart = alone or jobs[0].doubts > 0  # then no other job can be the cause
        async with self._sharing.machine(alone=apart) if self._runner.shares_machine else nullcontext():
            for job in jobs:
                receipts.append(await self._run(job, asked, alone, receipts[0].nodelist if receipts else ""))
                asked = time.monotonic()
        return receipts

    async def _run(self, job: Job, asked: float, alone: bool, node: str) -> Receipt:
        request, limits, found = job.request, job.site.target.limits, await self._ready(job)
        packages, prefix = None, own_prefix(job)
        if request.environment not in (None, PLOTTING) and not prefix:
            packages = await self._environments.folder(job, _python(job.site, found))
        share = None
        if job.in_series and not alone and self._runner.shares_machine:  # or each would start a thread for every core
            share = max(1, found.hardware.threads // job.site.config.bfts.max_parallel_nodes)
        async with self._gpus(job) as gpus, attempt(job) as folder:
            waited = time.monotonic() - asked
            launch = Launch(
                job.site,
                folder,
                request.command,
                request.seconds,
                variables=request.variables,
                datasets=job.datasets,
                packages=packages,
                prefix=prefix,
                plotting=request.environment == PLOTTING,
                network=job.network,
                memory_mb=request.resources.memory_mb or limits.memory_mb or self._memory_mb,
                cpus=request.resources.cpus or limits.cpus or share,
                gpus=gpus,
                run_id=job.run.id,
                alone=alone,
                node=node,
            )
            ended = await folder.watching_disk(self._runner.execute(launch))
            ended.queue_seconds = round(ended.queue_seconds + waited, 3)
            if ended.nodelist not in ("", found.hardware.hostname) and ended.state in ("completed", "failed"):
                found = await self.probe(job.site, ended.nodelist)
            elif prefix and ended.state == "completed":  # it brings its own Python, and maybe compilers
                found = await self.probe(job.site, prefix=prefix)
            quota = launch.cpus if job.site.target.kind in ("docker", "kubernetes") else None
            ended.hardware = found.hardware.model_copy(update={"cpu_quota": quota})
            return await folder.finish(ended)

    async def _ready(self, job: Job) -> Probe:
        """After an ending in doubt, a job that is known to work shows whether any still starts."""
        try:
            if job.doubts:
                await self._look(job.site)
            return await self.probe(job.site)
        except BadInput as error:
            raise CannotStart(str(error)) from error

    @asynccontextmanager
    async def _gpus(self, job: Job) -> AsyncIterator[list[str]]:
        count, purpose = job.request.resources.gpus, job.request.purpose
        if purpose == "paper" or job.site.target.limits.gpus == 0:
            yield []
        elif not self._runner.shares_machine:
            yield [str(number) for number in range(count or 0)]
        else:
            async with self._sharing.gpus(count, may_share=count is None and purpose == "work") as devices:
                yield devices

    async def probe(self, site: Site, node: str = "", prefix: Path | None = None) -> Probe:
        key = f"{await self._runner.identity(site)} {node} {prefix}"
        if key not in self._probes:
            async with self._probing:
                self._probes[key] = self._probes.get(key) or await self._look(site, node, prefix)
        return self._probes[key]

    async def _look(self, site: Site, node: str = "", prefix: Path | None = None) -> Probe:
        async with scratch_folder(self._workspace.cache("scratch"), "probe") as folder:
            launch = Launch(site, folder, probe.SCRIPT, seconds=120, memory_mb=1024, node=node, prefix=prefix)
            if self._runner.shares_machine:
                launch = replace(launch, gpus=await self._sharing.all_gpus())
            ended = await self._runner.execute(launch)
            if ended.state in ("node_failure", "preempted"):
                raise Interrupted(ended.reason)
            if ended.state != "completed":
                said = one_line(folder.stderr.read_text(errors="replace"), 400)
                raise BadInput(f"no job runs on the target {site.name}: {said or ended.reason}")
            found = probe.parse(folder.stdout.read_text(errors="replace"))
        found.hardware.hostname = ended.nodelist or os.uname().nodename  # not a container's made-up one
        found.sandbox, found.confined = ended.sandbox, ended.sandbox != "none"
        return found

    async def prepare_environment(self, site: Site, requirements: list[str]) -> Environment:
        return await self._environments.prepare(site, requirements, _python(site, await self.probe(site)))

    async def check(self, site: Site) -> list[Check]:
        try:
            found = await self.probe(site)
        except AriError as error:
            detail, _, remedy = str(error).partition(". ")
            return [Check(name="sandbox", status="failed", detail=detail, remedy=remedy)]
        if not found.confined:
            detail = "none: model-written code runs with all your rights, and can read your keys"
            return [Check(name="sandbox", status="warning", detail=detail, remedy="unset ARI_UNSAFE_NO_SANDBOX")]
        languages = ", ".join(found.hardware.compilers) or "no compiler or interpreter"
        checks = [Check(name="sandbox", status="ok", detail=f"{found.sandbox}, with {languages}")]
        wanted = site.target.defaults.gpus or 0
        if self._runner.shares_machine and wanted > (present := len(await self._sharing.all_gpus())):
            detail = f"the target {site.name} asks for {wanted}, and nvidia-smi finds {present}"
            checks.append(Check(name="GPUs", status="failed", detail=detail, remedy="lower the target's defaults.gpus"))
        return checks

    async def cancel(self, site: Site, run: Run) -> None:
        await self._runner.cancel(run.id)


def _python(site: Site, found: Probe) -> str:
    """What installed packages depend on."""
    if "python3" not in found.hardware.compilers:
        raise BadInput(f"Python packages are asked for, but jobs on the target {site.name} have no python3")
    return f"{found.hardware.compilers['python3']} {found.hardware.arch} {site.target.defaults.image}"
