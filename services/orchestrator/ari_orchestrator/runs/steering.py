"""A user's orders. Anyone may leave one in the checkpoint; the run's owner journals it and obeys."""

import asyncio

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.runs.orders import leave_order, left_orders, state_as_ordered
from ari_orchestrator.runs.refusals import require_budget, require_possible
from ari_shared.contracts.events import StatusChanged, Steered, Steering
from ari_shared.science.state import RunState
from ari_shared.store.run_config import read_run_config, save_run_config
from ari_shared.store.workspace import Run

POLL_SECONDS = 0.2


class Stopped(Exception):
    """The user stopped the run."""


def give_order(run: Run, order: Steering) -> bool:
    """Returns whether the run is live. If not, the order waits for the next `ari resume`."""
    require_possible(run, order, live=is_held(run))
    require_budget(run, order.budget_usd, order.budget_tokens)
    leave_order(run, order)
    return is_held(run)  # asked afterwards: an owner looks for orders once more when it has let go


async def take_orders(journal: Journal) -> None:
    async with journal.taking_orders:
        for path, order in left_orders(journal.run).items():
            if path.stem not in journal.state.orders:
                _set_budget(journal.run, order)
                await journal.append(Steered(id=path.stem, order=order))
            if order.action == "stop":
                raise Stopped  # the order stays until the run has ended, so that a crash now does not undo it
            path.unlink()
        status, paused = journal.state.status, journal.state.paused
        if status != "waiting" and paused != (status == "paused"):
            await journal.append(StatusChanged(status="paused" if paused else "running"))


async def relay_pauses(state: RunState, child: Run) -> None:
    """A child run pauses and carries on with its parent."""
    relayed = state_as_ordered(child).paused
    while True:
        if state.paused != relayed:
            relayed = state.paused
            leave_order(child, Steering(action="pause" if relayed else "continue"))
        await asyncio.sleep(POLL_SECONDS)


async def follow_orders(journal: Journal) -> None:
    while True:
        await take_orders(journal)
        await asyncio.sleep(POLL_SECONDS)


async def wait_for_approval(journal: Journal) -> int | None:
    """The index of the idea that the user chose, if they named one."""
    if journal.state.approval is None:
        message = f"read idea.json, then: ari approve {journal.run.id} [--idea N]"
        if journal.state.is_question:
            message = f"read the design in `ari status` or design.json, then: ari approve {journal.run.id}"
        async with journal.taking_orders:
            await journal.append(StatusChanged(status="waiting", message=message))
        while journal.state.approval is None:
            await asyncio.sleep(POLL_SECONDS)
        await journal.append(StatusChanged(status="running"))
    return journal.state.approval.idea_index


def _set_budget(run: Run, order: Steering) -> None:
    given = {"usd": order.budget_usd, "tokens": order.budget_tokens}
    changes = {key: value for key, value in given.items() if value is not None}
    if changes and (config := read_run_config(run)):
        save_run_config(run, config.changed("budget", **changes))
