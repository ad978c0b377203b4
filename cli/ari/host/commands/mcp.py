"""`ari mcp`: ARI as a tool of other agents."""

import asyncio
import os
from importlib import resources
from typing import Annotated

import typer

from ari.host import configuring
from ari.host.context import connect, load_settings
from ari.terminal import display
from ari_orchestrator.desk.lab import LabDesk
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.config.section import load
from ari_shared.contracts.api import LOCAL_USER, Caller


def mcp(
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP at /mcp, beside the API.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="For --http. [default: 9890]")] = None,
    skill: Annotated[bool, typer.Option("--skill", help="Print a SKILL.md that teaches an agent to use ARI.")] = False,
) -> None:
    """Serve ARI's runs and operations as MCP tools, on standard input and output."""
    if skill:
        typer.echo(resources.files("ari.host").joinpath("SKILL.md").read_text("utf-8"), nl=False)
        return
    settings = load_settings()
    with configuring.with_model(lambda llm: load(RunConfig, {}, os.environ, {"llm": llm}), settings) as config:
        asyncio.run(_serve(settings, config, (settings.api.port if port is None else port) if http else None))


async def _serve(settings: Settings, config: RunConfig, port: int | None) -> None:
    from ari_orchestrator.web import mcp_server, serving
    from ari_orchestrator.web.app import create_app

    async with connect(settings, config=config) as runtime:
        if port is None:
            return await mcp_server.serve_stdio(LabDesk(runtime), Caller(user=LOCAL_USER, admin=True))
        with serving.listen(settings.api.host, port) as listener:
            application = create_app(runtime)
            where = f"MCP is served at {serving.address(application, listener, '/mcp')}"
            return await serving.serve_until_signalled(application, listener, lambda: display.say(where))
