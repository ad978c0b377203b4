"""A hard budget that any number of processes share through the checkpoint.

`cost_trace.jsonl` is the ledger. Before a call, its worst case is put down as a hold: an empty file whose name says
the amount. A caller writes its hold first and counts afterwards, so two cannot both take the last of the money.
"""

import asyncio
import random
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ari_shared import files
from ari_shared.config.model import BudgetConfig
from ari_shared.errors import BudgetSpent
from ari_shared.operations import Data
from ari_shared.records import keep
from ari_shared.workspace import Run, digest


class CostLine(Data):
    timestamp: str
    run_id: str
    node_id: str | None
    phase: str
    skill: str
    model: str
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    estimated_cost_usd: float
    priced: bool
    """False when the model's price is unknown; its tokens then count against the token budget."""
    embedding_tokens: int = 0
    component: str | None = None
    op: str | None = None
    backend: str | None = None
    latency_ms: int | None = None
    step: str | None = None


class Share(Data):
    cost_usd: float = 0
    tokens: int = 0


class CostSummary(Data):
    total_cost_usd: float = 0
    total_tokens: int = 0
    unpriced_tokens: int = 0
    call_count: int = 0
    by_phase: dict[str, Share] = {}
    by_model: dict[str, Share] = {}

    def add(self, line: dict[str, Any]) -> None:
        cost, tokens = line.get("estimated_cost_usd") or 0, line.get("total_tokens") or 0
        self.total_cost_usd += cost
        self.total_tokens += tokens
        self.unpriced_tokens += 0 if line.get("priced", True) else tokens
        self.call_count += 1
        for shares, key in ((self.by_phase, "phase"), (self.by_model, "model")):
            share = shares.setdefault(line.get(key) or "", Share())
            share.cost_usd += cost
            share.tokens += tokens


@dataclass(frozen=True)
class Amount:
    usd: float
    tokens: int
    """Only those without a price."""


class Ledger:
    def __init__(self, checkpoint: Path) -> None:
        self._trace, self._holds = checkpoint / "cost_trace.jsonl", checkpoint / "records" / "holds"
        self._summary, self._offset = CostSummary(), 0
        self._reading = threading.Lock()  # reports and the API read it from threads, and no line may count twice

    def summary(self) -> CostSummary:
        with self._reading:
            lines, self._offset = files.read_lines(self._trace, self._offset)
            for line in lines:
                self._summary.add(line)
        return self._summary

    async def charge(self, line: CostLine) -> None:
        await keep(lambda: files.append_line(self._trace, line))

    @asynccontextmanager
    async def hold(
        self, step: str, worst: Amount, budget: BudgetConfig, share: float, seconds: float
    ) -> AsyncIterator[None]:
        """Wait until the call's worst case fits beside those in flight, or raise if it never can."""
        self._holds.mkdir(parents=True, exist_ok=True)
        while True:
            mine = self._holds / f"{digest(step)}_{worst.usd!r}_{worst.tokens}_{time.time() + seconds:.3f}"
            mine.touch()
            try:
                others, spent = self._held_by_others(digest(step)), self.summary()
                left = Amount(
                    budget.usd * share - spent.total_cost_usd, int(budget.tokens * share) - spent.unpriced_tokens
                )
                _require_room(worst, left, spent, budget)
                if _fits(worst, Amount(left.usd - others.usd, left.tokens - others.tokens)):
                    yield
                    return
            finally:
                mine.unlink(missing_ok=True)
            await asyncio.sleep(random.uniform(0.05, 0.5))

    def _held_by_others(self, own_key: str) -> Amount:
        """A hold from an earlier delivery of the same step, or past its time, was left by a crash."""
        holds = [path.name.split("_") for path in self._holds.iterdir()]
        live = [hold for hold in holds if len(hold) == 4 and hold[0] != own_key and float(hold[3]) > time.time()]
        return Amount(sum(float(hold[1]) for hold in live), sum(int(hold[2]) for hold in live))


def _fits(worst: Amount, left: Amount) -> bool:
    return worst.usd <= max(left.usd, 0) and worst.tokens <= max(left.tokens, 0)


def _require_room(worst: Amount, left: Amount, spent: CostSummary, budget: BudgetConfig) -> None:
    if _fits(worst, left):
        return
    if worst.usd:
        used, remedy = f"${spent.total_cost_usd:.2f} of ${budget.usd:.2f}", "--budget USD"
    else:
        used, remedy = f"{spent.unpriced_tokens:,} of {budget.tokens:,} tokens", "--budget-tokens N"
    raise BudgetSpent(f"the budget has no room for another model call ({used} spent); raise it with {remedy}")


def ledger_of(run: Run) -> Ledger:
    """One per run and process, so that each line is read once."""
    return _ledger(run.checkpoint, run.checkpoint.stat().st_ino)


@lru_cache(maxsize=256)
def _ledger(checkpoint: Path, inode: int) -> Ledger:
    return Ledger(checkpoint)
