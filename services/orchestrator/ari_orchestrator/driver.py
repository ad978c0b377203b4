"""Owning a run: take its lease, follow its orders while it advances, and journal how it ended."""

import asyncio
import logging
from functools import partial
from itertools import count

from ari_orchestrator.advance import advance
from ari_orchestrator.exports.views import write_views
from ari_orchestrator.replay import replay
from ari_orchestrator.runs import webhook
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import Lease, Superseded, last_owner
from ari_orchestrator.runs.orders import drop_spent_orders, left_orders
from ari_orchestrator.runs.steering import Stopped, follow_orders, take_orders
from ari_orchestrator.runs.watching import first_of
from ari_shared.base.errors import AriError, Conflict, ModelRefused, Unavailable, UsageLimit
from ari_shared.base.operations import Nothing
from ari_shared.base.removing import remove
from ari_shared.bus import has_successor
from ari_shared.contracts.events import RESUME, StatusChanged
from ari_shared.contracts.jobs import CANCEL_JOBS
from ari_shared.contracts.runs import DRIVE_RUN, DriveRun, RunOutcome
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.journal import read_state
from ari_shared.store.ledger import repair_ledger
from ari_shared.store.study import Study
from ari_shared.store.sweeping import sweep
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)
OUTAGE_POLL_SECONDS = 0.5


@handles(DRIVE_RUN, holds_slot=False)
async def drive_run(task: Task, request: DriveRun) -> RunOutcome:
    """An order that came while the run was ending found it live, so the run is driven again for it."""
    known = left_orders(task.run)
    outcome = await _own(task, request, "outcome")
    for again in count(1):
        late = left_orders(task.run)
        if outcome.status == "stopped" or late.keys() <= known.keys():
            break
        known, explores = late, any(order.action in ("extend", "merge") for order in late.values())
        try:
            outcome = await _own(task, DriveRun() if explores else request, f"outcome.{again}")
        except Conflict:
            break  # whoever gave it has resumed the run
    return outcome


async def _own(task: Task, request: DriveRun, step: str) -> RunOutcome:
    while True:
        lease, finished = await _take_lease(task), False
        try:
            outcome = await task.once(step, RunOutcome, partial(_drive, task, request, lease))
            finished = True
        except Superseded as error:
            log.warning("%s", error)
        except asyncio.CancelledError:
            finished = not task.runtime.leaving
            raise
        else:
            return outcome
        finally:
            _let_go(lease, finished=finished)


def _let_go(lease: Lease, *, finished: bool) -> None:
    try:
        if finished and not lease.is_superseded():
            drop_spent_orders(lease.run)
    finally:
        lease.release(finished=finished)


async def _take_lease(task: Task) -> Lease:
    """A second delivery of the owner's own task waits to take over. Anyone else is turned away."""
    seconds = task.settings.nats.lease_seconds
    while not (lease := Lease.take(task.run, task.id, seconds)):
        owner = last_owner(task.run, seconds)
        if owner and owner.alive and owner.task_id not in (task.id, ""):
            raise Conflict(f"{task.run.id} is being driven by another process; watch it with `ari status`")
        await asyncio.sleep(0.25)
    return lease


async def _drive(task: Task, request: DriveRun, lease: Lease) -> RunOutcome:
    has_successor.set(lease.is_superseded)
    journal = Journal(lease)
    await journal.append(StatusChanged(status="running"))
    try:
        await repair_ledger(task.run, task.payer or task.run, journal.state.finished)
        await take_orders(journal)
        watchers = follow_orders(journal), _renew(task, lease), webhook.announce_waits(task.settings, journal)
        outcome = await first_of(_advance(task, journal, request), *watchers, _follow_outages(journal))
        assert outcome, "a watcher ends only by raising"
    except Stopped:
        await _cancel_jobs(task, journal)
        outcome = RunOutcome(status="stopped", message="stopped by its user")
    except asyncio.CancelledError:
        if not task.runtime.leaving:
            await _end(journal, RunOutcome(status="interrupted"))
        raise
    except (Superseded, Unavailable, OSError):
        raise  # the run is not at fault, and is taken up again
    except UsageLimit as error:
        outcome = RunOutcome(status="stopped", message=str(error))
    except ModelRefused as error:
        outcome = RunOutcome(status="failed", message=f"{error}. The work so far is kept: resume the run to carry on.")
    except AriError as error:
        outcome = RunOutcome(status="failed", message=str(error))
    except Exception as error:
        log.exception("the run crashed")
        outcome = RunOutcome(status="failed", message=f"{type(error).__name__}: {error} (see ari.log)")
    if outcome.status in ("done", "blocked") and any(task.run.file(layout.CLUSTER_JOBS).glob("*.json")):
        await _cancel_jobs(task, journal)  # those that were out at a kill, and that no agent asked for again
    await _end(journal, outcome)
    if outcome.status in ("done", "blocked"):
        await asyncio.to_thread(sweep, Study(task.run))
    await asyncio.to_thread(remove, task.run.spares)
    await webhook.announce(task.settings, journal, "run.ended")
    return outcome


async def _cancel_jobs(task: Task, journal: Journal) -> None:
    """The run ends even if its cluster cannot be reached."""
    try:
        family = [task.run]
        for run in family:
            await task.runtime.call(CANCEL_JOBS, Nothing(), run_id=run.id)
            family += filter(None, map(task.runtime.workspace.relative, read_state(run).child_run_ids))
    except AriError as error:
        warning = f"some jobs may still be running, since they could not be cancelled: {error}"
        await journal.notice(warning, until=RESUME)


def _write_report(run: Run, ending: StatusChanged) -> None:
    from ari_orchestrator.exports.reading.report import write_report

    try:
        write_report(run, ending=ending)
    except Exception:  # it is only a view, and must not undo a run that has ended
        log.exception("report.html was not written; `ari report %s` tries again", run.id)


async def _end(journal: Journal, outcome: RunOutcome) -> None:
    write_views(journal.run, journal.state, searching=False)
    ending = StatusChanged(status=outcome.status, message=outcome.message)
    if outcome.status != "interrupted":  # first, so that whoever sees the end finds the report and a free run
        await asyncio.to_thread(_write_report, journal.run, ending)
    await journal.append(ending)


async def _advance(task: Task, journal: Journal, request: DriveRun) -> RunOutcome:
    if Study(task.run).meta.replay_of:
        return await replay(task.scoped("replay"), journal)
    return await advance(task, journal, paper_only=request.paper_only)


async def _renew(task: Task, lease: Lease) -> None:
    while True:
        await asyncio.sleep(task.settings.nats.lease_seconds / 5)
        lease.renew()


async def _follow_outages(journal: Journal) -> None:
    """Tells the user that the model does not answer. Whichever service meets that leaves a note."""
    note, state = journal.run.file(layout.OUTAGE), journal.state
    note.unlink(missing_ok=True)  # a crash may have left it
    while True:
        await asyncio.sleep(OUTAGE_POLL_SECONDS)
        try:
            trouble = note.read_text()
        except FileNotFoundError:
            trouble = ""
        async with journal.taking_orders:  # or this could undo the status of a pause
            if state.status == "running" and bool(trouble) != bool(state.message):
                await journal.append(StatusChanged(status="running", message=trouble))
