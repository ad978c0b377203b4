"""The preflight's model check: one tiny call to each configured model."""

import asyncio
from typing import get_args

from ari_shared.base.errors import BadReply, ModelRefused
from ari_shared.config.model import LlmConfig, Role
from ari_shared.contracts.checks import CHECK_MODEL, Check, Checks, CheckSetup
from ari_shared.model.client import PROBE
from ari_shared.model.messages import user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task

PATIENCE_SECONDS = 8


@handles(CHECK_MODEL)
async def check_model(task: Task, request: CheckSetup) -> Checks:
    llm = request.config.llm
    brief = llm.model_copy(update={"retry_seconds": min(llm.retry_seconds, PATIENCE_SECONDS)})
    roles = {getattr(llm.roles, role) or llm.model: role for role in reversed(get_args(Role))}
    return Checks(checks=await asyncio.gather(*(_try(task, brief, role) for role in roles.values())))


async def _try(task: Task, config: LlmConfig, role: Role) -> Check:
    name = getattr(config.roles, role) or config.model or ""
    try:
        model = task.model(role, config)
        await model.act(role, [user(PROBE)], [], max_tokens=16)
    except (ModelRefused, BadReply) as error:
        remedy = "set ARI_MODEL, and its key in the environment or .env (ARI_LLM_API_BASE for a server of your own)"
        if name.startswith("acp/"):
            remedy = "see to the agent, or name another model in ARI_MODEL"
        return Check(name="model", status="failed", detail=str(error), remedy=remedy)
    unpriced = "; it has no listed price, so only a cost that its replies name is counted"
    return Check(name="model", status="ok", detail=f"{name} answers{'' if model.facts.usd_per_token else unpriced}")
