"""Serving the application inside a process that has other work, and its own signal handlers."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from fastapi import FastAPI

from ari_orchestrator.web.guard import own_secret
from ari_shared.base import local_secrets
from ari_shared.base.errors import BadInput

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def listen(host: str, port: int, *, option: str = "ARI_API_PORT") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}; choose another with {option}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(app: FastAPI, listener: socket.socket, path: str = "/") -> str:
    """For the terminal, never the log: it holds the server's secret."""
    secret = own_secret(app)
    return f"http://{local_secrets.netloc(*listener.getsockname()[:2])}{path}{f'?token={secret}' if secret else ''}"


async def serve_until_signalled(app: FastAPI, listener: socket.socket, ready: Callable[[], None]) -> None:
    """For a command that does nothing else. `ready` is called once SIGINT and SIGTERM end it in good order."""
    serving = asyncio.create_task(serve_app(app, listener, ready))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    await asyncio.wait([serving])
    if not serving.cancelled():
        serving.result()


async def serve_app(app: FastAPI, listener: socket.socket, ready: Callable[[], None] = lambda: None) -> None:
    """Until cancelled. Requests in hand then get a few seconds, and event streams are closed for clients to resume."""
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5)
    server = _Server(config)
    host, port = listener.getsockname()[:2]
    log.info("the API listens on http://%s:%d", host, port)
    with ExitStack() as cleanup:
        if secret := own_secret(app):
            try:
                cleanup.enter_context(local_secrets.kept(host, port, secret))
            except OSError as error:
                log.warning("your commands will need the token as ARI_TOKEN, since it cannot be saved: %s", error)
        ready()
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.shield(serving)
        finally:
            app.state.closing = server.should_exit = True
            await serving
