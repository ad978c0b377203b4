"""The operation behind `ari job status`."""

import asyncio

from ari_gateway.cluster import tickets
from ari_gateway.targets import find_site
from ari_shared.contracts.cluster import LIST_QUEUE, Queue, QueueRequest
from ari_shared.errors import AriError
from ari_shared.service import handles
from ari_shared.task import Task

ANSWER_SECONDS = 20


@handles(LIST_QUEUE)
async def list_queue(task: Task, request: QueueRequest) -> Queue:
    site = find_site(task.config, task.settings.gateway, request.target)
    if not tickets.outstanding(task.run, site.name):
        return Queue(jobs=[])
    from ari_gateway.cluster.executor import open_executor

    cluster = (await task.runtime.resource(open_executor)).cluster(site)
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            return Queue(jobs=await cluster.queued(task.run, with_output=request.with_output))
    except TimeoutError:
        raise AriError(f"target {site.name} does not answer") from None
