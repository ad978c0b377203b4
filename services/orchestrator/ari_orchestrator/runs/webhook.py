"""Telling a user, who may be far from the terminal, that a run has ended or needs them."""

import asyncio
from typing import Literal

from tenacity import AsyncRetrying, retry_if_exception_type, retry_if_result, stop_after_attempt, wait_exponential

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.steering import POLL_SECONDS
from ari_orchestrator.runs.summary import summarise
from ari_shared.base.local_secrets import is_loopback
from ari_shared.config.process import Settings
from ari_shared.contracts.events import RESUME

Occasion = Literal["run.ended", "run.waiting"]
SECONDS = 5
ATTEMPTS = 3


async def announce_waits(settings: Settings, journal: Journal) -> None:
    was_waiting = False
    while True:
        waiting = journal.state.status == "waiting"
        if waiting and not was_waiting:
            await announce(settings, journal, "run.waiting")
        was_waiting = waiting
        await asyncio.sleep(POLL_SECONDS)


async def announce(settings: Settings, journal: Journal, occasion: Occasion) -> None:
    """A webhook that fails is a notice, never a failed run. Its URL is a secret, so no message shows it."""
    if settings.webhook_url is None:
        return
    summary = summarise(journal.run, journal.state)
    body = {
        "version": 1,
        "event": occasion,
        # Chat services render `text` as markup, so it holds nothing that a user or a model wrote.
        "text": f"ARI run {summary.run_id}: {'needs you' if occasion == 'run.waiting' else summary.status}",
        "run": summary.model_dump(mode="json", exclude={"stages"}),
    }
    if problem := await _post(settings.webhook_url.get_secret_value(), body, offline=settings.offline):
        await journal.notice(f"the webhook was not told: {problem}", until=RESUME)


async def _post(address: str, body: object, *, offline: bool) -> str:
    """What went wrong, if anything."""
    import httpx

    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        return "ARI_WEBHOOK_URL is not a URL"
    if url.scheme not in ("http", "https") or not url.host:
        return "ARI_WEBHOOK_URL must start with https:// or http://"
    if not may_call(url.host, offline=offline):
        return "ARI_OFFLINE allows only one on loopback"

    async def send() -> int:
        async with (
            httpx.AsyncClient(trust_env=not is_loopback(url.host)) as client,
            asyncio.timeout(SECONDS),
            client.stream("POST", url, json=body) as reply,
        ):
            return reply.status_code

    unreachable = (httpx.HTTPError, TimeoutError)
    retrying = AsyncRetrying(
        retry=retry_if_result(lambda status: status >= 500 or status == 429) | retry_if_exception_type(unreachable),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(0.5, exp_base=4),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    try:
        status: int = await retrying(send)
    except unreachable as error:
        return f"it could not be reached ({type(error).__name__})"
    return "" if httpx.codes.is_success(status) else f"it answered {status}"


def may_call(host: str, *, offline: bool) -> bool:
    return not offline or is_loopback(host)
