"""The executor for batch schedulers."""

import asyncio
import shlex
import uuid
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from ari_gateway import probe, tickets
from ari_gateway.attempt import Folder, scratch_folder
from ari_gateway.cluster import batch, confinement
from ari_gateway.cluster.cluster import Cluster
from ari_gateway.executor import Job, Probe, Site
from ari_gateway.targets import held_to_limits
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.text import shorten
from ari_shared.contracts.checks import Check
from ari_shared.contracts.jobs import Environment, JobRequest, Receipt
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.results import job_output
from ari_shared.store.workspace import Run, digest

UNCONFINED = (
    "none: the target says `unconfined: true`, so batch jobs run with all your rights on the cluster, and "
    "model-written code can read and change your files there, a scorer's among them"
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

    async def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        cluster, jobs = self.cluster(jobs[0].site), [_as_rerun(job) if job.alone else job for job in jobs]
        return [receipt for together in _allocations(jobs) for receipt in await cluster.run(together)]

    async def prepare_environment(self, site: Site, requirements: list[str]) -> Environment:
        return await self.cluster(site).installer.environment(site, requirements)

    async def cancel(self, site: Site, run: Run) -> None:
        await self.cluster(site).cancel(run)

    async def probe(self, site: Site) -> Probe:
        key, node = site.name + site.target.model_dump_json(), self.cluster(site).node
        async with node.locks[key]:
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
        found.confined = bool(site.target.defaults.image) or not site.target.unconfined
        launcher = node.dialect.launcher if not found.confined else "mpirun"
        nodes = "A job has one node, and cannot reach the scheduler (no srun). " if found.confined else ""
        notes = {
            f"Scheduler: {site.target.kind}. Each command is a batch job with {site.target.defaults.cpus or 1} CPUs "
            f"unless it asks for more. {nodes}Start the ranks of a parallel job with {launcher}. Queues": queues,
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
                    [receipt] = await self.run([Job("probe", run, None, site, request, [])])
            except TimeoutError:
                return None
            if receipt.state != "completed":
                said = job_output(run, receipt.job_id, "stderr", 400).strip()
                raise BadInput(f"no job runs on the target {site.name}: {said or receipt.reason}")
            return probe.parse(job_output(run, receipt.job_id))

    async def check(self, site: Site) -> list[Check]:
        """It does not wait for a cluster that is away, and submits nothing unless the login node has no sandbox."""
        node, image = self.cluster(site).node, site.target.defaults.image
        where = site.target.host or "this machine"
        programs = shlex.join([*node.dialect.programs, "timeout", "sha256sum"])
        try:
            looked = await node.run(f"for name in {programs}; do command -v $name >/dev/null || echo $name; done")
            if missing := looked.stdout.split():
                remedy = "give the target the `host` of a login node, or choose another with --target"
                detail = f"{where} has no {', '.join(missing)}"
                return [Check(name="cluster", status="failed", detail=detail, remedy=remedy)]
            checks = [await self._check_scheduler(site), Check(name="scratch", status="ok", detail=await node.root())]
            if image:
                await node.must(f"{node.prologue(site.target.defaults.modules)}\n{batch.FIND_RUNTIME}", "use images")
                await self.cluster(site).installer.image(site)
            return [*checks, await self._check_sandbox(site)]
        except AriError as error:
            return [Check(name="cluster", status="failed", detail=str(error), remedy=f"mend the target {site.name}")]

    async def _check_sandbox(self, site: Site) -> Check:
        defaults = site.target.defaults
        try:
            confinement.require_one_node(self.cluster(site).node, defaults.nodes)
            if defaults.image:
                return Check(name="sandbox", status="ok", detail=f"batch jobs run in the image {defaults.image}")
            if site.target.unconfined:
                remedy = f"remove targets.{site.name}.unconfined, unless jobs need several nodes"
                return Check(name="sandbox", status="warning", detail=UNCONFINED, remedy=remedy)
            return Check(name="sandbox", status="ok", detail=await self._try_sandbox(site))
        except confinement.NotConfined as error:
            remedy = f"ask the site for bubblewrap or Apptainer, or {error.remedy}"
            return Check(name="sandbox", status="failed", detail=error.why, remedy=remedy)

    async def _try_sandbox(self, site: Site) -> str:
        """Each job chooses again on its own node, and does not run if it finds none."""
        node, modules = self.cluster(site).node, site.target.defaults.modules
        scratch = await node.root()
        folder = Folder(Path(f"{scratch}/trial.{uuid.uuid4().hex[:8]}"))
        root, facts = shlex.quote(str(folder.root)), f"{folder.root}/facts"
        trial = confinement.confined(node, ":", folder, scratch=scratch, modules=modules, network=False, facts=facts)
        output = await node.run(f"mkdir -p {root}/{{job,tmp}}; (\n{trial}\n) >&2; cat {root}/facts; rm -rf {root}")
        sandbox = output.stdout.strip().removeprefix("sandbox=")
        if sandbox and not sandbox.startswith(confinement.REFUSED):
            return f"{sandbox}, as tried on the login node"
        if site.target.probe_seconds and await self._look_at_compute_node(site):
            return "one starts on the compute nodes, though not on the login node"
        raise confinement.NotConfined(site.name, f"{output.complaint}, and no compute node was free to try")

    async def _check_scheduler(self, site: Site) -> Check:
        node = self.cluster(site).node
        request = held_to_limits(JobRequest(command="true", seconds=60), site)
        job = _as_rerun(Job("check", self._runtime.workspace.run("check"), None, site, request, []))
        launch, wanted = batch.launch_of(job, "."), batch.allocation("aricheck", [job])
        script = batch.job_script(node, site.target, wanted, ".", [launch])
        trial = f"{node.dialect.trial} <<<{shlex.quote(script)}" if node.dialect.trial else node.dialect.list_queues
        output = await node.run(trial)
        detail = f"{site.target.kind} on {site.target.host or 'this machine'}"
        if output.code == 0:
            return Check(name="scheduler", status="ok", detail=detail)
        remedy = f"see the defaults and directives of the target {site.name}"
        remedy += "; if the site grants no whole node, set its exclusive_reruns: false" if wanted.exclusive else ""
        busy = "not available" in output.complaint and "configuration" not in output.complaint
        detail += f": {output.complaint}"
        return Check(name="scheduler", status="warning" if busy else "failed", detail=detail, remedy=remedy)

    async def aclose(self) -> None:
        await asyncio.gather(*(cluster.close() for cluster in self._clusters.values()))


def _as_rerun(job: Job) -> Job:
    """Other jobs on its node would disturb its timing."""
    if not job.site.target.exclusive_reruns:
        return job
    resources = job.request.resources.model_copy(update={"exclusive": True})
    return replace(job, request=job.request.model_copy(update={"resources": resources}))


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


def open_executor(runtime: Runtime) -> aclosing[ClusterExecutor]:
    return aclosing(ClusterExecutor(runtime))
