"""What every paid call needs: the provider's key, room in the budget, and a line in the ledger."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

from ari_shared.config.model import LlmConfig, Role
from ari_shared.config.run import read_run_config
from ari_shared.model.budget import Amount, CostLine, ledger_of
from ari_shared.model.facts import api_key_for, facts_for
from ari_shared.model.transport import Answer
from ari_shared.workspace import Run

if TYPE_CHECKING:
    from ari_shared.task import Task


class Purse:
    """A task's means of paying one role's model."""

    def __init__(self, task: "Task", config: LlmConfig, role: Role) -> None:
        self._task, self._config, self._role = task, config, role
        self.facts = facts_for(config, role)

    @property
    def api_key(self) -> str | None:
        key = self._task.settings.llm_api_key
        return api_key_for(self.facts, key.get_secret_value() if key else None)

    def hold(self, step: str, prompt_tokens: int, max_tokens: int) -> AbstractAsyncContextManager[None]:
        envelope, spender = self._task.envelope, self._task.spender
        if spender is None:
            return nullcontext()
        cost = self.facts.cost(prompt_tokens, max_tokens)
        worst = Amount(0, prompt_tokens + max_tokens) if cost is None else Amount(cost, 0)
        payer = self._payer(spender)
        budget = (read_run_config(payer) or self._task.config).budget
        key = f"{envelope.run_id}/{envelope.task_id}/{step}"
        return ledger_of(payer).hold(key, worst, budget, envelope.budget_share, self._config.timeout_seconds)

    async def charge(self, step: str, answer: Answer, **fields: object) -> None:
        """`fields` replace those of the ledger's line. A child run's line goes in its payer's ledger too."""
        if spender := self._task.spender:
            line = self._cost_line(spender, step, answer).model_copy(update=fields)
            for run in {spender, self._payer(spender)}:
                await ledger_of(run).charge(line)

    def _payer(self, spender: Run) -> Run:
        root = self._task.config.budget.charged_to
        return self._task.runtime.workspace.existing_run(root) if root else spender

    def _cost_line(self, spender: Run, step: str, answer: Answer) -> CostLine:
        return CostLine(
            timestamp=answer.received_at,
            run_id=spender.id,
            node_id=self._task.node_id,
            phase=self._role,
            skill=self._task.envelope.operation,
            model=getattr(self._config.roles, self._role) or self._config.model or self.facts.name,
            prompt_tokens=answer.prompt_tokens,
            completion_tokens=answer.completion_tokens,
            total_tokens=answer.prompt_tokens + answer.completion_tokens,
            estimated_cost_usd=answer.cost_usd or 0,
            priced=answer.cost_usd is not None,
            backend=self.facts.name.partition("/")[0],
            latency_ms=round(answer.turn.seconds * 1000),
            step=f"{self._task.id}/{step}",
        )
