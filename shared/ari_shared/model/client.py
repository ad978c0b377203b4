"""The model as a task sees it. Every reply is recorded under its step before it is used."""

import logging
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from ari_shared.base import telemetry
from ari_shared.base.errors import BadReply, ModelRefused
from ari_shared.base.files import M, describe
from ari_shared.base.text import shorten
from ari_shared.model import transport
from ari_shared.model.backend import Ask, Backend, Prepared
from ari_shared.model.facts import ModelFacts
from ari_shared.model.messages import CHARS_PER_TOKEN, Message, ToolSpec, Turn, assistant, user
from ari_shared.model.patience import insist
from ari_shared.model.purse import Purse
from ari_shared.model.replies import read_object
from ari_shared.model.schemas import Schema, schema_of
from ari_shared.model.strategy import strategy
from ari_shared.store.ledger import Paid
from ari_shared.store.records import Records

log = logging.getLogger(__name__)
T = TypeVar("T")
Prompt = str | list[Message]
ATTEMPTS = 3
PROBE = "Reply with the word: ready"
THINKING_TOKENS = 8192
"""The least that a model which thinks is allowed, since its thoughts count against the limit."""


def _through_an_agent(ask: Ask, facts: ModelFacts, api_key: str | None, timeout: float) -> Prepared:
    from ari_shared.model.acp import asking  # the protocol's types are slow to import

    return asking.prepare(ask, facts, timeout)


BACKENDS: dict[str, Backend] = {"acp": _through_an_agent}
"""By the provider in a model's name. litellm serves all others."""


class PaidTurn(Turn, Paid):
    """A reply as it is recorded."""

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.calls or self.cut_off)


class Model:
    """Raises BadReply when this prompt got nothing usable, ModelRefused when the provider failed, or BudgetSpent."""

    def __init__(self, records: Records, purse: Purse) -> None:
        self._records, self._purse, self._config = records, purse, purse.config
        self.facts, self.strategy = purse.facts, strategy(purse.config)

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

        return await self._until_usable(step, prompt, read, temperature, max_tokens, (kind.__name__, schema_of(kind)))

    async def write(
        self, step: str, prompt: Prompt, *, temperature: float | None = None, max_tokens: int = 4096
    ) -> str:
        """A whole, non-empty text."""
        return await self._until_usable(step, prompt, str, temperature, max_tokens, None)

    async def act(
        self, step: str, messages: list[Message], tools: Sequence[ToolSpec], *, max_tokens: int = 8192
    ) -> Turn:
        """One turn with tools. It may hold no call."""
        return await self._turn(step, Ask(messages, max_tokens, self._config.temperature, tools=tools))

    async def _until_usable(
        self,
        step: str,
        prompt: Prompt,
        read: Callable[[str], T],
        temperature: float | None,
        max_tokens: int,
        schema: tuple[str, Schema] | None,
    ) -> T:
        messages, problem = [user(prompt)] if isinstance(prompt, str) else prompt, ""
        temperature = self._config.temperature if temperature is None else temperature
        for attempt in range(ATTEMPTS):
            turn = await self._turn(f"{step}.{attempt}", Ask(messages, max_tokens, temperature, schema))
            try:
                return read(_whole_text(turn))
            except ValueError as error:
                problem = describe(error) if isinstance(error, ValidationError) else str(error)
            retry = user(f"That reply cannot be used: {problem}. Answer again.")
            messages = [*messages, assistant(shorten(turn.text, 2000)), retry]
            if turn.cut_off and self.strategy.may_think:
                max_tokens *= 2
        wanted = schema[0] if schema else "text"
        raise BadReply(f"{self.facts.name} gave no usable {wanted} in {ATTEMPTS} attempts: {problem}")

    async def _turn(self, step: str, ask: Ask) -> Turn:
        least = THINKING_TOKENS if self.facts.thinks and self.strategy.may_think else 0
        ask = replace(ask, max_tokens=max(ask.max_tokens, least), explain_format=self.strategy.reads_instructions)
        asked = self._purse
        try:
            return await self._answer(step, ask)
        except ModelRefused as error:
            if (dearer := asked.for_the_runs_model()) is None:
                raise
            log.info("%s; asking %s in its place", error, dearer.facts.name)
        self._purse, self.facts = dearer, dearer.facts
        return await self._answer(step, ask)

    async def _answer(self, step: str, ask: Ask) -> Turn:
        probe, seconds = partial(self._probe, step, ask.max_tokens), self._config.retry_seconds
        turn = await self._purse.recorded(self._records, step, PaidTurn)
        turn = turn or await insist(partial(self._pay_for, step, ask), probe, seconds, self._purse.spender)
        # Also when it was recorded, or each resume during such an outage would use up one of the step's attempts.
        if turn.is_blank and (await insist(probe, probe, seconds)).is_blank:
            raise ModelRefused(f"{self.facts.name} gives an empty reply to even the simplest request")
        return turn

    async def _probe(self, step: str, max_tokens: int) -> PaidTurn:
        """It is never read back, and allows as long a reply as the step's, since some limits go by that."""
        return await self._pay_for(f"{step}.probe{uuid.uuid4().hex[:8]}", Ask([user(PROBE)], max_tokens, 0))

    async def _pay_for(self, step: str, ask: Ask) -> PaidTurn:
        prepare = BACKENDS.get(self.facts.name.partition("/")[0], transport.prepare)
        request = prepare(ask, self.facts, self._purse.api_key, self._config.timeout_seconds)
        most = request.prompt_tokens, request.max_tokens
        return await self._purse.pay(self._records, step, PaidTurn, most, partial(self._send, step, request))

    async def _send(self, step: str, request: Prepared) -> PaidTurn:
        provider, _, name = self.facts.name.partition("/")
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": name}
        with telemetry.span(f"chat {name}", attributes | {"ari.role": self._purse.role}) as span:
            turn, usage = await request.send()
            span.set_attribute("gen_ai.usage.input_tokens", usage.prompt_tokens)
            span.set_attribute("gen_ai.usage.output_tokens", usage.completion_tokens)
            span.set_attribute("ari.cost_usd", usage.cost_usd or 0.0)
        return PaidTurn(**dict(turn), charge=self._purse.charge_for(step, usage))


def _whole_text(turn: Turn) -> str:
    if turn.cut_off:
        raise ValueError("it was cut off at the length limit, so keep it shorter")
    if not turn.text:
        raise ValueError("it was empty")
    return turn.text
