"""The HTTP API on a free loopback port, in the test's own process."""

import asyncio
from contextlib import asynccontextmanager

import yaml

from ari_orchestrator.accounts.tokens import Tokens
from ari_orchestrator.api.app import create_app
from ari_orchestrator.api.serving import listen, serve_app
from ari_shared import files
from ari_shared.contracts.api import TokenRequest


@asynccontextmanager
async def served(runtime, app=None):
    """Yields the URL."""
    with listen("127.0.0.1", 0) as listener:
        serving = asyncio.create_task(serve_app(app or create_app(runtime), listener))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            serving.cancel()
            await asyncio.wait([serving])


def token_for(workspace, user, *, admin=False):
    return Tokens(workspace).issue(TokenRequest(user=user, admin=admin)).secret


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def write_lab_file(workspace, name, **values):
    files.write(workspace.lab / name, yaml.safe_dump(values))
