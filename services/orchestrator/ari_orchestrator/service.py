"""The operations that this service answers."""

import asyncio
import sys

from ari_orchestrator.driver import drive_run
from ari_orchestrator.runs.orphans import adopt_orphans
from ari_shared.runtime.runtime import Runtime
from ari_shared.runtime.service import Service


async def _background(runtime: Runtime) -> None:
    from ari_orchestrator.web.app import create_app
    from ari_orchestrator.web.guard import own_secret
    from ari_orchestrator.web.serving import address, listen, serve_app

    def ready() -> None:
        if own_secret(app):
            sys.stdout.write(f"The API and the dashboard are at {address(app, listener)}\n")
            sys.stdout.flush()

    app = create_app(runtime)
    with listen(runtime.settings.api.host, runtime.settings.api.port) as listener:
        async with asyncio.TaskGroup() as group:
            group.create_task(adopt_orphans(runtime))
            await serve_app(app, listener, ready)


SERVICE = Service("orchestrator", [drive_run], slots=256, background=_background)
