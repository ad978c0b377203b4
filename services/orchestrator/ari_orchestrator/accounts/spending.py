"""Who has spent what, and what is reserved. The ledgers are the only record of it."""

import fcntl
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, TypeVar

from filelock import FileLock

from ari_orchestrator.runs.lease import last_owner
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import now
from ari_shared.config.lab import Policy
from ari_shared.config.run import RunConfig
from ari_shared.contracts.api import LOCAL_USER, Spending, Usage
from ari_shared.contracts.costs import CostSummary
from ari_shared.contracts.inputs import RunMeta
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run, Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")


def _unless_damaged(read: Callable[[], T | None]) -> T | None:
    """The books are kept over all runs, so one that is damaged must not stop the lab."""
    try:
        return read()
    except (BadInput, PermissionError) as error:
        log.warning("a damaged checkpoint is passed over: %s", error)
        return None


def meta_of(run: Run) -> RunMeta:
    return _unless_damaged(lambda: run.read_optional(layout.META, RunMeta)) or RunMeta(run_id=run.id)


def config_of(run: Run) -> RunConfig | None:
    return _unless_damaged(lambda: read_run_config(run))


def owner_of(run: Run) -> str:
    return meta_of(run).owner or LOCAL_USER


def is_active(run: Run) -> bool:
    """Being driven, or left for an orchestrator to take up."""
    owner = last_owner(run)
    return bool(owner and owner.task_id)


def payer_of(workspace: Workspace, run: Run) -> Run:
    config = config_of(run)
    root = config.budget.charged_to if config else None
    return (workspace.relative(root) if root else None) or run


def admission(workspace: Workspace) -> FileLock:
    """It blocks, so take it in a thread."""
    return FileLock(workspace.lab / "admission.lock")


def mark_calling(payer: Run) -> BinaryIO:
    """Until the file is closed, or this process dies, the payer's budget counts as reserved."""
    payer.file(layout.RECORDS).mkdir(parents=True, exist_ok=True)
    file = payer.file(layout.CALLS_LOCK).open("a+b")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def is_calling(payer: Run) -> bool:
    try:
        with payer.file(layout.CALLS_LOCK).open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def by_month(payer: Run) -> dict[str, CostSummary]:
    path = payer.file(layout.LEDGER)
    return _by_month(path, files.fresh_status(path).st_size) if files.exists(path) else {}


@lru_cache(maxsize=4096)
def _by_month(path: Path, size: int) -> dict[str, CostSummary]:
    months: dict[str, CostSummary] = defaultdict(CostSummary)
    for line in files.read_lines(path, 0, size)[0]:
        months[str(line.get("timestamp"))[:7]].add(line)
    return dict(months)


def keep_books(workspace: Workspace, run: Run) -> None:
    """Before a run is deleted: its ledger moves to an account, so that deleting makes no room under a cap."""
    if payer_of(workspace, run) == run and run.file(layout.LEDGER).exists():
        account = workspace.account(run.id)
        files.write_json(account.file(layout.META), meta_of(run))
        files.write(account.file(layout.LEDGER), run.file(layout.LEDGER).read_bytes())


def spent_by(payer: Run) -> tuple[float, int]:
    """Dollars and tokens, over all time."""
    months = by_month(payer).values()
    return sum(cost.total_cost_usd for cost in months), sum(cost.total_tokens for cost in months)


def usage(workspace: Workspace, policy: Policy, month: str | None = None, *, unreserved: Run | None = None) -> Usage:
    """A child run's calls are in its root's ledger too, so only roots are counted."""
    month, runs = month or now()[:7], workspace.runs()
    current = month == now()[:7]
    active = {payer_of(workspace, run).id for run in runs if is_active(run)}
    roots = [run for run in runs if payer_of(workspace, run) == run]
    ids = {run.id for run in roots}  # a deletion that was cut short leaves both the run and its account
    users, lab = {name: Spending() for name in policy.users}, Spending()
    for payer in [*roots, *(account for account in workspace.accounts() if account.id not in ids)]:
        cost = by_month(payer).get(month, CostSummary())
        running = current and payer.id in active and payer != unreserved
        reserving = running or (current and payer != unreserved and is_calling(payer))
        for spending in (lab, users.setdefault(owner_of(payer), Spending())):
            _add(spending, cost)
            spending.active_runs += running
            if reserving:
                _reserve(spending, payer)
    lab.cap_usd, lab.cap_tokens = policy.monthly_usd, policy.monthly_tokens
    return Usage(month=month, lab=lab, users={name: capped(users[name], policy, name) for name in sorted(users)})


def capped(spending: Spending, policy: Policy, user: str) -> Spending:
    allowance = policy.allowance(user)
    return spending.model_copy(update={"cap_usd": allowance.monthly_usd, "cap_tokens": allowance.monthly_tokens})


def _add(spending: Spending, cost: CostSummary) -> None:
    spending.usd += cost.total_cost_usd
    spending.tokens += cost.total_tokens
    spending.unpriced_tokens += cost.unpriced_tokens
    spending.calls += cost.call_count
    for model, share in cost.by_model.items():
        spending.usd_by_model[model] = spending.usd_by_model.get(model, 0) + share.cost_usd


def _reserve(spending: Spending, payer: Run) -> None:
    if config := config_of(payer):
        usd, tokens = spent_by(payer)
        spending.reserved_usd += max(0, config.budget.usd - usd)
        spending.reserved_tokens += max(0, config.budget.tokens - tokens)
