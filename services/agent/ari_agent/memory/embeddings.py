"""Ranking by meaning. A text is embedded once a run, and paid for through the run's ledger."""

import asyncio
import math
import time
from collections.abc import Sequence
from pathlib import Path

from ari_shared import files
from ari_shared.config.model import RoleModels
from ari_shared.errors import BadReply
from ari_shared.model.facts import litellm_module
from ari_shared.model.messages import Turn, count_tokens
from ari_shared.model.purse import Purse
from ari_shared.model.transport import Answer
from ari_shared.operations import Data
from ari_shared.task import Task
from ari_shared.workspace import digest

BATCH = 64
MAX_CHARS = 4000
SECONDS = 30


class Vector(Data):
    version: int = 1
    values: list[float]


class Embedder:
    def __init__(self, task: Task, name: str) -> None:
        config = task.config.llm.model_copy(update={"roles": RoleModels(coding=name)})
        self._run, self._purse = task.run, Purse(task, config, "coding")
        self.facts = self._purse.facts

    async def rank(self, query: str, texts: Sequence[str]) -> list[int]:
        """Positions, nearest first. Raises BadReply when the provider gives no vectors."""
        wanted = [text[:MAX_CHARS] for text in (query, *texts)]
        missing = [text for text in dict.fromkeys(wanted) if not self._path(text).exists()]
        for start in range(0, len(missing), BATCH):
            await self._embed(missing[start : start + BATCH])
        asked, *vectors = (files.read_json(self._path(text), Vector).values for text in wanted)
        nearness = [sum(a * b for a, b in zip(asked, one, strict=False)) / (math.hypot(*one) or 1) for one in vectors]
        return sorted((at for at in range(len(texts)) if nearness[at] > 0), key=lambda at: -nearness[at])

    def _path(self, text: str) -> Path:
        return self._run.file(f"memory/vectors/{digest(f'{self.facts.name} {text}', 32)}.json")

    async def _embed(self, texts: list[str]) -> None:
        litellm, started = litellm_module(), time.monotonic()
        from openai import OpenAIError

        step, estimate = f"embed.{digest(repr(texts))}", sum(map(count_tokens, texts))
        async with self._purse.hold(step, estimate, 0):
            try:
                response = await litellm.aembedding(
                    model=self.facts.name, input=texts, api_base=self.facts.base_url, api_key=self._purse.api_key,
                    timeout=SECONDS, max_retries=1,
                )  # fmt: skip
            except OpenAIError as error:  # its text may quote the key
                raise BadReply(f"{self.facts.name} gave no embeddings ({type(error).__name__})") from None
            tokens = getattr(response.usage, "prompt_tokens", 0) or estimate
            answer = Answer(Turn(seconds=time.monotonic() - started), tokens, 0, self.facts.cost(tokens, 0))
            await self._purse.charge(
                step, answer, phase="memory", component="memory", op="embed", embedding_tokens=tokens
            )
        if len(response.data) != len(texts):
            raise BadReply(f"{self.facts.name} gave {len(response.data)} embeddings for {len(texts)} texts")
        for text, item in zip(texts, response.data, strict=True):
            await asyncio.to_thread(files.write_json, self._path(text), Vector(values=item["embedding"]))
