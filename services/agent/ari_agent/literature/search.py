"""Searching one source or all of them, with a cache and a deadline."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from ari_agent.literature import indexes
from ari_agent.literature.connection import Connection, QueryRefused, SourceDown, open_connection
from ari_agent.literature.references import Shelf
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.config.literature import Source
from ari_shared.contracts.literature import SEARCHES, SOURCES, Reference, References, SearchRequest
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store.workspace import digest

log = logging.getLogger(__name__)
RESULTS_PER_QUERY = 10


class Found(Data):
    result_lists: list[list[Reference]] = []
    down: dict[Source, str] = {}
    """The sources that failed, and how."""


def require_online(task: Task) -> None:
    if task.settings.offline:
        raise BadInput("ARI is offline, so nothing is searched or fetched; unset ARI_OFFLINE")


async def cached(
    task: Task, name: str, key: str, kind: type[files.M], ask: Callable[[Connection], Awaitable[files.M]]
) -> files.M:
    """A recent answer if there is one. An older one still serves when the service `name` is down or out of reach."""
    settings = task.settings.literature
    path = task.runtime.workspace.cache("literature") / f"{digest(f'1 {name} {key}', 32)}.json"
    try:
        known = files.read_json(path, kind)
        if task.settings.offline or time.time() - path.stat().st_mtime < settings.cache_days * 86400:
            return known
    except BadInput:  # absent, or torn by a crash
        known = None
    require_online(task)
    try:
        async with asyncio.timeout(settings.seconds):
            answer = await ask(await task.runtime.resource(open_connection))
    except (SourceDown, TimeoutError) as error:
        problem = f"{name} is unavailable ({str(error) or f'no answer in {settings.seconds:g} s'})"
        if known is None:
            raise (QueryRefused if isinstance(error, QueryRefused) else SourceDown)(problem) from error
        log.warning("%s; using its earlier answer", problem)
        return known
    files.write_json(path, answer, durable=False)
    return answer


async def search(task: Task, source: str, query: str, limit: int) -> list[Reference]:
    settings = task.settings.literature
    if (endpoint := task.config.retrieval.alphaxiv_endpoint) and endpoint != settings.alphaxiv_url:
        settings = settings.model_copy(update={"alphaxiv_url": endpoint, "alphaxiv_key": None})
    if source == "alphaxiv":
        from ari_agent.literature.alphaxiv import alphaxiv as ask_source  # `mcp` is slow to import
    else:
        ask_source = getattr(indexes, source)

    async def ask(web: Connection) -> References:
        return References(papers=(await ask_source(web, settings, query, limit))[:limit])

    key = f"{getattr(settings, f'{source}_url')} {limit} {' '.join(query.split())}"
    return (await cached(task, SOURCES[source], key, References, ask)).papers


async def search_one(source: str, task: Task, request: SearchRequest) -> References:
    shelf = Shelf(await search(task, source, request.query, request.limit))
    return References(papers=[one for one in shelf.papers.values() if not one.retracted], queries=[request.query])


async def search_all(task: Task, sources: Sequence[Source], queries: Sequence[str]) -> Found:
    """Sources work side by side, and one that fails is not asked again, so an outage costs one deadline."""

    async def ask_one(source: Source) -> Found:
        found, refusal = Found(), ""
        for query in queries:
            try:
                found.result_lists.append(await search(task, source, query, RESULTS_PER_QUERY))
            except QueryRefused as error:
                log.warning("the query %r is skipped: %s", query, error)
                refusal = str(error)
            except SourceDown as error:
                found.down[source] = str(error)
                break
        if refusal and not found.result_lists:
            found.down.setdefault(source, refusal)
        return found

    answers = await asyncio.gather(*map(ask_one, sources))
    return Found(
        result_lists=[results for answer in answers for results in answer.result_lists],
        down={source: why for answer in answers for source, why in answer.down.items()},
    )


HANDLERS = [handles(one)(partial(search_one, source)) for source, one in zip(SOURCES, SEARCHES, strict=True)]
