"""Serving the application inside a process that has other work, and its own signal handlers."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from ari_shared.errors import BadInput

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}; choose another with ARI_API_PORT") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve_until_signalled(app: FastAPI, listener: socket.socket, ready: Callable[[], None]) -> None:
    """For a command that does nothing else. `ready` is called once SIGINT and SIGTERM end it in good order."""
    serving = asyncio.create_task(serve_app(app, listener))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    ready()
    await asyncio.wait([serving])
    if not serving.cancelled():
        serving.result()


async def serve_app(app: FastAPI, listener: socket.socket) -> None:
    """Until cancelled. Requests in hand then get a few seconds, and event streams are closed for clients to resume."""
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5)
    server = _Server(config)
    log.info("the API listens on http://%s:%d", *listener.getsockname()[:2])
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        app.state.closing = server.should_exit = True
        await serving
