"""Sharing the lab's workers. The queues are first come, first served, so fairness is in how much each run sends."""

import asyncio
import logging

from ari_orchestrator.accounts.permissions import read_policy
from ari_orchestrator.accounts.spending import config_of, owner_of
from ari_orchestrator.journal import read_state
from ari_orchestrator.lease import last_owner
from ari_shared.errors import AriError
from ari_shared.task import Task
from ari_shared.workspace import Workspace

log = logging.getLogger(__name__)
Wishes = dict[str, dict[str, int]]
"""By user, then by run: the nodes that it would work on at once."""


async def node_slots(task: Task) -> int:
    """How many nodes the run may have in hand now. A node that has started is never taken away."""
    wish = task.config.bfts.max_parallel_nodes
    try:
        total = read_policy(task.settings, task.runtime.workspace).node_slots
        if total is None:
            return wish
        wishes = await asyncio.to_thread(_searching, task.runtime.workspace)
    except AriError as error:
        log.warning("the run takes one slot, since its share is unknown: %s", error)
        return 1
    wishes.setdefault(owner_of(task.run), {})[task.run.id] = wish
    return shares(total, wishes)[task.run.id]


def shares(total: int, wishes: Wishes) -> dict[str, int]:
    """Evenly among users, then among each user's runs. Every run gets at least one, so that none starves."""
    by_user = _divide(total, {user: sum(runs.values()) for user, runs in wishes.items()})
    return {run: max(1, share) for user, runs in wishes.items() for run, share in _divide(by_user[user], runs).items()}


def _divide(total: int, wishes: dict[str, int]) -> dict[str, int]:
    """What a modest wish leaves goes to the others."""
    given = {}
    for position, name in enumerate(sorted(wishes, key=lambda name: (wishes[name], name))):
        given[name] = min(wishes[name], total // (len(wishes) - position))
        total -= given[name]
    return given


def _searching(workspace: Workspace) -> Wishes:
    wishes: Wishes = {}
    for run in workspace.runs():
        owner = last_owner(run)
        if owner and owner.alive and (config := config_of(run)):
            state = read_state(run)
            if "search" in state.stages and state.stages["search"].status == "running" and not state.paused:
                wishes.setdefault(owner_of(run), {})[run.id] = config.bfts.max_parallel_nodes
    return wishes
