"""The model as a task sees it. Every reply is recorded under its step before it is used."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from pydantic import ValidationError

from ari_shared import telemetry
from ari_shared.config.model import LlmConfig, Role
from ari_shared.errors import BadReply, ModelRefused, Unavailable
from ari_shared.files import M, describe
from ari_shared.model import transport
from ari_shared.model.messages import CHARS_PER_TOKEN, Message, ToolSpec, Turn, assistant, schema_of, user
from ari_shared.model.purse import Purse
from ari_shared.model.replies import read_object
from ari_shared.model.transport import Adjusted, Answer, Ask, Busy, Shaped, Stumbled
from ari_shared.text import shorten

if TYPE_CHECKING:
    from ari_shared.task import Task

log = logging.getLogger(__name__)
Prompt = str | list[Message]
ATTEMPTS = 3
MAX_ADJUSTMENTS = 16
THINKING_TOKENS = 8192
"""The least that a model which thinks is allowed, since its thoughts count against the limit."""


class Model:
    """Raises BadReply when this prompt got nothing usable, and ModelRefused or BudgetSpent when no prompt will."""

    def __init__(self, task: "Task", role: Role, config: LlmConfig | None = None) -> None:
        self._task, self._role, self._config = task, role, config or task.config.llm
        self._purse = Purse(task, self._config, role)
        self.facts, self.small = self._purse.facts, self._config.small

    @property
    def room(self) -> int:
        """About how many characters of prompt fit, with room left for the reply."""
        return int(self.facts.context * 0.6 * CHARS_PER_TOKEN)

    async def ask(
        self,
        step: str,
        prompt: Prompt,
        kind: type[M],
        *,
        check: Callable[[M], object] | None = None,
        temperature: float | None = None,
        max_tokens: int = 4096,
    ) -> M:
        """A structured reply. A ValueError from `check` goes back to the model, like a schema error."""

        def read(text: str) -> M:
            value = kind.model_validate(read_object(text))
            if check:
                check(value)
            return value

        schema = kind.__name__, schema_of(kind)
        messages, problem = _messages(prompt), ""
        for attempt in range(ATTEMPTS):
            turn = await self._turn(f"{step}.{attempt}", self._ask(messages, max_tokens, temperature, schema=schema))
            try:
                return read(_whole_text(turn))
            except ValueError as error:
                problem = describe(error) if isinstance(error, ValidationError) else str(error)
            messages, max_tokens = self._again(messages, turn, problem, max_tokens)
        raise BadReply(f"{self.facts.name} gave no usable {kind.__name__} in {ATTEMPTS} attempts: {problem}")

    async def write(
        self, step: str, prompt: Prompt, *, temperature: float | None = None, max_tokens: int = 4096
    ) -> str:
        """A whole, non-empty text."""
        messages, problem = _messages(prompt), ""
        for attempt in range(ATTEMPTS):
            turn = await self._turn(f"{step}.{attempt}", self._ask(messages, max_tokens, temperature))
            try:
                return _whole_text(turn)
            except ValueError as error:
                problem = str(error)
            messages, max_tokens = self._again(messages, turn, problem, max_tokens)
        raise BadReply(f"{self.facts.name} gave no usable text in {ATTEMPTS} attempts: {problem}")

    async def act(
        self, step: str, messages: list[Message], tools: Sequence[ToolSpec], *, max_tokens: int = 8192
    ) -> Turn:
        """One turn with tools. It may hold no call."""
        return await self._turn(step, self._ask(messages, max_tokens, None, tools=tools))

    def _ask(
        self,
        messages: list[Message],
        max_tokens: int,
        temperature: float | None,
        *,
        schema: tuple[str, dict[str, object]] | None = None,
        tools: Sequence[ToolSpec] = (),
    ) -> Ask:
        warmth = self._config.temperature if temperature is None else temperature
        if self.facts.thinks and not self.small:
            max_tokens = max(max_tokens, THINKING_TOKENS)
        return Ask(messages, max_tokens, warmth, schema, tools, explain_format=not self.small)

    def _again(self, messages: list[Message], turn: Turn, problem: str, max_tokens: int) -> tuple[list[Message], int]:
        retry = [assistant(shorten(turn.text, 2000)), user(f"That reply cannot be used: {problem}. Answer again.")]
        # A reasoning model may have spent its whole allowance on thought; a small one is only rambling.
        return [*messages, *retry], max_tokens * 2 if turn.cut_off and not self.small else max_tokens

    async def _turn(self, step: str, ask: Ask) -> Turn:
        return self._task.records.get(step, Turn) or await self._persist(step, ask)

    async def _persist(self, step: str, ask: Ask) -> Turn:
        """Try until the deadline, leaving out whatever the provider objects to."""
        deadline, wait, adjustments = math.inf, 0.25, 0
        while True:
            try:
                return await self._pay_for(step, ask)
            except Adjusted as change:
                log.info("%s", change)
                if (adjustments := adjustments + 1) > MAX_ADJUSTMENTS:
                    raise BadReply(f"{self.facts.name} keeps rejecting the request: {change}") from None
            except Unavailable as error:
                # Counted from the first failure, or one request that timed out would use it all up.
                deadline = min(deadline, time.monotonic() + self._config.retry_seconds)
                pause = wait * random.uniform(0.5, 1) + (error.seconds if isinstance(error, Busy) else 0)
                if time.monotonic() + pause > deadline:
                    if isinstance(error, Stumbled) and await self._answers_others(step):
                        raise BadReply(f"{error}, though it answers other prompts") from None
                    limit = f"ARI_LLM_RETRY_SECONDS allows {self._config.retry_seconds:.0f} s"
                    raise ModelRefused(f"{error}; gave up, as {limit}") from None
                log.warning("%s; trying again", error)
                await asyncio.sleep(pause)
                wait = min(wait * 2, 30)

    async def _answers_others(self, step: str) -> bool:
        """One prompt that a server cannot digest fails its own step, and not the run."""
        try:
            await self._pay_for(f"{step}.probe", self._ask([user("Reply with the word: ready")], 16, None))
        except (Unavailable, Adjusted):
            return False
        return True

    async def _pay_for(self, step: str, ask: Ask) -> Turn:
        shaped, patience = transport.shape(ask, self.facts), self._config.timeout_seconds
        provider, _, name = self.facts.name.partition("/")
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": name}
        async with self._hold(step, shaped), self._task.records.alone(step, patience):
            # Another replica may have got the reply while this one waited, retried or was frozen.
            if (recorded := self._task.records.get(step, Turn)) is not None:
                return recorded
            with telemetry.span(f"chat {name}", attributes | {"ari.role": self._role}) as span:
                answer = await transport.send(ask, shaped, self.facts, self._purse.api_key, patience)
                span.set_attribute("gen_ai.usage.input_tokens", answer.prompt_tokens)
                span.set_attribute("gen_ai.usage.output_tokens", answer.completion_tokens)
                span.set_attribute("ari.cost_usd", answer.cost_usd or 0.0)
            # Once paid for, a reply is kept even if the task is cancelled now.
            keeping = asyncio.create_task(self._keep(step, answer))
            try:
                return await asyncio.shield(keeping)
            finally:
                await asyncio.wait([keeping])

    def _hold(self, step: str, shaped: Shaped) -> AbstractAsyncContextManager[None]:
        return self._purse.hold(step, shaped.prompt_tokens, shaped.max_tokens)

    async def _keep(self, step: str, answer: Answer) -> Turn:
        await self._purse.charge(step, answer)
        return await self._task.records.commit(step, answer.turn)


def _messages(prompt: Prompt) -> list[Message]:
    return [user(prompt)] if isinstance(prompt, str) else prompt


def _whole_text(turn: Turn) -> str:
    if turn.cut_off:
        raise ValueError("it was cut off at the length limit, so keep it shorter")
    if not turn.text:
        raise ValueError("it was empty")
    return turn.text
