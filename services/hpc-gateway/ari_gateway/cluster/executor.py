"""The executor for batch schedulers."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from ari_gateway import probe
from ari_gateway.attempt import scratch_folder
from ari_gateway.cluster import batch, tickets
from ari_gateway.cluster.cluster import Cluster
from ari_gateway.executor import Job, Probe, Site
from ari_gateway.targets import held_to_limits
from ari_shared.contracts.checks import Check
from ari_shared.contracts.jobs import Environment, JobRequest, Receipt
from ari_shared.errors import AriError, BadInput
from ari_shared.results import job_output
from ari_shared.runtime import Runtime
from ari_shared.text import shorten
from ari_shared.workspace import Run, digest

UNCONFINED = (
    "no image is set, so batch jobs run with all your rights on the cluster: model-written code can read and change "
    "your files there, a scorer's among them"
)


class ClusterExecutor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._clusters: dict[str, Cluster] = {}
        self._probes: dict[str, Probe] = {}

    def cluster(self, site: Site) -> Cluster:
        """Runs that reach a target in the same way share its connection and its polls."""
        key = site.name + site.target.model_dump_json(exclude={"defaults", "limits"})
        if key not in self._clusters:
            self._clusters[key] = Cluster(self._runtime, site)
        return self._clusters[key]

    async def run(self, job: Job) -> Receipt:
        return (await self.cluster(job.site).run([job]))[0]

    async def run_series(self, jobs: Sequence[Job]) -> list[Receipt]:
        cluster = self.cluster(jobs[0].site)
        return [receipt for together in _allocations(jobs) for receipt in await cluster.run(together)]

    async def prepare_environment(self, site: Site, requirements: list[str]) -> Environment:
        return await self.cluster(site).installer.environment(site, requirements)

    async def cancel(self, site: Site, run: Run) -> None:
        await self.cluster(site).cancel(run)

    async def probe(self, site: Site) -> Probe:
        key, node = site.name + site.target.model_dump_json(), self.cluster(site).node
        async with node.lock(key):
            if key not in self._probes:
                self._probes[key] = await self._look(site)
        return self._probes[key]

    async def _look(self, site: Site) -> Probe:
        node = self.cluster(site).node
        prologue = node.prologue(site.target.defaults.modules)
        found = await self._look_at_compute_node(site) if site.target.probe_seconds else None
        if found is None:
            found = probe.parse(await node.must(f"{prologue}\n{probe.SCRIPT}", "describe the login node"))
            found.notes.append("That describes the login node; compute nodes may differ.")
        queues = await node.must(f"{node.dialect.list_queues} 2>/dev/null; true", "list the queues")
        modules = await node.must(f"{node.find_module}\nmodule -t avail 2>&1 | grep -v ' \\|:$'; true", "list modules")
        notes = {
            f"Scheduler: {site.target.kind}. Each command is a batch job with {site.target.defaults.cpus or 1} CPUs "
            f"unless it asks for more. Start the ranks of a parallel job with {node.dialect.launcher}. Queues": queues,
            "Modules": " ".join(modules.split()),
        }
        runtimes = await node.must(f"{prologue}\ncommand -v apptainer singularity; true", "look for Apptainer")
        found.tools = list(dict.fromkeys(found.tools + [path.rpartition("/")[2] for path in runtimes.split()]))
        found.notes += [f"{name}:\n{shorten(text.strip(), 1500)}" for name, text in notes.items() if text.strip()]
        return found

    async def _look_at_compute_node(self, site: Site) -> Probe | None:
        request = held_to_limits(JobRequest(command=probe.SCRIPT, seconds=60, purpose="measure"), site)
        request.resources.exclusive = False
        async with scratch_folder(self._runtime.workspace.cache("scratch"), "probe") as folder:
            run = Run(f"probe_{digest(str(folder.root))}", folder.directory, folder.temporary)
            try:
                async with asyncio.timeout(site.target.probe_seconds):
                    receipt = await self.run(Job("probe", run, None, site, request, []))
            except TimeoutError:
                return None
            if receipt.state != "completed":
                said = job_output(run, receipt.job_id, "stderr", 400).strip()
                raise BadInput(f"no job runs on the target {site.name}: {said or receipt.reason}")
            return probe.parse(job_output(run, receipt.job_id))

    async def check(self, site: Site) -> list[Check]:
        """It submits nothing, and does not wait for a cluster that is away."""
        node, image = self.cluster(site).node, site.target.defaults.image
        where = site.target.host or "this machine"
        programs = shlex.join([*node.dialect.programs, "timeout", "sha256sum"])
        try:
            missing = (
                await node.run(f"for name in {programs}; do command -v $name >/dev/null || echo $name; done")
            ).stdout
            if missing:
                remedy = "give the target the `host` of a login node, or choose another with --target"
                detail = f"{where} has no {', '.join(missing.split())}"
                return [Check(name="cluster", status="failed", detail=detail, remedy=remedy)]
            checks = [await self._check_scheduler(site), Check(name="scratch", status="ok", detail=await node.root())]
            if image:
                await node.must(f"{node.prologue(site.target.defaults.modules)}\n{batch.FIND_RUNTIME}", "use images")
                await self.cluster(site).installer.image(site)
        except AriError as error:
            return [Check(name="cluster", status="failed", detail=str(error), remedy=f"mend the target {site.name}")]
        if image:
            return [*checks, Check(name="sandbox", status="ok", detail=f"batch jobs run in the image {image}")]
        remedy = f"set targets.{site.name}.defaults.image, or ARI_CONTAINER_IMAGE"
        return [*checks, Check(name="sandbox", status="warning", detail=UNCONFINED, remedy=remedy)]

    async def _check_scheduler(self, site: Site) -> Check:
        node = self.cluster(site).node
        request = held_to_limits(JobRequest(command="true", seconds=60), site)
        job = Job("check", self._runtime.workspace.run("check"), None, site, request, [])
        launch, wanted = batch.launch_of(job, "."), batch.allocation("aricheck", [job])
        script = batch.job_script(node, site.target, wanted, ".", [launch])
        trial = f"{node.dialect.trial} <<<{shlex.quote(script)}" if node.dialect.trial else node.dialect.list_queues
        output = await node.run(trial)
        detail = f"{site.target.kind} on {site.target.host or 'this machine'}"
        if output.code == 0:
            return Check(name="scheduler", status="ok", detail=detail)
        remedy = f"see the defaults and directives of the target {site.name}"
        busy = "not available" in output.complaint and "configuration" not in output.complaint
        status = "warning" if busy else "failed"
        return Check.model_validate(
            {"name": "scheduler", "status": status, "detail": f"{detail}: {output.complaint}", "remedy": remedy}
        )

    async def close(self) -> None:
        await asyncio.gather(*(cluster.close() for cluster in self._clusters.values()))


def _allocations(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """One, unless the target's time limit makes it several. Those already submitted stay as they are."""
    limit, together = jobs[0].site.target.limits.seconds, list[Job]()
    submitted = {ticket.job_ids[-1] for ticket in tickets.outstanding(jobs[0].run, jobs[0].site.name)}
    for job in jobs:
        full = limit and sum(one.request.seconds for one in [*together, job]) > limit
        if together and (full or together[-1].id in submitted):
            yield together
            together = []
        together.append(job)
    yield together


@asynccontextmanager
async def open_executor(runtime: Runtime) -> AsyncIterator[ClusterExecutor]:
    executor = ClusterExecutor(runtime)
    try:
        yield executor
    finally:
        await executor.close()
