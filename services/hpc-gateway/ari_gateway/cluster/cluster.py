"""The life of a batch job on one cluster, whatever its scheduler."""

import asyncio
import logging
import shlex
from collections.abc import Sequence

from ari_gateway import allowance, tickets
from ari_gateway.attempt import attempt, existing_receipt
from ari_gateway.cluster import batch, confinement, outcome, staging, submission
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.cluster.polling import Poller, Watch
from ari_gateway.cluster.shell import Lost
from ari_gateway.cluster.software import Installer
from ari_gateway.executor import Interrupted, Job, Site
from ari_gateway.tickets import Ticket
from ari_shared.base.errors import AriError
from ari_shared.contracts.cluster import QueuedJob
from ari_shared.contracts.jobs import Receipt
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import waits
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)
CANCEL_SECONDS = 30
DATASET_DAYS = 30
"""A copy of a dataset that no job has used for this long is removed."""
TAIL_BYTES = 20_000
_q = shlex.quote


class Cluster:
    def __init__(self, runtime: Runtime, site: Site) -> None:
        self._runtime = runtime
        private = [runtime.workspace.root.resolve(), runtime.workspace.checkpoints.resolve()]
        self.node = LoginNode(site.name, site.target.kind, site.target, private)
        self.installer = Installer(runtime, self.node)
        self._poller = Poller(self.node)
        self._runs: dict[str, Run] = {}

    async def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        """In one allocation. If it has been submitted already, by anyone, this only waits for it."""
        run = self._runs[jobs[0].run.id] = jobs[0].run
        wanted = batch.allocation("ari", jobs)
        self.node.dialect.directives(wanted)  # refuse a bad request before it is recorded
        confinement.require_one_node(self.node, wanted.nodes)
        local = len(jobs) == 1 and batch.suits_login_node(jobs[0])
        ticket = await tickets.issue(run, self.node.name, [job.id for job in jobs], on_login_node=local)
        try:
            folder = f"{await self._run_folder(run)}/{ticket.name}"
            if not ticket.scheduler_job_id:
                await self._submit(ticket, folder, jobs)
            receipts = await self._collect(ticket, folder, jobs, await self._wait(run, ticket, folder))
        except asyncio.CancelledError:
            if not self._runtime.leaving:
                await self.abandon(run, ticket)
            raise
        except (Interrupted, confinement.NotConfined):  # there is no result to keep
            await self.abandon(run, ticket)
            raise
        except AriError:
            if existing_receipt(run, jobs[-1].id):  # another replica finished it, and tidied up
                receipts = [receipt for job in jobs if (receipt := existing_receipt(run, job.id))]
            elif ticket.scheduler_job_id:  # its results stay on the cluster for the next attempt
                raise
            else:
                await self.abandon(run, ticket)
                raise
        await self.abandon(run, ticket, ended=True)
        return receipts

    async def _run_folder(self, run: Run) -> str:
        return f"{await self.node.root()}/runs/{run.identity}"

    async def _objects(self, run: Run) -> str:
        """By its present name, so that a copy of a run does not tidy away the original's."""
        return f"{await self.node.root()}/runs/{run.id}/objects"

    async def _submit(self, ticket: Ticket, folder: str, jobs: Sequence[Job]) -> None:
        node, run = self.node, jobs[0].run
        if not await node.has(f"{folder}/job.sh"):
            if existing_receipt(run, jobs[-1].id):
                raise AriError("another replica has run this job")
            await self._stage(ticket, folder, jobs)
        if ticket.on_login_node:
            start = "set -m; nohup nice bash job.sh >>scheduler.log 2>&1 &"
            await node.must(f"cd {_q(folder)} || exit\nif mkdir submit.1; then {start} fi", "start a command")
            return
        ticket.scheduler_job_id = await submission.submit(node, ticket.name, folder, self._poller.has_jobs)
        await tickets.save(run, ticket)
        log.info("%s is job %s on target %s", jobs[0].id, ticket.scheduler_job_id, node.name)

    async def _stage(self, ticket: Ticket, folder: str, jobs: Sequence[Job]) -> None:
        """`job.sh` is written last, so a folder that has it is complete."""
        node, steps = self.node, [f"{folder}/{number}" for number in range(len(jobs))]
        await staging.send_files(node, await self._objects(jobs[0].run), jobs, steps)
        scripts, launches = dict[str, str](), []
        for job, step in zip(jobs, steps, strict=True):
            software = await self.installer.software(job, step)
            copied = node.config.unconfined and not software.image
            datasets = [await staging.place_dataset(node, one, step, copied=copied) for one in job.datasets]
            launches.append(batch.launch_of(job, step, on_login_node=ticket.on_login_node))
            scripts |= batch.step_scripts(node, job, launches[-1], software, datasets, await node.root())
        wanted = batch.allocation(ticket.name, jobs)
        scripts[f"{folder}/job.sh"] = batch.job_script(node, jobs[0].site.target, wanted, folder, launches)
        await node.write(scripts)

    async def _wait(self, run: Run, ticket: Ticket, folder: str) -> Watch:
        config = self.node.config
        most = config.login_seconds + config.late_seconds if ticket.on_login_node else None
        noting = waits.noting(self._runtime.workspace, run.id, ticket.name)
        with self._poller.watching(ticket.scheduler_job_id, folder) as watch, noting as watch.waiting:
            await outcome.wait_for_end(self._poller, watch, config.late_seconds, most)
        if watch.job_id and not watch.marker and not watch.ended:  # in case it is alive after all
            await self.node.patiently(self.node.run, self.node.dialect.cancel([watch.job_id]))
        return watch

    async def _collect(self, ticket: Ticket, folder: str, jobs: Sequence[Job], watch: Watch) -> list[Receipt]:
        report, receipts = await outcome.read_report(self.node, folder), []
        objects = await self._objects(jobs[0].run)
        for job in jobs:
            number = ticket.job_ids.index(job.id)
            launch = batch.launch_of(job, f"{folder}/{number}", on_login_node=ticket.on_login_node)
            sandbox = "apptainer" if job.request.resources.image else report.facts.get(f"{number}/sandbox", "none")
            if sandbox.startswith(confinement.REFUSED):
                where = report.facts.get("nodes") or "the login node"
                why = f"no sandbox starts on {where} ({sandbox.removeprefix(confinement.REFUSED)})"
                raise confinement.NotConfined(self.node.name, why)
            ended = outcome.step_ending(report, watch.status, number, launch, sandbox)
            ended.scheduler_job_id = ticket.scheduler_job_id
            async with attempt(job) as local:
                if problem := await staging.fetch_files(self.node, objects, str(launch.folder.root), local):
                    state = "failed" if ended.state == "completed" else ended.state
                    ended.state, ended.reason = state, "; ".join(filter(None, [ended.reason, problem]))
                receipts.append(await local.finish(ended))
        return receipts

    async def abandon(self, run: Run, ticket: Ticket, *, ended: bool = False) -> None:
        """If the cluster cannot be reached the ticket stays, and `cancel` finds it later."""
        try:
            async with asyncio.timeout(CANCEL_SECONDS):
                await self._withdraw(run, [ticket], cancel=not ended)
        except (TimeoutError, AriError) as error:
            log.warning("job %s may still be on target %s: %s", ticket.name, self.node.name, str(error) or "no answer")

    async def _withdraw(self, run: Run, given: Sequence[Ticket], *, cancel: bool) -> None:
        node, base = self.node, await self._run_folder(run)
        ids = [await self._id_of(one, f"{base}/{one.name}") for one in given if cancel and not one.on_login_node]
        if known := [job_id for job_id in ids if job_id]:
            output = await node.patiently(node.run, node.dialect.cancel(known))
            if node.dialect.trouble(output) == "server_unreachable":
                raise Lost(f"the scheduler did not take the cancellation: {output.complaint}")
        if cancel and allowance.is_limited(run, node.name):
            for ticket in given:
                report = await outcome.read_report(node, f"{base}/{ticket.name}")
                used = {job_id: report.seconds(step) for step, job_id in enumerate(ticket.job_ids)}
                await allowance.settle(run, node.name, used)
        folders = shlex.join(f"{base}/{ticket.name}" for ticket in given)
        await node.must(
            f"chmod -R u+rwX {folders}; rm -rf {folders} || {{ sleep 2; rm -rf {folders}; }}; true", "tidy up"
        )
        for ticket in given:
            tickets.withdraw(run, ticket)

    async def _id_of(self, ticket: Ticket, folder: str) -> str | None:
        """A submission that is under way is waited for, or its job would be left behind."""
        while not ticket.scheduler_job_id:
            latest = await self.node.patiently(submission.latest_attempt, self.node, folder)
            if latest.job_id or latest.state == "none":
                return latest.job_id
            if latest.state != "busy":
                return await submission.search(self.node, ticket.name)
            await asyncio.sleep(0.5)
        return ticket.scheduler_job_id

    async def cancel(self, run: Run) -> None:
        """By the ids on the run's own tickets, so no other job is touched."""
        try:
            async with asyncio.timeout(CANCEL_SECONDS):
                if left := tickets.outstanding(run, self.node.name):
                    await self._withdraw(run, left, cancel=True)
                await self._tidy(run)
        except TimeoutError:
            raise AriError(f"target {self.node.name} does not answer, so its jobs may still be running") from None

    async def queued(self, run: Run, *, with_output: bool) -> list[QueuedJob]:
        base, left = await self._run_folder(run), tickets.outstanding(run, self.node.name)
        watches = [Watch(ticket.scheduler_job_id, f"{base}/{ticket.name}") for ticket in left]
        await Poller(self.node).poll(watches)
        found = []
        for ticket, watch in zip(left, watches, strict=True):
            state = "finished" if watch.marker else watch.status.state if watch.status else "unknown"
            job = QueuedJob(job_ids=ticket.job_ids, target=ticket.target, scheduler_job_id=watch.job_id, state=state)
            job.detail = watch.status.detail if watch.status else ""
            if with_output:
                tail = f"cd {_q(watch.folder)}/0 2>/dev/null && tail -c {TAIL_BYTES}"
                output = await self.node.run(f"{tail} stdout 2>/dev/null; [ ! -f stderr ] || {tail} stderr >&2")
                job.stdout, job.stderr = output.stdout, output.stderr
            found.append(job)
        return found

    async def _tidy(self, run: Run) -> None:
        """What was kept to save transfers goes when the run has no job left."""
        if not tickets.outstanding(run, self.node.name):
            folder, objects = _q(await self._run_folder(run)), _q(await self._objects(run))
            datasets = _q(f"{await self.node.root()}/datasets")
            unused = f"find {datasets} -mindepth 1 -maxdepth 1 -mtime +{DATASET_DAYS} -exec rm -rf {{}} +"
            await self.node.run(f'rm -rf {objects}; rmdir {folder} "$(dirname {objects})"; {unused}')

    async def close(self) -> None:
        try:
            async with asyncio.timeout(5):
                for run in self._runs.values():
                    await self._tidy(run)
        except (TimeoutError, AriError) as error:
            log.info("the scratch folder of target %s was not tidied: %s", self.node.name, error)
        await self.node.shell.close()
